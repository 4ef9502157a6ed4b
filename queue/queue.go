// Package queue is the vocabulary that the supervisor and the queues share: jobs, what can become of them, and the
// interfaces that each queue implements. Package queuetest holds each implementation to this contract.
package queue

import (
	"context"
	"slices"
	"time"
)

// Defaults for a job whose producer states nothing else.
const (
	DefaultPriority = 1024
	DefaultTTR      = 60 * time.Second
)

// Broker is one queue. It is safe for concurrent use.
//
// Wherever a method takes tubes, an entry may be a pattern; see Match.
type Broker interface {
	// Put stores the jobs in order and returns their ids once the queue has acknowledged them. At the first job that
	// is refused it stops, and returns the ids of the jobs before it along with the error.
	Put(ctx context.Context, jobs []NewJob) (ids []string, err error)

	// Consume returns a Consumer of the tubes. An earlier entry is emptied before a later one is served. The tubes
	// that match one pattern take turns, and new ones are picked up. Consume itself does no I/O.
	Consume(tubes []string) Consumer

	// Stats counts the jobs in the tubes, each tube once. A named tube that does not exist reports zeros.
	Stats(ctx context.Context, tubes []string) ([]Stats, error)

	Close() error
}

// Consumer belongs to one goroutine and holds at most one job. It connects and reconnects by itself, and no call
// hangs for more than a few seconds on a queue that has stopped answering.
type Consumer interface {
	// Reserve waits for a job and holds it. When ctx ends it returns ctx.Err() within about a second. A request that
	// is already with the server is never abandoned, because that could spend an attempt, so Reserve may return a job
	// even then. After any other error the caller pauses and calls again.
	Reserve(ctx context.Context) (Job, error)

	// Info describes the held job. It may cost a round trip, so callers ask only when they need it.
	Info() (Info, error)

	// Touch keeps the held job from expiring and says how soon to touch again. The first touch is due FirstTouch
	// after the job was reserved. ErrLeaseLost is final; after another error the caller soon tries again.
	Touch() (again time.Duration, err error)

	// Settle ends the hold. After ErrLeaseLost nothing is held. After another error the job counts as still held,
	// and the caller may try again or Close.
	Settle(Outcome) error

	// Advance deletes the held job and, in the same write, reserves the next one if one is ready now. An error
	// concerns the delete and means what it does for Settle.
	Advance() (next Job, ok bool, err error)

	// Close frees the Consumer. A job that it still holds becomes ready again, at the latest when its lease ends.
	Close() error
}

// FirstTouch is well inside the shortest lease that any queue gives, which is one second.
const FirstTouch = 300 * time.Millisecond

// NewJob is a job to put. A queue that counts in whole seconds rounds the durations up.
type NewJob struct {
	Tube     string        `json:"tube"`
	Body     []byte        `json:"body"`
	Priority uint32        `json:"priority"` // lower goes first
	Delay    time.Duration `json:"delay"`
	TTR      time.Duration `json:"ttr"`
	Buried   *Failure      `json:"buried,omitempty"` // puts the job in the buried state; no worker may get it meanwhile
}

// Job is a reserved job.
type Job struct {
	ID   string // one opaque word of printable ASCII
	Body []byte // read-only, and valid until the Consumer's next Reserve, Advance or Close

	// Waited is how long it had been ready. It is 0 where the queue cannot tell, or only through Info.
	Waited time.Duration
}

// Info is what a queue knows about a held job.
type Info struct {
	Tube     string
	Attempt  int // counts this run, so the first is 1
	Priority uint32
	Age      time.Duration
	Waited   time.Duration // in place of Job.Waited, where that takes a round trip
}

// Action is what becomes of a held job. Each one that keeps the job also keeps its priority.
type Action uint8

const (
	// Delete removes the job.
	Delete Action = iota
	// Retry releases the job after Outcome.Delay. The run counts as an attempt.
	Retry
	// Defer releases the job after Outcome.Delay and gives the attempt back.
	Defer
	// Bury sets the job aside until an operator kicks it.
	Bury
	// Return makes the job ready at once and gives the attempt back in a way that outlasts this process. A queue that
	// cannot do that in place puts a copy and then deletes the original.
	Return
)

func (a Action) String() string {
	return [...]string{"delete", "retry", "defer", "bury", "return"}[a]
}

// Outcome settles a held job.
type Outcome struct {
	Action  Action
	Delay   time.Duration // for Retry and Defer
	Failure Failure       // for Retry and Bury
}

// Failure says why a run failed.
type Failure struct {
	Reason string `json:"reason"`           // one line of at most MaxReason bytes
	Stderr string `json:"stderr,omitempty"` // the last MaxStderr bytes that the run wrote there
}

// Bounds on a Failure, in bytes.
const (
	MaxReason = 1024
	MaxStderr = 2048
)

// Stats counts the jobs of one tube by state.
type Stats struct {
	Tube     string `json:"tube,omitempty"`
	Ready    int    `json:"ready"`
	Delayed  int    `json:"delayed"`
	Reserved int    `json:"reserved"`
	Buried   int    `json:"buried"`

	// Oldest is how long the ready job that has waited longest has been ready. A queue that cannot tell cheaply gives
	// the wait of the job that is next, or zero.
	Oldest time.Duration `json:"oldest"`
	// Deleted only grows, until the queue restarts or forgets the tube. Two readings give the throughput.
	Deleted int64 `json:"deleted"`
}

// Count returns how many jobs are in any of the states.
func (s Stats) Count(states ...State) (total int) {
	for state, count := range map[State]int{Ready: s.Ready, Delayed: s.Delayed, Reserved: s.Reserved, Buried: s.Buried} {
		if slices.Contains(states, state) {
			total += count
		}
	}
	return total
}
