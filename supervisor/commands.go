package supervisor

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"syscall"

	"github.com/dustin/go-humanize/english"

	"github.com/beanrow/beanrow/config"
)

// Progress receives a line for the operator about one pool. Calls for different pools may overlap.
type Progress func(pool, text string)

// command changes a pool, unless beanrow is shutting down.
func (p *pool) command(change func() error) (err error) {
	p.update(func() {
		if err = ErrClosing; !p.closing {
			err = change()
		}
	})
	return err
}

// quiet reports whether no job can arrive in a slot that should not take one.
func (p *pool) quiet() bool {
	return !slices.ContainsFunc(p.slots, func(s *slot) bool {
		return s.phase == reserving && !s.mayReserve() || s.recalled && s.wanted
	})
}

// Scale overrides a pool's numprocs, until a reload changes that. Nil gives control back to the file.
func (s *Supervisor) Scale(ctx context.Context, name string, workers *int, progress Progress) error {
	pools, err := s.findPools([]string{name})
	if err != nil {
		return err
	}
	return each(pools, func(p *pool) error {
		err := p.command(func() error {
			if workers != nil && (*workers < 0 || *workers > config.MaxNumprocs) {
				return requestErrorf("a pool has 0 to %d workers, not %d", config.MaxNumprocs, *workers)
			}
			if room, limited := s.budget.room(p); workers != nil && limited && *workers > room {
				return requestErrorf("max_workers leaves room for %d workers here, not %d; raise it and reload", room, *workers)
			}
			p.scaled = workers
			p.note(slog.LevelInfo, "scaled", "numprocs", p.bounds().String())
			return nil
		})
		if err != nil {
			return err
		}
		var text string
		err = p.await(ctx, func() bool {
			text = "numprocs is " + p.bounds().String()
			if surplus := p.size() - p.bounds().Max; surplus > 0 {
				text += fmt.Sprintf("; %d more will retire as jobs finish", surplus)
			}
			return p.quiet()
		})
		if err == nil {
			progress(p.name, text)
		}
		return err
	})
}

// Pause keeps pools from starting jobs, or with paused false lets them again. Workers stay, and running jobs finish.
func (s *Supervisor) Pause(ctx context.Context, names []string, paused bool, progress Progress) error {
	pools, err := s.findPools(names)
	if err != nil {
		return err
	}
	word := map[bool]string{true: "paused", false: "resumed"}[paused]
	return each(pools, func(p *pool) error {
		if p.config().Mode == config.Daemon {
			if len(pools) == 1 && paused {
				return requestErrorf("a daemon takes its own jobs, so beanrow cannot pause it; use beanrow stop")
			}
			progress(p.name, "left alone: a daemon takes its own jobs")
			return nil
		}
		err := p.command(func() error {
			if p.paused = paused; !paused && p.gate.Tripped() {
				p.gate.Reset()
				p.interrupt()
			}
			p.note(slog.LevelInfo, word)
			return nil
		})
		if err == nil {
			err = p.await(ctx, p.quiet)
		}
		if err == nil {
			progress(p.name, word)
		}
		return err
	})
}

// Stop ends the workers of pools or slots, after their jobs, and waits for that.
func (s *Supervisor) Stop(ctx context.Context, names []string, progress Progress) error {
	found, err := s.find(names)
	if err != nil {
		return err
	}
	return inStopOrder(found.pools, func(p *pool) error {
		var jobs []string
		p.update(func() {
			if found.slots[p] == nil {
				p.stop()
			}
			for _, slot := range p.slots {
				if found.slots[p] != nil && found.covers(slot) {
					slot.halt = Stopped
					slot.limitStop()
				}
			}
			jobs = p.finishing(func(w *worker) bool { return found.covers(w.slot) && w.slot.running != nil })
			p.note(slog.LevelInfo, "stopping")
		})
		for _, job := range jobs {
			progress(p.name, "waiting for "+job)
		}
		err := p.await(ctx, func() bool {
			return p.count(func(slot *slot) bool {
				return found.covers(slot) && (p.stopped || slot.halt == Stopped) && (slot.phase != parked || !slot.vacant())
			}) == 0
		})
		if err == nil {
			progress(p.name, "stopped")
		}
		return err
	})
}

// Start starts pools or slots that are stopped, have exited or back off, and waits until each has booted or failed.
func (s *Supervisor) Start(ctx context.Context, names []string, progress Progress) error {
	found, err := s.find(names)
	if err != nil {
		return err
	}
	return inStartOrder(found.pools, func(p *pool) error {
		err := p.command(func() error {
			p.startSlots(found)
			return nil
		})
		var fault error
		if err == nil {
			err = p.await(ctx, func() bool {
				fault = p.bootFault(found.covers)
				return !p.starting()
			})
		}
		if err != nil {
			return err
		}
		if fault != nil {
			return fmt.Errorf("not started yet, and beanrow keeps trying: %w", fault)
		}
		progress(p.name, "started")
		return nil
	})
}

func (p *pool) startSlots(found targets) {
	if p.stopped {
		p.start()
		p.resize(p.bounds().Min)
		for _, s := range p.slots {
			s.halt = Stopped
		}
	}
	if p.gen == nil {
		p.rejection = rejection{}
	}
	for _, s := range p.slots {
		if found.covers(s) && (s.halt != "" || s.worker == nil && s.fault.err != nil) {
			s.halt, s.served = "", 0
			s.stopBy.Store(nil)
			s.recover()
		}
	}
	p.note(slog.LevelInfo, "starting")
}

// Signal sends a signal to the processes of pools or slots, but not to their children.
func (s *Supervisor) Signal(names []string, signal syscall.Signal, progress Progress) error {
	found, err := s.find(names)
	if err != nil {
		return err
	}
	return each(found.pools, func(p *pool) error {
		sent := 0
		p.update(func() {
			for _, slot := range p.slots {
				for _, w := range slot.alive {
					if process := w.process.Load(); process != nil && found.covers(slot) {
						process.Signal(signal)
						sent++
					}
				}
			}
		})
		progress(p.name, "signalled "+english.Plural(sent, "worker", ""))
		return nil
	})
}
