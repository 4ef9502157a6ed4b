package supervisor

import (
	"errors"
	"fmt"
	"syscall"
	"time"

	"github.com/beanrow/beanrow/config"
	"github.com/beanrow/beanrow/queue"
	"github.com/beanrow/beanrow/supervisor/policy"
)

// assess holds a long-lived worker against its limits, between two jobs.
func (w *worker) assess(now time.Time) {
	traits, wear, cfg := w.gen.mode.traits(), w.wear(now), w.slot.pool.cfg
	if wear.Jobs == 0 && !traits.exclusive {
		wear = policy.Unused(wear, cfg, w.bootTime)
	}
	switch why := policy.Recycle(wear, cfg); {
	case !traits.resident:
	case traits.exclusive:
		w.ailing = why // daemons take turns at being recycled
	case why != "":
		w.slot.spend(why)
	default:
		w.anticipate(now)
	}
}

// anticipate asks for a successor if a limit is near.
func (w *worker) anticipate(now time.Time) {
	p, wear := w.slot.pool, w.wear(now)
	if w.ailing == "" && (policy.BootAhead(wear, p.cfg, w.bootTime) || w.bridge.wearsOut(wear, w.bootTime)) {
		w.ailing = "wear"
		p.poke()
	}
}

func (w *worker) wear(now time.Time) policy.Wear {
	return policy.Wear{Jobs: w.jobs, Age: now.Sub(w.started), RSS: w.rss.Load(), FirstRSS: w.firstRSS}
}

// weigh measures the long-lived workers that hold no job; a run looks after the others. It takes the lock itself.
func (p *pool) weigh() {
	p.mu.Lock()
	cfg := p.cfg
	var idle []*worker
	for _, s := range p.slots {
		for _, w := range s.alive {
			if (cfg.MaxMemory > 0 || cfg.KillMemory > 0) && (s.running == nil || s.running.worker != w) {
				idle = append(idle, w)
			}
		}
	}
	p.mu.Unlock()
	for _, w := range idle {
		process := w.process.Load()
		if process == nil || !w.gen.mode.traits().resident {
			continue
		}
		w.rss.Store(process.RSS())
		if err := overweight(w.rss.Load(), cfg); err != nil {
			p.log.Warn("killing the worker", "slot", cfg.FirstSlot+w.slot.index, "reason", err.Error())
			process.Stop(syscall.SIGKILL, 0)
		}
	}
}

var errOverweight = errors.New("exceeded the memory limit")

func overweight(rss int64, cfg *config.Pool) error {
	if cfg.KillMemory == 0 || rss <= cfg.KillMemory {
		return nil
	}
	return fmt.Errorf("%w: %s, where kill_memory is %s",
		errOverweight, queue.FormatSize(rss), queue.FormatSize(cfg.KillMemory))
}
