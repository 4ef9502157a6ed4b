package supervisor

import (
	"context"
	"time"

	"github.com/beanrow/beanrow/config"
	"github.com/beanrow/beanrow/internal/wait"
)

// AwaitEmpty returns when the tubes of the pools that are not stopped hold no ready, delayed or reserved job.
func (s *Supervisor) AwaitEmpty(ctx context.Context) error {
	// Tubes are counted one after another, so a job could put another into one that was already counted. Two empty
	// looks in a row, with no job started between them, rule that out.
	for last, pause := int64(-1), time.Millisecond; ; pause = min(2*pause, 50*time.Millisecond) {
		started, empty := s.lookEmpty(ctx)
		switch {
		case empty && started == last:
			return nil
		case empty:
			last = started
			continue
		}
		last = -1
		if !wait.For(ctx, pause) {
			return ctx.Err()
		}
	}
}

func (s *Supervisor) lookEmpty(ctx context.Context) (started int64, empty bool) {
	for _, p := range s.list() {
		p.mu.Lock()
		source, stopped, expectsJobs := p.source, p.stopped, p.cfg.Mode != config.Daemon
		working := p.hooks > 0 || p.count(func(s *slot) bool { return s.phase == busy }) > 0
		started += p.counts.started
		p.mu.Unlock()
		if working || source == nil && expectsJobs && !stopped {
			return 0, false
		}
		if source == nil || stopped {
			continue
		}
		if b, err := source.backlog(ctx); err != nil || b.Ready+b.Delayed+b.Reserved > 0 {
			return 0, false
		}
	}
	return started, true
}
