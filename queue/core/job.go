package core

import (
	"math"
	"time"

	"github.com/beanrow/beanrow/queue"
)

// Time is an instant in nanoseconds, on a clock of the caller's that never jumps.
type Time int64

// Never is later than every deadline.
const Never Time = math.MaxInt64

// Add returns the instant d after t.
func (t Time) Add(d time.Duration) Time { return t + Time(d) }

// Until returns how long it is from t to a later instant, or 0 if that has passed.
func (t Time) Until(later Time) time.Duration { return time.Duration(max(0, later-t)) }

// State is where a job stands. The numbers are stored in the log.
type State uint8

// The states of a job.
const (
	Ready State = iota
	Delayed
	Reserved
	Buried
)

func (s State) String() string {
	return [...]string{"ready", "delayed", "reserved", "buried"}[s]
}

const (
	// A ready job with a priority below this counts as urgent.
	urgentBelow = 1024
	// What a job takes in memory apart from its body and its failure, in bytes.
	jobOverhead = 200
)

// Status is the part of a job that changes.
type Status struct {
	// At is when a delayed job is due or a reserved one expires, and since when a job is ready or buried. No two
	// jobs are buried at the same instant.
	At       Time
	Delay    time.Duration
	Priority uint32
	Attempts uint32 // reserves since the last kick, less those given back

	Reserves, Timeouts, Releases, Buries, Kicks uint32

	State State
}

// Job is a job in a Queue, which alone changes it. ID, Body, Tube, Created and TTR never change.
type Job struct {
	ID      uint64
	Body    []byte
	Tube    *Tube
	Failure *queue.Failure // of the last failed run
	Created Time
	Status
	TTR     uint32 // seconds
	Segment uint32 // the journal's own note of where it keeps the job

	slot   slot
	link   link[Job]
	holder *Client
}

// Memory returns the bytes that a job with a body of this size counts for.
func Memory(body int) int64 {
	return int64(body) + jobOverhead
}

// FailureSize returns the length of the texts in the job's Failure.
func (j *Job) FailureSize() int {
	if j.Failure == nil {
		return 0
	}
	return len(j.Failure.Reason) + len(j.Failure.Stderr)
}

// TimeLeft returns how long the job stays delayed or reserved. A hold that never expires has its whole TTR left.
func (j *Job) TimeLeft(now Time) time.Duration {
	switch {
	case j.State == Reserved && j.At == Never:
		return j.ttr()
	case j.State == Reserved || j.State == Delayed:
		return now.Until(j.At)
	}
	return 0
}

func (j *Job) ttr() time.Duration {
	return time.Duration(j.TTR) * time.Second
}

func (j *Job) memory() int64 {
	return Memory(len(j.Body) + j.FailureSize())
}

// rank orders ready jobs.
type rank struct {
	priority uint32
	id       uint64
}

func (j *Job) rank() rank { return rank{j.Priority, j.ID} }

func (r rank) precedes(other rank) bool {
	return r.priority < other.priority || r.priority == other.priority && r.id < other.id
}
