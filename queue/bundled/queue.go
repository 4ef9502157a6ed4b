// Package bundled is the queue inside beanrow: the state machine of package core, made durable by the log of package
// wal, with the timers that both need.
//
// One lock guards the jobs, and no I/O happens under it. A change is appended to the log under the lock, and written
// after it is let go but before the caller hears back, so callers that come together share one write and one sync.
package bundled

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/beanrow/beanrow/queue"
	"github.com/beanrow/beanrow/queue/core"
	"github.com/beanrow/beanrow/queue/wal"
)

// Defaults for the Options that are zero.
const (
	DefaultMaxJobSize  = 64 << 20
	DefaultSegmentSize = 8 << 20
)

const (
	// With a sync for each put, the other changes wait at most this long for theirs.
	lazySync = 50 * time.Millisecond
	// Work on many jobs lets go of the lock after this many.
	batch = 256
)

var errClosed = errors.New("the queue is closed")

// Options configure a Queue.
type Options struct {
	Dir         string
	Fsync       time.Duration // 0 syncs each put before it is acknowledged; below 0, never; else the interval
	MaxJobSize  int64
	MaxMemory   int64 // 0 is no limit
	SegmentSize int64 // of the log's files
	Logger      *slog.Logger
}

// Queue is an open queue. It is safe for concurrent use.
type Queue struct {
	options Options
	log     *wal.Log
	clock   clock
	board   board

	mu       sync.Mutex
	core     *core.Queue
	journal  *journal
	timer    *time.Timer
	alarm    core.Time // when the timer fires
	lastID   uint64
	incoming int64 // memory claimed for bodies that are still arriving
	moved    uint64
	refused  bool  // a put, for want of memory, since that was last reported
	noRoom   error // likewise, for want of disk space for a large job
	draining bool
	closed   bool

	baseMu   sync.Mutex // one saveBase at a time
	dirty    atomic.Bool
	syncDue  signal
	done     <-chan struct{}
	stop     context.CancelFunc
	routines sync.WaitGroup
	unlock   func()
}

var _ queue.Queue = (*Queue)(nil)

// Open loads the queue whose log is in a directory, or starts an empty one there.
func Open(o Options) (*Queue, error) {
	unlock, err := claim(o.Dir)
	if err != nil {
		return nil, err
	}
	q, err := open(wal.OSDir(o.Dir), o, unlock)
	if err != nil {
		unlock()
	}
	return q, err
}

func open(dir wal.Dir, o Options, unlock func()) (*Queue, error) {
	o.MaxJobSize = cmp.Or(o.MaxJobSize, DefaultMaxJobSize)
	o.MaxMemory = cmp.Or(o.MaxMemory, math.MaxInt64)
	o.SegmentSize = cmp.Or(o.SegmentSize, DefaultSegmentSize)
	o.Logger = cmp.Or(o.Logger, slog.New(slog.DiscardHandler))

	r := newReplay()
	log, torn, err := wal.Open(dir, o.SegmentSize, r.visit)
	if _, damaged := errors.AsType[*wal.Damage](err); damaged {
		return nil, fmt.Errorf("%w; nothing was changed; \"beanrow repair\" saves each job that is intact", err)
	} else if err != nil {
		return nil, fmt.Errorf("cannot open the queue's log: %w", err)
	}
	if torn != nil {
		o.Logger.Warn("dropped the torn end of the queue's log, which a crash left before it was synced",
			"file", torn.Path, "offset", torn.Offset, "bytes", torn.Bytes)
	}
	r.journal.log, r.journal.end = log, log.End()
	jobs, clock := r.resume()
	for _, j := range jobs {
		r.journal.house(j)
	}

	ctx, stop := context.WithCancel(context.Background())
	q := &Queue{
		options: o, log: log, clock: clock, core: r.core, journal: r.journal, lastID: r.lastID,
		syncDue: make(signal, 1), done: ctx.Done(), stop: stop, unlock: unlock,
	}
	q.timer = time.NewTimer(0)
	q.routines.Go(q.tick)
	q.routines.Go(q.keep)
	q.routines.Go(q.syncLazily)
	return q, nil
}

