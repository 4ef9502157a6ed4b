package supervisor

import (
	"log/slog"
	"time"

	"github.com/beanrow/beanrow/queue"
	"github.com/beanrow/beanrow/supervisor/policy"
)

// work takes one job from its reserve to its settlement, and returns the next if the queue had one at hand.
// The methods in this file run on the slot's goroutine, and take the lock themselves.
func (s *slot) work(job queue.Job, probe bool) (next queue.Job, more bool) {
	r := &s.run
	now := time.Now()
	*r = run{slot: s, job: job, probe: probe, began: now, touchAt: now.Add(queue.FirstTouch)}
	defer func() { r.job.Body = nil }()
	for {
		if !s.assign(r) {
			r.handBack()
			return next, false
		}
		r.worker.gen.mode.run(r)
		if !r.untaken {
			break
		}
		s.unassign(r)
		r.began = time.Now()
	}
	if r.verdict.Action != queue.Delete {
		r.settle()
	}
	if onward := s.finish(r); onward && !r.settled && !r.lost {
		var err error
		if next, more, err = s.consumer.Advance(); err == nil || r.lose(err) {
			return next, more
		}
	}
	r.settle()
	return next, false
}

// assign gives the run a worker. If the slot has none just now, the job waits for the one that is booting, because
// handing it back is not free on every queue.
func (s *slot) assign(r *run) bool {
	p := s.pool
	p.mu.Lock()
	defer p.mu.Unlock()
	s.phase, r.cfg = busy, p.cfg
	if s.recalled {
		p.poke()
	}
	for s.promote(); !s.ready(); s.promote() {
		if !s.staffed() || s.fault.serious() || p.paused || p.stopped || p.closing || p.gen == nil || r.lost {
			return false
		}
		p.poke()
		p.mu.Unlock()
		select {
		case <-s.wake:
		case <-time.After(r.keepAlive(time.Now())):
		}
		p.mu.Lock()
		r.began = time.Now()
	}
	w := s.worker
	if !w.wants() || r.lost {
		return false
	}
	r.worker, r.timeout, s.running = w, r.cfg.Timeout, r
	w.jobs++
	p.counts.started++
	if w.gen.mode.traits().resident {
		w.anticipate(r.began)
	}
	return true
}

// unassign takes back a job that never reached its worker, and lets that worker go unless it has only paused.
func (s *slot) unassign(r *run) {
	w := r.worker
	s.pool.update(func() {
		s.running = nil
		w.jobs--
		switch {
		case r.fault != nil:
			s.fail(w, r.fault)
		case r.death != nil && r.fatal != "":
			s.pool.counts.Restarts[r.fatal]++
		case w.dead():
			w.noteExit()
		case !w.wants():
			return
		}
		w.dismiss()
	})
	r.attempt = attempt{}
}

// finish counts a run and frees its worker. It reports whether the slot may go straight on to another job.
func (s *slot) finish(r *run) (onward bool) {
	p, w, now := s.pool, r.worker, time.Now()
	const weighEvery = 10 * time.Millisecond // a look costs more than a quick job does
	if r.cfg.MaxMemory > 0 && now.Sub(w.weighed) >= weighEvery && r.process != nil {
		w.rss.Store(r.process.RSS())
		w.weighed = now
	}

	p.mu.Lock()
	defer p.mu.Unlock()
	s.running = nil
	p.record(r, now)
	if r.rest > 0 {
		s.restEnd = now.Add(r.rest)
		p.poke()
	}
	if s.fault.failures > 0 {
		s.recover()
	}
	switch {
	case !w.dead():
		w.assess(now)
	case r.fatal != "":
		p.counts.Restarts[r.fatal]++
		w.dismiss()
		p.poke()
	default:
		w.noteExit()
		p.poke()
	}
	s.promote()
	if onward = s.mayReserve() && !r.probe && !p.gate.Narrow(p.cfg) && s.source.equal(s.worker.source); onward {
		s.phase = reserving
	}
	return onward
}

func (p *pool) record(r *run, now time.Time) {
	action := r.outcome.Action
	if !r.lost {
		p.counts.add(action)
	}
	if r.fatal == "timeout" || r.death != nil && r.death.TimedOut {
		p.counts.Timeouts++
	}
	p.counts.RunTime.add(now.Sub(r.began))
	if r.job.Waited > 0 {
		p.counts.Wait.add(r.job.Waited)
	}
	p.load.Finished++
	p.load.Worked += now.Sub(r.began) + r.rest
	if p.cfg.Breaker.Failures == 0 || action == queue.Defer || action == queue.Return || r.lost {
		return
	}
	was := p.gate.Tripped()
	p.gate.Finished(now, action != queue.Delete, r.probe, p.cfg.Breaker)
	if p.gate.Tripped() == was {
		return
	}
	p.interrupt()
	if was {
		p.note(slog.LevelInfo, "the breaker's probe succeeded; the pool resumes")
	} else {
		p.note(slog.LevelWarn, "the breaker has paused the pool", "failures", p.cfg.Breaker.Failures,
			"probe_in", p.cfg.Breaker.Cooldown)
	}
}

// handBack gives back a job that no worker has seen.
func (r *run) handBack() {
	p := r.slot.pool
	r.verdict = policy.Verdict{Action: queue.Defer}
	switch {
	case r.death != nil: // it has run after all, and no worker is left to say so
		r.verdict = policy.Verdict{Action: queue.Retry, Reason: r.death.Reason}
	case p.stopping() || modes[r.cfg.Mode].traits().shared:
		r.verdict.Action = queue.Return
	}
	r.settle()
}

// stopping takes the lock itself.
func (p *pool) stopping() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.stopped || p.closing
}
