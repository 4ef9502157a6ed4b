package queue

import (
	"context"
	"time"
)

// Inspector lets an operator look at jobs and mend them. Looking never reserves a job or spends an attempt.
type Inspector interface {
	// Scan calls each with the jobs of one tube that are in one of the states, until it returns false. It takes them
	// state by state or in any other order that is cheap, holds up no worker meanwhile, and does no more work for the
	// first jobs of a long queue than it must. A job that stays in its state is seen exactly once, even if each kicks or
	// removes the jobs before it. One that falls due meanwhile is seen at least once, if both states are asked for.
	Scan(ctx context.Context, tube string, states []State, each func(Record) bool) error

	// Peek returns one job, or ErrNotFound.
	Peek(ctx context.Context, id string) (Record, error)

	// Kick makes buried and delayed jobs ready, with all their attempts ahead of them. A queue that cannot do that in
	// place puts a copy and then deletes the original. It passes over other ids, and returns how many it kicked.
	Kick(ctx context.Context, ids []string) (int, error)

	// Remove deletes jobs that no worker holds. It passes over other ids, and returns how many it deleted.
	Remove(ctx context.Context, ids []string) (int, error)
}

// Queue is all that each kind of queue can do.
type Queue interface {
	Broker
	Inspector
}

// State is where a job stands.
type State string

// The states of a job.
const (
	Ready    State = "ready"
	Delayed  State = "delayed"
	Reserved State = "reserved"
	Buried   State = "buried"
)

// States lists every State.
var States = []State{Ready, Delayed, Reserved, Buried}

// Record is a job as an operator sees it. What a queue does not know is zero.
type Record struct {
	ID       string        `json:"id"` // enough for Peek, Kick and Remove to find the job
	Tube     string        `json:"tube"`
	State    State         `json:"state"`
	Body     []byte        `json:"body"` // read-only
	Priority uint32        `json:"priority"`
	Delay    time.Duration `json:"delay"` // what is left of it
	TTR      time.Duration `json:"ttr"`
	Age      time.Duration `json:"age"`
	Attempts int           `json:"attempts"`
	Failure  Failure       `json:"failure,omitzero"` // of the last failed run
}
