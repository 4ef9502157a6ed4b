package supervisor

import (
	"cmp"
	"fmt"
	"strconv"
	"syscall"
	"time"

	"github.com/beanrow/beanrow/config"
	"github.com/beanrow/beanrow/queue"
	"github.com/beanrow/beanrow/runner"
	"github.com/beanrow/beanrow/supervisor/policy"
)

// run is one hold of one job. It belongs to its slot's goroutine; while it is the slot's running one, others may read
// its job's id and class, its worker and when it began.
type run struct {
	slot    *slot
	cfg     *config.Pool
	job     queue.Job
	probe   bool
	began   time.Time
	touchAt time.Time
	info    *queue.Info
	class   string // of a Laravel job
	death   *death // of an earlier worker, which the next one is to report

	attempt
	outcome queue.Outcome
	settled bool
	lost    bool // the queue no longer holds the job for us
}

// attempt is what passes between a job and one worker.
type attempt struct {
	worker  *worker
	process *runner.Process
	output  *capture

	timeout   time.Duration
	touchTook time.Duration // the latest touch, behind which a question from the worker may have waited
	excused   time.Duration // time that is not the worker's fault, and is added to the timeout
	overdue   bool          // the timeout was first noticed long after it had passed
	rest      time.Duration // how long the slot takes no job after this one

	verdict  policy.Verdict
	decided  bool            // the verdict stands, whatever the worker says or does next
	settling func()          // lets the mode take in a verdict that is on its way, before the run is cut short
	gone     <-chan struct{} // not nil once the process has been told to stop; closed when its group has ended
	fatal    string          // why the job cost its worker's life, as a word for the counts
	untaken  bool            // the job never reached the worker
	fault    error           // why, where the worker is to blame
}

// Tick looks after a job while its slot waits for the worker: it keeps the job alive and enforces its limits.
func (r *run) Tick() time.Duration {
	now := time.Now()
	wait := r.keepAlive(now)
	if r.gone != nil {
		return wait
	}
	p := r.slot.pool
	if stopBy := r.slot.stopBy.Load(); p.supervisor.forced.Err() != nil || stopBy != nil && now.After(*stopBy) {
		r.cut("stop", r.cfg.StopSignal, policy.Verdict{Action: queue.Return})
		return wait
	}
	if r.timeout > 0 {
		const lastLook = 250 * time.Millisecond
		left := r.timeout + r.excused - now.Sub(r.began)
		if left < -lastLook && !r.overdue {
			// beanrow itself was held up, so a verdict that came in time may still be waiting to be read.
			r.overdue, r.excused, left = true, r.excused-left+lastLook, lastLook
		}
		if left <= 0 {
			r.cut("timeout", r.cfg.StopSignal, policy.Failed("timed out after %s", r.timeout))
			return wait
		}
		wait = min(wait, left)
	}
	if r.cfg.KillMemory > 0 {
		const weighEvery = 50 * time.Millisecond
		wait = min(wait, weighEvery)
		if now.Sub(r.began) >= weighEvery {
			if err := overweight(r.process.RSS(), r.cfg); err != nil {
				r.cut("kill_memory", syscall.SIGKILL, policy.Failed("%s", err))
			}
		}
	}
	return wait
}

// keepAlive touches the job if that is due, and says when to call again. That is never later than the first touch of
// a job that starts now, because a Channel keeps its deadline from one job to the next.
func (r *run) keepAlive(now time.Time) time.Duration {
	const longest = 250 * time.Millisecond
	if r.settled || r.lost {
		return longest
	}
	if !now.Before(r.touchAt) {
		again, err := r.slot.consumer.Touch()
		r.touchTook = time.Since(now)
		if err != nil && !r.lose(err) {
			r.slot.pool.noteQueueError(err)
		}
		if err != nil {
			again = longest / 2
		}
		r.touchAt = now.Add(again)
	}
	return max(min(time.Until(r.touchAt), longest), time.Millisecond)
}

// decide records a verdict, unless there is one.
func (r *run) decide(verdict policy.Verdict) {
	if !r.decided {
		r.verdict, r.decided = verdict, true
	}
}

// cut stops the worker in mid-job. What it says or exits with from now on does not count.
func (r *run) cut(why string, signal syscall.Signal, verdict policy.Verdict) {
	if r.gone != nil || r.process.Exited() {
		return
	}
	if r.settling != nil {
		r.settling()
	}
	if r.decided && verdict.Reason != "" {
		r.warn("stopping a worker that has given its verdict but is not idle", "reason", verdict.Reason)
	}
	r.decide(verdict)
	r.fatal, r.gone = why, r.process.Stop(signal, r.cfg.KillAfter)
}

// awaitEnd waits until nothing of a process that has ended or been cut short can still be doing the job.
func (r *run) awaitEnd() runner.Exit {
	runner.Await(r.process.Done(), r)
	if r.gone != nil {
		runner.Await(r.gone, r)
	}
	return r.process.Exit()
}

// byExit is the verdict of a process that ended without giving one. With owed, exit code 0 is no success.
func (r *run) byExit(exit runner.Exit, owed bool) policy.Verdict {
	switch {
	case exit.Signal != 0:
		return policy.Failed("killed by %s", exit)
	case r.process.Interrupted():
		return policy.Failed("ended with %s after a signal from beanrow", exit)
	case exit.Code == 0 && owed:
		return policy.Failed("the worker exited with code 0 in mid-job, without a verdict")
	}
	return policy.ByExitCode(exit.Code, r.cfg.ExitCodes, exit.String())
}

// describe asks the queue about the job, once. It reports false if the job is no longer ours.
func (r *run) describe() (queue.Info, bool) {
	if r.info == nil && !r.settled {
		asked := time.Now()
		r.persist(func() error {
			info, err := r.slot.consumer.Info()
			if err == nil {
				r.info = &info
			}
			return err
		})
		// An outage keeps the worker waiting.
		r.excused += r.touchTook + time.Since(asked)
		if r.info != nil && !r.decided { // a question that only failures ask would skew the waits
			r.job.Waited = cmp.Or(r.job.Waited, r.info.Waited)
		}
	}
	if r.info == nil {
		return queue.Info{Tube: r.slot.source.tubes[0], Attempt: 1, Priority: queue.DefaultPriority}, false
	}
	return *r.info, true
}

// jobVariables describe a job to a process that gets only that one.
var jobVariables = []string{"BEANROW_JOB_ID", "BEANROW_TUBE", "BEANROW_ATTEMPT", "BEANROW_PRIORITY", "BEANROW_AGE"}

// environment adds jobVariables to env.
func (r *run) environment(env []string, info queue.Info) []string {
	env = append(make([]string, 0, len(env)+len(jobVariables)+1), env...)
	for i, value := range []string{
		r.job.ID, info.Tube, strconv.Itoa(info.Attempt), fmt.Sprint(info.Priority), strconv.Itoa(int(info.Age.Seconds())),
	} {
		env = append(env, jobVariables[i]+"="+value)
	}
	return env
}

func (r *run) tags(attrs ...any) []any {
	if r.class != "" {
		attrs = append([]any{"class", r.class}, attrs...)
	}
	return append([]any{"slot", r.cfg.FirstSlot + r.slot.index, "job", r.job.ID}, attrs...)
}

func (r *run) warn(message string, attrs ...any) {
	r.slot.pool.log.Warn(message, r.tags(attrs...)...)
}
