package supervisor

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// Restart has new workers take over from the old ones. It returns when the new code has booted in each slot and no old
// worker can start another job, or with drain when the old workers have ended. If ctx ends first, the restart goes on.
func (s *Supervisor) Restart(ctx context.Context, names []string, drain bool, progress Progress) error {
	pools, err := s.findPools(names)
	if err != nil {
		return err
	}
	return each(pools, func(p *pool) error {
		var t *trial
		err := p.command(func() error {
			if !p.stopped {
				t = p.propose(nil)
			}
			return nil
		})
		switch {
		case err != nil:
			return err
		case t == nil:
			progress(p.name, "is stopped, and will run the new code when it is started")
			return nil
		}
		return p.report(ctx, t, drain, func(text string) { progress(p.name, text) })
	})
}

// report follows a trial and the takeover after it. It takes the lock itself.
func (p *pool) report(ctx context.Context, t *trial, drain bool, say func(string)) error {
	if len(p.config().Check) > 0 {
		say("running the check")
	}
	var protected bool
	err := p.await(ctx, func() bool {
		protected = p.gen != nil
		return t.decided
	})
	switch {
	case err != nil:
		return fmt.Errorf("the new code has not booted yet: %w", err)
	case t.err != nil && protected:
		return fmt.Errorf("the old workers stay, because %w", t.err)
	case t.err != nil:
		return t.err
	}
	if err := p.awaitTakeover(ctx, t.gen.number, say); err != nil {
		return err
	}

	old := func(w *worker) bool { return w.gen.number < t.gen.number }
	var jobs []string
	p.update(func() { jobs = p.finishing(old) })
	for _, job := range jobs {
		say("still finishing on the old code: " + job)
	}
	if drain {
		err := p.await(ctx, func() bool {
			return p.count(func(s *slot) bool {
				// The successor of a daemon that was slow to stop starts only now.
				booting := s.staffed() && s.served < t.gen.number && s.fault.err == nil && !p.closing
				return booting || len(s.alive) > 0 && old(s.alive[0])
			}) == 0
		})
		if err != nil {
			return fmt.Errorf("the new code has taken over, but old workers are still finishing: %w", err)
		}
	}
	say(fmt.Sprintf("restarted: generation %d in %s", t.gen.number, t.gen.dir))
	return nil
}

func (p *pool) awaitTakeover(ctx context.Context, number int, say func(string)) error {
	const sayEvery = 250 * time.Millisecond
	var done, all, said int
	var fault error
	for saidAt := time.Now(); ; saidAt = time.Now() {
		err := p.await(ctx, func() bool {
			done, all = p.count(func(s *slot) bool { return s.takenOver(number) }), len(p.slots)
			fault = p.bootFault(func(s *slot) bool { return s.fault.generation >= number && s.served < number })
			if p.stopped || p.closing {
				fault = errStopped
			}
			return fault != nil || done == all || done != said && time.Since(saidAt) > sayEvery
		})
		switch {
		case err != nil:
			return fmt.Errorf("%d of %d slots have the new code so far: %w", done, all, err)
		case errors.Is(fault, errStopped):
			return fault
		case fault != nil:
			return fmt.Errorf("%d of %d slots have the new code, and beanrow keeps trying the others: %w", done, all, fault)
		}
		if said = done; all > 0 {
			say(fmt.Sprintf("%d of %d slots have the new code", done, all))
		}
		if done == all {
			return nil
		}
	}
}

// takenOver reports whether no worker from before a generation can start a job in the slot.
func (s *slot) takenOver(number int) bool {
	switch {
	case s.served >= number:
		return true
	case !s.staffed():
		return s.phase != reserving && (s.halt != Exited || s.fault.generation < number)
	}
	// A daemon that is slow to stop has had its signal, and its successor's code has booted elsewhere.
	gen := s.pool.gen
	return gen != nil && gen.proven && gen.mode.traits().exclusive && s.worker == nil && s.standby == nil &&
		!s.vacant() && !s.changing(time.Now())
}

// bootFault returns why the pool, or one of some slots, cannot start a worker.
func (p *pool) bootFault(among func(*slot) bool) error {
	if p.gen == nil && len(p.trials) == 0 {
		return p.rejection.err
	}
	for _, s := range p.slots {
		if s.fault.atBoot && among(s) {
			return s.fault.err
		}
	}
	return nil
}

// finishing describes what some workers are still busy with.
func (p *pool) finishing(among func(*worker) bool) (work []string) {
	for _, s := range p.slots {
		for _, w := range s.alive {
			process := w.process.Load()
			switch r := s.running; {
			case !among(w):
			case r != nil && r.worker == w:
				age := time.Since(r.began).Round(100 * time.Millisecond)
				work = append(work, fmt.Sprintf("job %s in slot %d, running for %s", r.job.ID, s.number(), age))
			case w.gen.mode.traits().exclusive && process != nil:
				work = append(work, fmt.Sprintf("pid %d in slot %d", process.Pid, s.number()))
			}
		}
	}
	return work
}
