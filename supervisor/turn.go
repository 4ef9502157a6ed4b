package supervisor

import (
	"context"
	"errors"
	"time"
)

// Turns lets the hosts of a fleet share a schedule.
type Turns interface {
	// Take calls fire on one of the hosts that ask for a firing. fire gets the id of the job that the schedule last put,
	// on any host, and returns that of its newest.
	Take(ctx context.Context, firing Firing, fire func(lastJob string) string) error
}

// Firing is one of a schedule's times.
type Firing struct {
	Schedule string
	At, Next time.Time
	Overlap  bool // it goes ahead even while the last one runs
}

// Why a firing did not happen here.
var (
	ErrOverlap   = errors.New("its last firing is not over")
	ErrElsewhere = errors.New("another host has fired it")
)
