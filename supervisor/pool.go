package supervisor

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/beanrow/beanrow/config"
	"github.com/beanrow/beanrow/supervisor/policy"
)

// pool is one entry of "pools". Methods that do not take the lock themselves need it held, as do those of its slots
// and workers.
type pool struct {
	name       string
	supervisor *Supervisor
	log        *slog.Logger
	ctx        context.Context // ends the loop
	end        context.CancelFunc
	pokes      chan struct{}
	turn       chan struct{} // held by the one slot that may reserve while the gate is narrow
	hookRoom   chan struct{} // bounds the on_failure commands that run at once

	mu      sync.Mutex
	changed sync.Cond // after each pass of the loop
	passes  int
	wakeAt  time.Time
	notes   []slog.Record // logged by the loop, outside the lock

	intent
	rollout
	demand
	slots   []*slot // by index
	crowded bool    // there are too many slots and the rest are busy, so the next to finish goes
	hooks   int
	gate    policy.Gate
	counts  Counts
}

// intent is what the file and the operator want of a pool.
type intent struct {
	cfg     *config.Pool // never modified, only replaced
	scaled  *int         // overrides numprocs
	waiting bool         // for its place in the start order
	paused  bool
	stopped bool
	removed bool
	closing bool // beanrow is shutting down

	stoppedAt time.Time
}

func (s *Supervisor) newPool(cfg *config.Pool) *pool {
	p := &pool{
		name: cfg.Name, supervisor: s, log: s.Logs.Logger().With("pool", cfg.Name),
		pokes: make(chan struct{}, 1), turn: make(chan struct{}, 1), hookRoom: make(chan struct{}, maxHooks),
		intent: intent{waiting: true, stopped: !cfg.Autostart},
		counts: Counts{Restarts: map[string]int64{}},
	}
	p.changed.L = &p.mu
	p.ctx, p.end = context.WithCancel(context.Background())
	p.configure(cfg)
	s.loops.Go(p.loop)
	s.loops.Go(p.watch)
	return p
}

func (p *pool) configure(cfg *config.Pool) {
	if old := p.cfg; old != nil {
		if old.Numprocs != cfg.Numprocs {
			p.scaled = nil
		}
		if old.Breaker != cfg.Breaker || old.RateLimit != cfg.RateLimit {
			p.gate = policy.Gate{}
			p.interrupt()
		}
	}
	p.cfg = cfg
	if source, err := p.supervisor.sourceOf(cfg); source != nil || err != nil || cfg.Mode == config.Daemon {
		p.source = source // a generation reports the error
	}
}

func (p *pool) config() *config.Pool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.cfg
}

func (p *pool) loop() {
	defer p.supervisor.budget.leave(p)
	timer := time.NewTimer(0)
	defer timer.Stop()
	for {
		select {
		case <-p.ctx.Done():
			return
		case <-p.pokes:
		case <-timer.C:
			p.weigh()
		}
		at := p.locate()

		p.mu.Lock()
		now := time.Now()
		// Pools tick together, so that an idle supervisor wakes once a second.
		p.wakeAt = now.Add(time.Second - time.Duration(now.Nanosecond()))
		p.reconcile(now, at)
		timer.Reset(time.Until(p.wakeAt))
		notes := p.notes
		p.notes = nil
		p.passes++
		p.changed.Broadcast()
		p.mu.Unlock()

		for _, note := range notes {
			_ = p.log.Handler().Handle(p.ctx, note)
		}
	}
}

// poke has the loop make another pass.
func (p *pool) poke() { nudge(p.pokes) }

func nudge(signal chan<- struct{}) {
	select {
	case signal <- struct{}{}:
	default:
	}
}

// due reports whether a time has come, and otherwise has the loop make a pass then.
func (p *pool) due(now, at time.Time) bool {
	if at.After(now) && at.Before(p.wakeAt) {
		p.wakeAt = at
	}
	return !at.After(now)
}

// update makes a change under the lock, for the loop to act on.
func (p *pool) update(change func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	change()
	p.poke()
}

// await returns when a condition holds after a pass of the loop. It calls the condition under the lock.
func (p *pool) await(ctx context.Context, holds func() bool) error {
	wake := func() { p.update(p.changed.Broadcast) }
	defer context.AfterFunc(ctx, wake)()
	defer context.AfterFunc(p.ctx, wake)()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.poke()
	for before := p.passes; p.passes == before || !holds(); p.changed.Wait() {
		switch {
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case p.ctx.Err() == nil:
		case holds():
			return nil
		default:
			return errors.New("the pool has been removed")
		}
	}
	return nil
}

// note logs an event later, because a slow log must not hold the lock.
func (p *pool) note(level slog.Level, message string, attrs ...any) {
	if p.log.Enabled(p.ctx, level) {
		record := slog.NewRecord(time.Now(), level, message, 0)
		record.Add(attrs...)
		p.notes = append(p.notes, record)
		p.poke()
	}
}

// active reports whether the pool should have workers.
func (p *pool) active() bool { return !p.stopped && !p.waiting }

// resting returns why none of the pool's workers asks for jobs, if that is so.
func (p *pool) resting() (why string) {
	for _, s := range p.slots {
		if w := cmp.Or(s.worker, s.standby); w != nil && w.booted {
			if why = w.resting; why == "" {
				break
			}
		}
	}
	return why
}

// empty reports whether nothing of the pool runs.
func (p *pool) empty() bool { return len(p.slots) == 0 && len(p.trials) == 0 && p.hooks == 0 }

func (p *pool) stop() {
	if p.stopped {
		return
	}
	p.stopped, p.stoppedAt, p.gen, p.rejection = true, time.Now(), nil, rejection{}
	for _, s := range p.slots {
		s.limitStop()
	}
}

func (p *pool) start() {
	if !p.stopped {
		return
	}
	p.stopped = false
	for _, s := range p.slots {
		s.stopBy.Store(nil)
		s.spend("restart")
		s.halt = ""
	}
}

// interrupt has each slot that waits for a job look at the pool again.
func (p *pool) interrupt() {
	for _, s := range p.slots {
		s.cancel()
	}
}
