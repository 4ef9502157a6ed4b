package supervisor

import (
	"time"

	"github.com/beanrow/beanrow/queue"
)

// Fate is what became of a job after a run that failed.
type Fate string

// The fates.
const (
	Retried    Fate = "retried"
	Buried     Fate = "buried"
	FailedJobs Fate = "failed" // Laravel has moved it to failed_jobs
)

// Failure is one run that went wrong.
type Failure struct {
	At       time.Time `json:"at"`
	Pool     string    `json:"pool"`
	Queue    string    `json:"queue"`
	Tube     string    `json:"tube"`
	ID       string    `json:"id"`
	Attempt  int       `json:"attempt"`
	Reason   string    `json:"reason"`
	ExitCode *int      `json:"exit_code,omitempty"` // where the process ended with the run
	Signal   int       `json:"signal,omitempty"`
	Stderr   string    `json:"stderr,omitempty"`
	Fate     Fate      `json:"fate"`
	RetryIn  float64   `json:"retry_in_seconds,omitempty"`

	Class        string `json:"class,omitempty"`         // of a Laravel job
	RetryCommand string `json:"retry_command,omitempty"` // the queue:retry line for a job in failed_jobs
}

// failure describes a run that has been settled.
func (r *run) failure(info queue.Info, fate Fate) Failure {
	f := Failure{
		At: time.Now(), Pool: r.slot.pool.name, Queue: r.slot.source.name, Tube: info.Tube, ID: r.job.ID,
		Attempt: info.Attempt, Reason: r.outcome.Failure.Reason, Stderr: r.outcome.Failure.Stderr, Fate: fate,
		Class: r.class, RetryCommand: r.verdict.Filed,
	}
	if fate == Retried {
		f.RetryIn = r.outcome.Delay.Seconds()
	}
	if r.process != nil && r.process.Exited() {
		exit := r.process.Exit()
		if f.Signal = int(exit.Signal); f.Signal == 0 {
			f.ExitCode = &exit.Code
		}
	}
	return f
}

// announce passes a failure to the program around the supervisor.
func (r *run) announce(f Failure) {
	if failed := r.slot.pool.supervisor.Failed; failed != nil {
		failed(f)
	}
}
