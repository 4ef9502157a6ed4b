package supervisor

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/beanrow/beanrow/config"
	"github.com/beanrow/beanrow/supervisor/policy"
)

// rollout is the code that a pool runs, and the code that wants to take its place.
type rollout struct {
	gen         *generation // the last that passed its trial; nil until the pool has started
	generations int
	trials      []*trial // one at a time, in order
	rejection   rejection
	lastFault   complaint
}

// A trial decides whether a new generation takes over: it is prepared, it passes the pool's check, and one worker of
// it boots. Until then the old workers are left alone.
type trial struct {
	cfg       *config.Pool // nil for the pool's own
	automatic bool         // nobody asked: the pool is starting, or its directory points elsewhere

	cancel  context.CancelFunc // nil until it begins
	dir     string
	gen     *generation // nil until it has passed the check
	canary  *worker
	decided bool
	err     error
}

// rejection is why the pool does not run what its directory points at.
type rejection struct {
	dir      string
	err      error
	failures int
	retryAt  time.Time
}

// location is where a pool's directory points now.
type location struct {
	dir      string // empty while it points nowhere
	lastGone bool   // the directory of the running generation has been deleted
}

// locate takes the lock itself, and looks at the disk without it.
func (p *pool) locate() (at location) {
	p.mu.Lock()
	cfg, gen := p.cfg, p.gen
	p.mu.Unlock()
	at.dir, _ = filepath.EvalSymlinks(cfg.Directory)
	if gen != nil && gen.dir != at.dir {
		_, err := os.Stat(gen.dir)
		at.lastGone = err != nil
	}
	return at
}

var errStopped = errors.New("the pool was stopped")

// propose queues a trial. Restarts that have yet to begin are one and the same.
func (p *pool) propose(cfg *config.Pool) *trial {
	if n := len(p.trials); n > 0 && cfg == nil && p.trials[n-1].cancel == nil && !p.trials[n-1].automatic {
		return p.trials[n-1]
	}
	t := &trial{cfg: cfg}
	p.trials = append(p.trials, t)
	return t
}

// follow tries the release that the directory points at, if the pool does not run it yet.
func (p *pool) follow(now time.Time, at location) {
	moved := p.gen == nil || at.dir != "" && at.dir != p.gen.dir
	if moved && len(p.trials) == 0 && (at.dir != p.rejection.dir || p.due(now, p.rejection.retryAt)) {
		p.trials = append(p.trials, &trial{automatic: true, dir: at.dir})
		p.poke()
	}
}

// awaitsTrial reports whether new workers should wait for the trial, rather than start on the last good release.
func (p *pool) awaitsTrial() bool {
	if len(p.trials) == 0 {
		return false
	}
	t, traits := p.trials[0], p.gen.mode.traits()
	if traits.exclusive {
		return t.automatic || t.gen != nil
	}
	quick := len(p.cfg.Check) == 0 && (t.gen == nil || !traits.resident)
	return t.automatic && t.dir != p.rejection.dir && quick
}

func (p *pool) conductTrials(now time.Time, at location) {
	if p.stopped || p.closing {
		p.abandonTrials()
		return
	}
	if p.waiting {
		return
	}
	if p.gen != nil && p.gen.dir == at.dir {
		p.rejection = rejection{}
	}
	// Long-lived workers keep their release until one of them is replaced, unless it is gone or was to be replaced.
	if p.gen == nil || !p.gen.mode.traits().resident ||
		!p.gen.mode.traits().exclusive && (at.lastGone || p.rejection.err != nil) {
		p.follow(now, at)
	}
	if len(p.trials) > 0 && p.trials[0].cancel == nil {
		p.begin(p.trials[0], at)
	}
}

// abandonTrials ends all trials. One that is being prepared ends when its check has been stopped.
func (p *pool) abandonTrials() {
	for _, t := range slices.Clone(p.trials) {
		if t.cancel != nil && t.gen == nil {
			t.cancel()
		} else {
			p.decide(t, errStopped)
		}
	}
}

