package queue

import "errors"

// Errors that callers tell apart with errors.Is. A Broker wraps them with the cause and the fix.
var (
	// ErrLeaseLost means that the job is no longer ours: it expired, or the queue restarted without it.
	ErrLeaseLost = errors.New("the queue no longer holds the job for this worker")
	// ErrNotFound means that no job has the id.
	ErrNotFound = errors.New("there is no such job")
	// ErrTooBig refuses a body above the queue's size limit.
	ErrTooBig = errors.New("the job is too big")
	// ErrFull refuses a put because the queue is out of memory or disk, or is draining.
	ErrFull = errors.New("the queue takes no jobs now")
)
