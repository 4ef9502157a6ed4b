package supervisor

import (
	"log/slog"
	"time"

	"github.com/beanrow/beanrow/config"
	"github.com/beanrow/beanrow/internal/wait"
	"github.com/beanrow/beanrow/supervisor/policy"
)

// demand is what a pool knows of its tubes, and how many workers they call for.
type demand struct {
	source  *source
	backlog *Backlog // nil until the queue has answered
	outage  error

	slotError   error // the last that a slot had from the queue
	slotErrorAt time.Time

	load   policy.Load // since the scaler's last step
	scaler policy.Scaler
	need   int
	onLoan bool      // its one slot is beyond max_workers, and goes as soon as a worker has booted in it
	spare  time.Time // since when a daemon pool has had more workers than it needs
}

// watch is the goroutine that looks at the pool's tubes, to scale the pool and to notice an outage.
func (p *pool) watch() {
	for {
		p.mu.Lock()
		source := p.source
		p.mu.Unlock()
		var backlog *Backlog
		var err error
		began := time.Now()
		if source != nil {
			backlog, err = source.backlog(p.ctx)
		}
		took := time.Since(began)
		if p.ctx.Err() != nil {
			return
		}

		p.mu.Lock()
		p.observe(backlog, err)
		interval := time.Second
		if bounds := p.bounds(); bounds.Min < bounds.Max || p.outage != nil {
			interval = 200 * time.Millisecond
		}
		p.mu.Unlock()
		pause := interval - time.Duration(time.Now().Nanosecond())%interval
		if err == nil {
			pause = max(pause, min(10*took, 2*time.Second)) // thousands of tubes must not keep the queue busy
		}
		if !wait.For(p.ctx, pause) {
			return
		}
	}
}

// noteQueueError takes the lock itself.
func (p *pool) noteQueueError(err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.slotError, p.slotErrorAt = err, time.Now()
	if p.outage == nil {
		p.setOutage(err)
	}
}

func (p *pool) setOutage(err error) {
	switch {
	case p.source == nil:
	case err != nil && p.outage == nil:
		p.note(slog.LevelError, "the queue is unavailable; trying again", "queue", p.source.name, "reason", err.Error())
	case err == nil && p.outage != nil:
		p.note(slog.LevelInfo, "the queue is back", "queue", p.source.name)
	}
	p.outage = err
}

func (p *pool) observe(backlog *Backlog, err error) {
	now := time.Now()
	if err == nil && now.Sub(p.slotErrorAt) < policy.Reconnect(100)+200*time.Millisecond {
		err = p.slotError
	}
	p.setOutage(err)
	p.backlog = backlog

	load, bounds := p.load, p.bounds()
	p.load = policy.Load{}
	if backlog == nil || bounds.Min == bounds.Max {
		return
	}
	load.Ready = policy.Startable(backlog.Ready, p.cfg.RateLimit, p.cfg.TargetWait)
	if p.paused || p.gate.Tripped() || p.resting() != "" {
		load.Ready = min(load.Ready, 1)
	}
	for _, s := range p.slots {
		if s.running != nil {
			load.Busy++
			load.BusyFor += now.Sub(s.running.began)
		}
	}
	if p.cfg.Mode == config.Daemon {
		load.Busy = min(backlog.Reserved, p.size()) // beanrow does not see a daemon's jobs
	}
	need := p.scaler.Step(now, load, config.Numprocs{Max: bounds.Max}, p.cfg.TargetWait)
	if p.cfg.Mode != config.Daemon || need >= p.need {
		p.spare = now
	} else if !p.mayShrink(now, backlog) {
		return
	}
	if need != p.need {
		p.spare = now
		p.need = need
		p.note(slog.LevelDebug, "scaling", "workers", need, "ready", backlog.Ready)
		p.poke()
	}
}

// mayShrink reports whether to stop a daemon pool's spare workers now. Nothing tells which of them holds a job, so it
// waits for a moment when none does. A busy queue may have no such moment. Only where stop_timeout is known to cover
// a job is it safe to go ahead without one.
func (p *pool) mayShrink(now time.Time, backlog *Backlog) bool {
	return backlog.Reserved == 0 || p.cfg.Daemon.KnowsJobTime && now.Sub(p.spare) >= p.cfg.StopTimeout
}

// bounds is numprocs, or what an operator has put in its place.
func (p *pool) bounds() config.Numprocs {
	if p.scaled != nil {
		return config.Numprocs{Min: *p.scaled, Max: *p.scaled}
	}
	return p.cfg.Numprocs
}

// leeway is bounds without the slots that are set aside. They count towards both ends, but meet no need.
func (p *pool) leeway() config.Numprocs {
	bounds, aside := p.bounds(), p.count((*slot).setAside)
	return config.Numprocs{Min: max(bounds.Min-aside, 0), Max: max(bounds.Max-aside, 0)}
}

// allowance is how many slots the pool should have now, besides those that are set aside.
func (p *pool) allowance(now time.Time) int {
	// Code that has never booted gets one worker even with nothing to do, so that a fault shows at once.
	untried := p.gen == nil || !p.gen.proven || len(p.trials) > 0 && p.trials[0].gen != nil
	var claim policy.Claim
	if bounds := p.leeway(); p.active() {
		need := p.need
		if untried {
			need = max(need, 1)
		}
		claim = policy.Claim{Floor: bounds.Min, Want: min(max(need, bounds.Min), bounds.Max)}
	}
	held := p.size()
	if p.onLoan {
		held = 0
	}
	granted := p.supervisor.budget.grant(p, claim, held, now)
	if p.onLoan = untried && claim.Want > 0 && granted+held == 0; p.onLoan {
		return 1
	}
	return granted
}
