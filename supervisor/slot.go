package supervisor

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/beanrow/beanrow/internal/wait"
	"github.com/beanrow/beanrow/queue"
	"github.com/beanrow/beanrow/supervisor/policy"
)

// slot runs one job at a time, whichever workers come and go in it. That alone keeps a pool within numprocs.
type slot struct {
	pool   *pool
	index  int
	wake   chan struct{}
	stopBy atomic.Pointer[time.Time] // when a stop cuts its job short; read without the lock

	// Owned by the slot's goroutine. Others read source under the lock.
	consumer queue.Consumer
	source   *source
	run      run
	scratch  []byte

	wanted   bool
	recalled bool  // it is to go, once its reserve has come back empty
	halt     State // Stopped or Exited, where it is to stay without a worker
	closed   bool
	phase    phase
	ctx      context.Context // of its reserves
	cancel   context.CancelFunc
	running  *run
	restEnd  time.Time // it takes no job until the pool's loop has cleared this

	worker   *worker   // booted
	standby  *worker   // the next one, booting or booted
	alive    []*worker // those two, and dismissed ones that have yet to end
	served   int       // the newest generation that has booted in it
	fault    fault
	retryAt  time.Time
	lastExit *LastExit
}

type phase uint8

const (
	parked    phase = iota // it holds no job and none can arrive
	reserving              // one may arrive
	busy
)

func (p *pool) newSlot(index int) *slot {
	s := &slot{pool: p, index: index, wake: make(chan struct{}, 1)}
	s.ctx, s.cancel = context.WithCancel(context.Background())
	p.supervisor.loops.Go(s.loop)
	return s
}

// number is what users call the slot.
func (s *slot) number() int { return s.pool.cfg.FirstSlot + s.index }

func (s *slot) staffed() bool { return s.wanted && s.halt == "" }
func (s *slot) vacant() bool  { return len(s.alive) == 0 }

// setAside reports whether an operator has stopped the slot in an autoscaled pool, which then grows around it.
func (s *slot) setAside() bool {
	bounds := s.pool.bounds()
	return s.halt == Stopped && s.wanted && s.phase == parked && s.vacant() && bounds.Min < bounds.Max && s.pool.active()
}

// exclusive reports whether a worker of a generation must wait until the slot is vacant.
func (s *slot) exclusive(gen *generation) bool {
	return gen.mode.traits().exclusive || len(s.alive) > 0 && s.alive[0].gen.mode.traits().exclusive
}

// spend keeps the slot's worker from starting another job.
func (s *slot) spend(why string) {
	if w := s.worker; w != nil && w.spent == "" {
		w.spent, w.spentAt = why, time.Now()
		w.noteRecycle(why)
		s.pool.poke()
	}
}

// limitStop starts the clock of stop_timeout, unless it runs already.
func (s *slot) limitStop() {
	if limit := s.pool.cfg.StopTimeout; limit > 0 {
		s.stopBy.CompareAndSwap(nil, new(time.Now().Add(limit)))
	}
}

// promote replaces a spent or missing worker with the standby, unless a job is running.
func (s *slot) promote() {
	if s.running != nil {
		return
	}
	if s.worker != nil && s.worker.spent != "" {
		s.worker.dismiss()
	}
	if s.worker == nil && s.standby != nil && s.standby.booted {
		s.worker, s.standby = s.standby, nil
		s.pool.poke()
	}
}

// ready reports whether the slot's worker can take a job.
func (s *slot) ready() bool {
	w := s.worker
	return w != nil && w.spent == "" && w.source != nil && !w.gen.mode.traits().exclusive
}

func (s *slot) mayReserve() bool {
	p := s.pool
	return s.ready() && s.worker.resting == "" && s.staffed() && !s.recalled && s.restEnd.IsZero() &&
		!p.crowded && !p.paused && !p.stopped && !p.closing
}

// wants reports whether a worker would take a job that its slot has reserved.
func (w *worker) wants() bool { return w.resting == "" && w.slot.source.equal(w.source) }

// steer tells the slot's goroutine if it should be doing something else.
func (s *slot) steer() {
	switch {
	case s.phase == reserving && (!s.mayReserve() || !s.source.equal(s.worker.source)):
		s.cancel()
	case s.phase == parked && s.mayReserve(), s.phase == busy && s.running == nil:
		nudge(s.wake)
	}
}

func (s *slot) closeIfDone() bool {
	if s.closed = !s.wanted && s.phase == parked && s.vacant(); s.closed {
		s.cancel()
		nudge(s.wake)
	}
	return s.closed
}

// loop is a slot's goroutine. It and the methods below take the lock themselves.
func (s *slot) loop() {
	defer s.disconnect()
	for failures := 0; ; {
		ctx, open := s.awaitLeave()
		if !open {
			return
		}
		job, probe, err := s.reserve(ctx)
		if err != nil {
			if ctx.Err() == nil {
				failures++
				s.pool.noteQueueError(err)
				wait.For(ctx, policy.Reconnect(failures))
			}
			continue
		}
		failures = 0
		for more := true; more; {
			job, more = s.work(job, probe)
		}
		if probe {
			<-s.pool.turn
		}
	}
}

// awaitLeave parks the slot until it may reserve a job, or is closed.
func (s *slot) awaitLeave() (ctx context.Context, open bool) {
	p := s.pool
	p.mu.Lock()
	for !s.mayReserve() && !s.closed {
		if s.phase != parked {
			s.phase = parked
			p.poke()
		}
		p.mu.Unlock()
		<-s.wake
		p.mu.Lock()
	}
	if s.closed {
		p.mu.Unlock()
		return nil, false
	}
	if s.ctx.Err() != nil {
		s.ctx, s.cancel = context.WithCancel(context.Background())
	}
	moved := !s.source.equal(s.worker.source)
	s.phase, s.source, ctx = reserving, s.worker.source, s.ctx
	p.mu.Unlock()
	if moved {
		s.disconnect()
	}
	if s.consumer == nil {
		s.consumer = s.source.broker.Consume(s.source.tubes)
	}
	return ctx, true
}

func (s *slot) disconnect() {
	if s.consumer != nil {
		_ = s.consumer.Close() // a job that it holds comes back by itself
		s.consumer = nil
	}
}

// reserve waits for a job. Under a rate limit or a tripped breaker the slots take turns, and a probe of the breaker
// keeps the turn, for the caller to give up when it has run.
func (s *slot) reserve(ctx context.Context) (job queue.Job, probe bool, err error) {
	p := s.pool
	p.mu.Lock()
	narrow := p.gate.Narrow(p.cfg)
	p.mu.Unlock()
	if !narrow {
		job, err = s.consumer.Reserve(ctx)
		return job, false, err
	}

	select {
	case p.turn <- struct{}{}:
	case <-ctx.Done():
		return job, false, ctx.Err()
	}
	p.mu.Lock()
	opensAt, probe := p.gate.OpensAt(), p.gate.Tripped()
	p.mu.Unlock()
	if wait.For(ctx, time.Until(opensAt)) {
		job, err = s.consumer.Reserve(ctx)
	} else {
		err = ctx.Err()
	}
	if err == nil {
		p.mu.Lock()
		p.gate.Started(time.Now(), p.cfg.RateLimit)
		p.mu.Unlock()
	}
	if probe = probe && err == nil; !probe {
		<-p.turn
	}
	return job, probe, err
}
