// Package control is the JSON API of a running beanrow, and its client.
package control

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/beanrow/beanrow/config"
	"github.com/beanrow/beanrow/supervisor"
)

// Instance identifies a running beanrow.
type Instance struct {
	Name       string    `json:"name"`
	Pid        int       `json:"pid"`
	Version    string    `json:"version"`
	Config     string    `json:"config,omitempty"`
	StateDir   string    `json:"state_dir"`
	Started    time.Time `json:"started"`
	Queue      string    `json:"queue,omitempty"`
	Listen     string    `json:"listen,omitempty"`       // of the bundled queue
	MaxJobSize int64     `json:"max_job_size,omitempty"` // of the bundled queue
}

// Status is an instance at one moment.
type Status struct {
	Instance
	State      supervisor.State            `json:"state"`
	QueueError string                      `json:"queue_error,omitempty"` // why the bundled queue cannot write
	Problems   []string                    `json:"problems,omitempty"`    // why it is not healthy
	Differs    []string                    `json:"differs,omitempty"`     // from the file, apart from what its pools say
	Pools      []supervisor.PoolStatus     `json:"pools"`
	Schedules  []supervisor.ScheduleStatus `json:"schedules,omitempty"`
}

// Request holds the arguments of any command.
type Request struct {
	Pools   []string `json:"pools,omitempty"`
	Workers *int     `json:"workers,omitempty"` // scale; absent to follow the file again
	Signal  int      `json:"signal,omitempty"`  // signal
	Drain   bool     `json:"drain,omitempty"`   // restart
	Fleet   bool     `json:"fleet,omitempty"`   // restart
	DryRun  bool     `json:"dry_run,omitempty"` // reload
	Force   bool     `json:"force,omitempty"`   // shutdown

	// Timeout bounds the wait for the result, in seconds. The command itself goes on.
	Timeout float64 `json:"timeout,omitempty"`
}

// Bound applies the request's timeout.
func (r Request) Bound(ctx context.Context) (context.Context, context.CancelFunc) {
	if r.Timeout <= 0 {
		return context.WithCancel(ctx)
	}
	timeout := time.Duration(r.Timeout * float64(time.Second))
	return context.WithTimeoutCause(ctx, timeout, fmt.Errorf("stopped waiting after %s", timeout))
}

// Event is one line of a command's answer. The last one has Done.
type Event struct {
	Host    string             `json:"host,omitempty"` // restart in a fleet
	Pool    string             `json:"pool,omitempty"`
	Text    string             `json:"text,omitempty"`
	Warning bool               `json:"warning,omitempty"`
	Change  *supervisor.Change `json:"change,omitempty"` // reload
	Done    bool               `json:"done,omitempty"`
	Error   *Error             `json:"error,omitempty"`
}

// PutResult answers a put: the ids of the jobs before the first that was refused.
type PutResult struct {
	IDs   []string `json:"ids"`
	Error *Error   `json:"error,omitempty"`
}

// Error is a failure that the instance reports.
type Error struct {
	Message string `json:"message"`
	Usage   bool   `json:"usage,omitempty"` // the request or the configuration is at fault
}

func (e *Error) Error() string { return e.Message }

// Usagef returns an Error that blames the request or the configuration.
func Usagef(format string, args ...any) error {
	return &Error{Message: fmt.Sprintf(format, args...), Usage: true}
}

// AsError prepares an error for an answer. It returns nil for nil.
func AsError(err error) *Error {
	if err == nil {
		return nil
	}
	_, request := errors.AsType[supervisor.RequestError](err)
	_, problems := errors.AsType[config.Problems](err)
	inner, ours := errors.AsType[*Error](err)
	return &Error{Message: err.Error(), Usage: request || problems || ours && inner.Usage}
}

// orNil keeps a nil *Error from becoming an error that is not nil.
func (e *Error) orNil() error {
	if e == nil {
		return nil
	}
	return e
}
