package supervisor

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"reflect"
	"slices"
	"strings"

	"github.com/beanrow/beanrow/config"
)

// Change is how one pool in a file differs from the running one.
type Change struct {
	Pool    string   `json:"pool"`
	Group   string   `json:"group,omitempty"` // in the file, or for a removed pool the one that it had
	Effect  Effect   `json:"effect"`
	Details []string `json:"details,omitempty"` // the keys that differ

	cfg *config.Pool
}

// Effect is what a reload does to a pool.
type Effect string

// The effects.
const (
	Added    Effect = "added"
	Removed  Effect = "removed"
	Updated  Effect = "updated"  // its workers stay
	Replaced Effect = "replaced" // its workers are restarted
)

func (c Change) String() string {
	text := map[Effect]string{
		Added: "new pool", Removed: "removed; its running jobs finish first", Updated: "new settings, same workers",
		Replaced: "new workers",
	}[c.Effect]
	if len(c.Details) == 0 {
		return text
	}
	return text + " (" + strings.Join(c.Details, ", ") + ")"
}

// Compare says what a reload would do to the pools, or only to some of them.
func (s *Supervisor) Compare(cfg *config.Config, only ...string) (changes []Change) {
	running := map[string]*config.Pool{}
	pools := s.list()
	for _, p := range pools {
		p.mu.Lock()
		if !p.removed {
			running[p.name] = p.cfg
		}
		p.mu.Unlock()
	}
	for _, next := range cfg.Pools {
		change := Change{Pool: next.Name, Group: next.Group, Effect: Added, cfg: &next}
		if old := running[next.Name]; old != nil {
			delete(running, next.Name)
			if change.Details = config.Differences(*old, next); len(change.Details) == 0 {
				continue
			}
			if change.Effect = Replaced; reflect.DeepEqual(old.Launch, next.Launch) {
				change.Effect = Updated
			}
		}
		changes = append(changes, change)
	}
	for _, p := range pools {
		if running[p.name] != nil {
			changes = append(changes, Change{Pool: p.name, Group: running[p.name].Group, Effect: Removed})
		}
	}
	return slices.DeleteFunc(changes, func(c Change) bool { return len(only) > 0 && !slices.Contains(only, c.Pool) })
}

// Reload applies a configuration and waits for the new workers that it calls for. A pool whose new workers do not boot
// keeps its old settings. If ctx ends first, the reload goes on. With only, other pools are left as they are.
func (s *Supervisor) Reload(ctx context.Context, cfg *config.Config, progress Progress, only ...string) error {
	applied, decided := make(chan error, 1), make(chan struct{})
	s.mu.Lock()
	earlier := s.reloaded
	s.reloaded = decided
	s.mu.Unlock()
	var pools []*pool
	var trials map[*pool]*trial
	go func() {
		defer close(decided)
		if earlier != nil {
			<-earlier // this reload compares with what the trials of that one decide
		}
		var err error
		pools, trials, err = s.apply(cfg, s.Compare(cfg, only...))
		applied <- err
		for p, t := range trials {
			_ = p.await(context.Background(), func() bool { return t.decided })
		}
	}()
	select {
	case err := <-applied:
		if err != nil {
			return err
		}
	case <-ctx.Done():
		return fmt.Errorf("the reload is waiting for its turn: %w", context.Cause(ctx))
	}
	return each(pools, func(p *pool) error {
		if t := trials[p]; t != nil {
			return p.report(ctx, t, false, func(text string) { progress(p.name, text) })
		}
		var fault error
		err := p.await(ctx, func() bool {
			fault = p.bootFault(func(s *slot) bool { return s.served == 0 })
			return p.quiet() && !p.starting()
		})
		return errors.Join(err, fault)
	})
}

// apply returns the pools that it has changed, and the trials of those that need new workers.
func (s *Supervisor) apply(cfg *config.Config, changes []Change) (changed []*pool, trials map[*pool]*trial, _ error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closing {
		return nil, nil, ErrClosing
	}
	s.budget.setLimit(cfg.MaxWorkers)
	s.schedules.configure(cfg)
	trials = map[*pool]*trial{}
	for _, change := range changes {
		i := slices.IndexFunc(s.pools, func(p *pool) bool { return p.name == change.Pool })
		if i < 0 {
			i, s.pools = len(s.pools), append(s.pools, s.newPool(change.cfg))
		}
		p := s.pools[i]
		changed = append(changed, p)
		p.update(func() {
			p.note(slog.LevelInfo, "reloaded: "+change.String())
			if t := p.apply(change); t != nil {
				trials[p] = t
			}
		})
		if change.Effect == Removed {
			s.loops.Go(func() { s.forget(p) })
		}
	}
	position := map[string]int{}
	for i, p := range cfg.Pools {
		position[p.Name] = i - len(cfg.Pools)
	}
	slices.SortStableFunc(s.pools, func(a, b *pool) int { return position[a.name] - position[b.name] })
	return changed, trials, nil
}

func (p *pool) apply(change Change) *trial {
	switch {
	case change.Effect == Removed:
		p.removed = true
		p.stop()
	case change.Effect == Added:
		// It may be one that was removed and still drains. Its old slots then count towards numprocs, as they must.
		p.removed, p.waiting, p.paused, p.scaled = false, false, false, nil
		p.configure(change.cfg)
		if change.cfg.Autostart {
			p.start()
		}
	case change.Effect == Replaced && !p.stopped:
		return p.propose(change.cfg)
	default:
		p.configure(change.cfg)
	}
	return nil
}

// forget drops a removed pool when it has drained.
func (s *Supervisor) forget(p *pool) {
	_ = p.await(context.Background(), func() bool { return p.empty() || !p.removed })
	s.mu.Lock()
	defer s.mu.Unlock()
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.removed && p.empty() {
		s.pools = slices.DeleteFunc(s.pools, func(other *pool) bool { return other == p })
		p.end()
	}
}