func (p *pool) begin(t *trial, at location) {
	var ctx context.Context
	ctx, t.cancel = context.WithCancel(p.ctx)
	cfg := t.cfg
	if cfg == nil {
		cfg, t.dir = p.cfg, at.dir
	}
	p.supervisor.loops.Go(func() {
		gen, err := p.supervisor.prepare(ctx, cfg)
		p.update(func() {
			if ctx.Err() != nil || p.stopped {
				err = errStopped
			}
			p.prepared(t, gen, err)
		})
	})
}

func (p *pool) prepared(t *trial, gen *generation, err error) {
	switch {
	case err != nil:
		p.decide(t, err)
		return
	case t.automatic && p.gen != nil && p.gen.dir == gen.dir:
		p.decide(t, nil) // it has pointed back since
		return
	}
	// Nobody expects a healthy daemon to be stopped unasked, so it takes a new release only when it next starts.
	if !t.automatic || p.gen == nil || !gen.mode.traits().exclusive {
		p.generations++
		for _, s := range p.slots {
			if s.halt == Exited {
				s.halt = ""
			}
		}
	}
	gen.number, t.gen = p.generations, gen
	if p.gen == nil || !p.gen.proven {
		p.decide(t, nil) // there is nothing to protect
	}
}

// placeCanary starts the first worker of the generation that is on trial.
func (p *pool) placeCanary(now time.Time, at location) {
	if len(p.trials) == 0 || p.trials[0].gen == nil {
		return
	}
	t := p.trials[0]
	if t.canary != nil && !t.canary.dismissed() {
		return
	}
	slots := slices.DeleteFunc(slices.Clone(p.slots), func(s *slot) bool { return !s.staffed() || s.recalled })
	if len(slots) == 0 {
		if p.bounds().Max == 0 || p.count(func(s *slot) bool { return s.halt != "" }) > 0 {
			p.decide(t, nil) // no slot is on its way
		}
		return
	}
	best := slots[max(0, slices.IndexFunc(slots, func(s *slot) bool {
		return s.vacant() || !s.exclusive(t.gen) && (s.worker == nil || s.worker.ailing != "")
	}))]
	switch {
	case !best.exclusive(t.gen) || best.vacant():
		best.standby.dismiss()
		t.canary = best.hire(t.gen, t.gen.cfg, at)
	case t.automatic:
		t.gen = nil // the slot that was to start in it has gone
		p.decide(t, nil)
	default:
		for _, s := range slots {
			p.makeWay(s, now)
		}
	}
}

// decide ends a trial. Without an error, its generation takes over.
func (p *pool) decide(t *trial, err error) {
	t.decided, t.err = true, err
	if t.cancel != nil {
		t.cancel()
	}
	p.trials = slices.DeleteFunc(p.trials, func(other *trial) bool { return other == t })
	p.poke()
	switch {
	case errors.Is(err, errStopped):
		t.canary.dismiss()
		if t.cfg != nil {
			p.configure(t.cfg)
		}
	case err != nil:
		p.reject(t, err)
	case t.gen != nil:
		p.accept(t)
	}
}

func (p *pool) accept(t *trial) {
	if t.cfg != nil {
		p.configure(t.cfg)
	}
	if p.gen != nil {
		p.note(slog.LevelInfo, "new code takes over", "generation", t.gen.number, "directory", t.gen.dir)
	}
	p.gen, p.rejection = t.gen, rejection{}
	for _, s := range p.slots {
		s.recover()
	}
}

func (p *pool) reject(t *trial, err error) {
	if p.gen == nil && t.cfg != nil {
		p.configure(t.cfg) // the old settings do not work either
	}
	if p.gen == nil || t.dir != "" && t.dir != p.gen.dir {
		failures := p.rejection.failures + 1
		p.rejection = rejection{t.dir, err, failures, time.Now().Add(policy.Retrial(failures))}
	}
	message := "the new code was rejected; the old workers stay"
	if p.gen == nil {
		message = "the pool cannot start; trying again"
	}
	if p.lastFault.fresh(headline(err)) || !t.automatic {
		p.note(slog.LevelError, message, "reason", headline(err))
	}
}

func (r rejection) describe(running *generation) string {
	if running == nil {
		return headline(r.err)
	}
	return fmt.Sprintf("stays on %s, because %s was rejected: %s", running.dir, r.dir, headline(r.err))
}
