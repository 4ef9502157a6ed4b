package shards

import (
	"context"
	"slices"
	"sync"
)

// lobby shares out the waiting among the idle Consumers of one list of tubes.
//
// A reserve cannot be withdrawn. A Consumer that waited on two servers could get two jobs, and one that waits on one
// is deaf to the others for a second. So while idle Consumers are plenty, one waits on each shard, and the rest stand
// by to relieve the one that gets a job. When they are few, one of them polls all the shards instead.
type lobby struct {
	mu      sync.Mutex
	idle    int
	posted  []bool // for each shard, whether a Consumer waits on it
	polling bool
	standby []chan struct{}
}

// A duty is the index of a shard to wait on, or one of these.
const (
	pollAll = -1
	noDuty  = -2
)

func (l *lobby) enter() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.idle++
}

// leave passes on the duty that a Consumer has just finished.
func (l *lobby) leave() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.idle--
	l.wakeOne()
}

func (l *lobby) wakeOne() {
	if len(l.standby) > 0 {
		close(l.standby[0])
		l.standby = l.standby[1:]
	}
}

// awaitDuty returns noDuty only when ctx has ended.
func (l *lobby) awaitDuty(ctx context.Context, shards []*shard) int {
	l.mu.Lock()
	defer l.mu.Unlock()
	for ctx.Err() == nil {
		if duty := l.vacancy(shards); duty != noDuty {
			l.mark(duty, true)
			if l.vacancy(shards) != noDuty {
				l.wakeOne()
			}
			return duty
		}
		l.standBy(ctx)
	}
	return noDuty
}

// standBy releases the lock while it waits.
func (l *lobby) standBy(ctx context.Context) {
	wake := make(chan struct{})
	l.standby = append(l.standby, wake)
	l.mu.Unlock()
	select {
	case <-wake:
	case <-ctx.Done():
	}
	l.mu.Lock()
	l.standby = slices.DeleteFunc(l.standby, func(other chan struct{}) bool { return other == wake })
}

func (l *lobby) vacancy(shards []*shard) int {
	up, vacant := 0, noDuty
	for i, s := range shards {
		if s.down() == nil {
			up++
			if !l.posted[i] {
				vacant = i
			}
		}
	}
	switch {
	case up > 0 && (vacant == noDuty || l.idle >= 2*up):
		return vacant
	case l.polling:
		return noDuty
	}
	return pollAll
}

func (l *lobby) finish(duty int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.mark(duty, false)
}

func (l *lobby) mark(duty int, taken bool) {
	if duty == pollAll {
		l.polling = taken
	} else {
		l.posted[duty] = taken
	}
}
