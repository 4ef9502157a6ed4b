package supervisor

import (
	"fmt"
	"slices"
	"syscall"
	"time"

	"github.com/beanrow/beanrow/config"
	"github.com/beanrow/beanrow/runner"
)

// daemonMode keeps a program running that finds its own work.
type daemonMode struct{}

func (daemonMode) traits() traits        { return traits{resident: true, exclusive: true} }
func (daemonMode) start(w *worker) error { return w.spawn(runner.Hold) }
func (daemonMode) run(*run)              { panic("a daemon takes no jobs") }

// boot takes an early exit with an expected code for a quick recycle.
func (m daemonMode) boot(w *worker) error {
	process := w.process.Load()
	select {
	case <-time.After(w.cfg.Daemon.Startsecs):
		return nil
	case <-process.Done():
	}
	if clean, _ := m.after(process.Exit(), w.cfg); clean {
		return nil
	}
	return withOutput(fmt.Errorf("the worker ended with %s within %s of its start (startsecs)",
		process.Exit(), w.cfg.Daemon.Startsecs), w.output)
}

func (daemonMode) after(exit runner.Exit, cfg *config.Pool) (clean, again bool) {
	clean = slices.Contains(cfg.Daemon.Expected, exit.Code)
	policy := cfg.Daemon.Autorestart
	return clean, policy == config.RestartAlways || policy == config.RestartUnexpected && !clean
}

func (daemonMode) retire(w *worker, process *runner.Process) {
	p := w.slot.pool
	cfg := p.config()
	if cfg.Mode != config.Daemon {
		cfg = w.cfg
	}
	began := time.Now()
	stop := map[config.SignalChildren]func(syscall.Signal, time.Duration) <-chan struct{}{
		config.ChildrenAfter:    process.StopLeaderFirst,
		config.ChildrenTogether: process.Stop,
		config.ChildrenNever:    process.StopLeader,
	}[cfg.Daemon.SignalChildren]
	gone := stop(cfg.StopSignal, cfg.StopTimeout)
	select {
	case <-gone:
		if time.Since(began) >= cfg.StopTimeout {
			p.log.Warn("killed a worker that outlasted stop_timeout", "slot", cfg.FirstSlot+w.slot.index,
				"stop_timeout", cfg.StopTimeout)
		}
	case <-p.supervisor.forced.Done():
		<-process.Stop(cfg.StopSignal, time.Second)
		<-gone
	}
}
