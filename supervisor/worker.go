package supervisor

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"slices"
	"sync/atomic"
	"time"

	"github.com/beanrow/beanrow/config"
	"github.com/beanrow/beanrow/queue"
	"github.com/beanrow/beanrow/runner"
	"github.com/beanrow/beanrow/supervisor/policy"
)

// worker is what a slot gives its jobs to: one long-lived process or, in exec mode, one process after another.
type worker struct {
	slot    *slot
	gen     *generation
	cfg     *config.Pool // as it was when the worker was hired
	seen    string       // where the pool's directory pointed then
	started time.Time
	ctx     context.Context // ends when it is dismissed
	cancel  context.CancelFunc

	// Set before it has booted.
	spec   runner.Spec
	output *capture
	source *source
	bridge *bridge // in laravel mode

	process  atomic.Pointer[runner.Process]
	rss      atomic.Int64
	weighed  time.Time // by its slot
	booted   bool
	bootTime time.Duration
	firstRSS int64
	jobs     int    // started
	ailing   string // why it wants a successor
	spent    string // why it takes no more jobs
	resting  string // why it asks for no jobs just now
	spentAt  time.Time
}

// hire starts a worker as the slot's standby.
func (s *slot) hire(gen *generation, cfg *config.Pool, at location) *worker {
	w := &worker{slot: s, gen: gen, cfg: cfg, seen: at.dir, source: gen.source, started: time.Now()}
	w.ctx, w.cancel = context.WithCancel(context.Background())
	s.standby, s.alive = w, append(s.alive, w)
	s.pool.supervisor.loops.Go(w.live)
	return w
}

// live is a worker's goroutine.
func (w *worker) live() {
	s, p, mode := w.slot, w.slot.pool, w.gen.mode
	w.spec = w.gen.spec(w.gen.Command, s.index, poolVariables(w.gen.cfg, s.index))
	err := mode.start(w)
	process := w.process.Load()

	var exited <-chan struct{}
	retired := make(chan struct{})
	context.AfterFunc(w.ctx, func() {
		defer close(retired)
		if process != nil && !process.Exited() {
			mode.retire(w, process)
		}
	})
	if err == nil {
		err = mode.boot(w)
	}
	if process != nil {
		exited = process.Done()
		if err == nil && w.cfg.MaxMemory > 0 {
			w.rss.Store(process.RSS())
		}
	}
	p.update(func() { w.noteBoot(err) })

	select {
	case <-exited:
		p.update(func() {
			if s.running == nil || s.running.worker != w { // else the slot sees to it
				w.noteExit()
			}
		})
	case <-retired:
	}
	<-retired
	w.free(process)
	p.update(func() {
		s.alive = slices.DeleteFunc(s.alive, func(other *worker) bool { return other == w })
		if process != nil {
			s.lastExit = &LastExit{time.Now(), process.Exit().String(), w.output.text()}
		}
	})
}

// spawn starts a long-lived process, whose end closes the worker's output.
func (w *worker) spawn(talk runner.Talk) error {
	output, err := w.slot.pool.supervisor.capture(w.gen.cfg, w.slot.index)
	if err != nil {
		return err
	}
	spec := w.spec
	spec.Talk, spec.Output = talk, output
	process, err := runner.Start(spec)
	if err == nil {
		w.output = output
		w.process.Store(process)
	}
	return err
}

func (w *worker) free(process *runner.Process) {
	switch {
	case process == nil && w.output != nil:
		w.output.Close()
	case process != nil && process.Channel != nil:
		process.Channel.Close()
	}
}

// dismiss takes a worker that holds no job out of its slot, and has it ended. The worker may be nil.
func (w *worker) dismiss() {
	if w == nil {
		return
	}
	w.cancel()
	if s := w.slot; s.worker == w {
		s.worker = nil
	} else if s.standby == w {
		s.standby = nil
	}
}

func (w *worker) dismissed() bool { return w.ctx.Err() != nil }

// dead reports whether a long-lived worker's process has ended.
func (w *worker) dead() bool {
	process := w.process.Load()
	return process != nil && process.Exited()
}

func (w *worker) noteBoot(err error) {
	s, p := w.slot, w.slot.pool
	if w.dismissed() {
		return
	}
	if len(p.trials) > 0 && p.trials[0].canary == w {
		p.decide(p.trials[0], err)
	} else if err != nil {
		s.fail(w, err)
		if process := w.process.Load(); process != nil && process.Exited() {
			s.haltUnlessAgain(w, process.Exit())
		}
	}
	if err != nil {
		w.dismiss()
		return
	}
	w.booted, w.bootTime, w.firstRSS, w.gen.proven = true, time.Since(w.started), w.rss.Load(), true
	s.served = max(s.served, w.gen.number)
	if s.fault.atBoot {
		s.recover()
	}
	const tooLow = "max_memory is less than a worker needs to boot, so each is recycled after one job"
	if limit := p.cfg.MaxMemory; limit > 0 && w.firstRSS > limit && !w.gen.mode.traits().exclusive &&
		p.lastFault.fresh(tooLow) {
		p.note(slog.LevelWarn, tooLow, "rss", queue.FormatSize(w.firstRSS))
	}
	if w.source != nil {
		p.source = cmp.Or(w.source.whole, w.source)
	}
	if s.worker != nil && s.worker.gen.number < w.gen.number {
		s.spend("restart")
	}
}

// noteExit deals with a long-lived process that ended without being told to, and without failing a job.
func (w *worker) noteExit() {
	s, p := w.slot, w.slot.pool
	if w.dismissed() {
		return
	}
	w.dismiss()
	exit := w.process.Load().Exit()
	s.haltUnlessAgain(w, exit)
	if clean, _ := w.gen.mode.after(exit, p.cfg); !clean {
		if time.Since(w.started) >= settled {
			s.recover()
		}
		s.fail(w, withOutput(fmt.Errorf("the worker ended with %s", exit), w.output))
		return
	}
	if w.cfg.Mode == config.Stream && w.jobs == 0 && time.Since(w.started) < w.bootTime+policy.Fresh {
		s.fail(w, withOutput(errNoInput, w.output))
		return
	}
	s.recover()
	if w.jobs == 0 {
		s.retryAt = w.started.Add(policy.Pace)
	}
	if s.halt == "" {
		w.noteRecycle("exit")
	} else {
		p.note(slog.LevelInfo, "the worker has finished", "slot", s.number(), "exit", exit.String())
	}
}

func (s *slot) haltUnlessAgain(w *worker, exit runner.Exit) {
	if _, again := w.gen.mode.after(exit, s.pool.cfg); !again && s.halt == "" {
		s.halt = Exited
	}
}

func (w *worker) noteRecycle(why string) {
	p := w.slot.pool
	if !w.gen.mode.traits().resident {
		return
	}
	p.counts.Restarts[why]++
	level := slog.LevelInfo
	if why == "restart" || time.Since(w.started) < time.Second { // max_jobs: 1 must not flood the log
		level = slog.LevelDebug
	}
	attrs := []any{"slot", w.slot.number(), "reason", why, "jobs", w.jobs}
	if rss := w.rss.Load(); rss > 0 {
		attrs = append(attrs, "rss", queue.FormatSize(rss))
	}
	p.note(level, "recycling the worker", attrs...)
}