// Close syncs the log and ends each wait for a job.
func (q *Queue) Close() error {
	q.mu.Lock()
	closed := q.closed
	q.closed = true
	q.mu.Unlock()
	if closed {
		return nil
	}
	q.stop()
	q.routines.Wait()
	defer q.unlock()
	// Without this record the next start only skips some ids, and Close reports what is wrong with the log.
	_ = q.saveBase()
	if err := q.log.Close(); err != nil {
		return fmt.Errorf("the last changes to the queue are not on disk, so some jobs may run again: %w", err)
	}
	return nil
}

// Drain makes the queue refuse puts from now on. Everything else goes on.
func (q *Queue) Drain() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.draining = true
}

// Err says why the queue cannot write to its log, or returns nil.
func (q *Queue) Err() error {
	return q.explain(cmp.Or(q.log.Failure(), q.log.Full()))
}

// explain adds the consequence and the fix to an error of the log.
func (q *Queue) explain(err error) error {
	switch {
	case err == nil:
		return nil
	case q.log.Failure() != nil:
		return fmt.Errorf("the queue has stopped, because its log failed: %w; check the disk, then restart beanrow", err)
	}
	return fmt.Errorf("%w: its log cannot grow: %w; it recovers by itself once there is room", queue.ErrFull, err)
}

// begin takes the lock for a change, unless it returns an error.
func (q *Queue) begin() (core.Time, error) {
	q.mu.Lock()
	if q.closed {
		q.mu.Unlock()
		return 0, errClosed
	}
	if err := q.log.Failure(); err != nil {
		q.mu.Unlock()
		return 0, q.explain(err)
	}
	return q.clock.now(), nil
}

// end lets go of the lock, and returns how far the log must be written before anyone is told of the change.
func (q *Queue) end(now core.Time) wal.Position {
	// A deadline that moves later leaves the timer alone, so a busy queue seldom sets it.
	if deadline := q.core.Deadline(); deadline < q.alarm {
		q.alarm = deadline
		q.timer.Reset(now.Until(deadline))
	}
	end := q.journal.end
	q.mu.Unlock()
	return end
}

// write hands the log to the kernel up to a position. A full disk is no error here, since only the workers can free
// it: the records wait in memory, and losing them could only repeat a job.
func (q *Queue) write(upTo wal.Position) error {
	err := q.log.Flush(upTo)
	q.syncSoon()
	if err == nil {
		return nil
	}
	q.journal.chores.send()
	return q.explain(q.log.Failure())
}

// secure makes the puts up to a position as durable as the options ask.
func (q *Queue) secure(upTo wal.Position) (err error) {
	if q.options.Fsync == 0 {
		err = q.log.Sync(upTo)
	} else {
		err = q.log.Flush(upTo)
		q.syncSoon()
	}
	if err != nil {
		q.journal.chores.send()
	}
	return q.explain(err)
}

func (q *Queue) syncSoon() {
	if q.options.Fsync >= 0 && !q.dirty.Load() && !q.dirty.Swap(true) {
		q.syncDue.send()
	}
}

func (q *Queue) syncLazily() {
	for {
		select {
		case <-q.syncDue:
		case <-q.done:
			return
		}
		select {
		case <-time.After(cmp.Or(q.options.Fsync, lazySync)):
		case <-q.done:
			return
		}
		q.dirty.Store(false)
		if q.log.Sync(q.log.End()) != nil {
			q.journal.chores.send()
		}
	}
}

// tick ends delays, pauses and TTRs.
func (q *Queue) tick() {
	defer q.timer.Stop()
	for {
		select {
		case <-q.timer.C:
		case <-q.done:
			return
		}
		now, err := q.begin()
		if err != nil {
			return
		}
		q.core.Tick(now, batch)
		q.alarm = core.Never
		_ = q.write(q.end(now)) // keep reports it
	}
}

// leave disconnects a client, which is possible in any state of the queue.
func (q *Queue) leave(c *core.Client) {
	q.mu.Lock()
	now := q.clock.now()
	q.core.Disconnect(c, now)
	q.end(now)
}
