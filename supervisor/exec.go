package supervisor

import (
	"bytes"
	"path/filepath"
	"sync"

	"github.com/beanrow/beanrow/config"
	"github.com/beanrow/beanrow/runner"
	"github.com/beanrow/beanrow/supervisor/policy"
)

// execMode starts a process for each job. Its worker is only the knowledge that the command exists, so that a pool
// with a missing command reserves nothing.
type execMode struct{}

func (execMode) traits() traits                              { return traits{} }
func (execMode) boot(*worker) error                          { return nil }
func (execMode) retire(*worker, *runner.Process)             {}
func (execMode) after(runner.Exit, *config.Pool) (_, _ bool) { return true, true }

func (execMode) start(w *worker) (err error) {
	if _, err := runner.Find(w.spec); err != nil {
		return err
	}
	// Nothing writes to this. It keeps the pool's log files open between jobs.
	w.output, err = w.slot.pool.supervisor.capture(w.gen.cfg, w.slot.index)
	return err
}

func (execMode) run(r *run) {
	w := r.worker
	if dir, err := filepath.EvalSymlinks(w.gen.Directory); err == nil && dir != w.seen {
		r.untaken = true // the next worker follows the deploy
		return
	}
	info, held := r.describe()
	if !held {
		r.decide(policy.Failed("the job was lost before it ran"))
		return
	}
	var said replies
	if r.fault = r.launch(r.environment(w.spec.Env, info), said.take); r.fault != nil {
		r.untaken = true
		return
	}
	w.process.Store(r.process)
	r.settling = func() {
		r.process.SyncOutput()
		said.apply(r, false)
	}
	exit := r.awaitEnd()
	w.process.Store(nil)
	owed := said.apply(r, true)
	r.decide(r.byExit(exit, owed))
}

func (r *run) launch(env []string, replies func([]byte)) (err error) {
	w := r.worker
	if r.output, err = r.slot.pool.supervisor.capture(w.gen.cfg, r.slot.index); err != nil {
		return err
	}
	r.output.tag(r.job.ID)
	spec := w.spec
	spec.Env, spec.Talk, spec.Input, spec.Replies, spec.Output = env, runner.Feed, r.job.Body, replies, r.output
	r.process, err = runner.Start(spec)
	return err
}

// replies collects what an exec worker writes to descriptor 3.
type replies struct {
	mu   sync.Mutex
	text []byte
}

func (s *replies) take(chunk []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.text = append(s.text, chunk[:min(len(chunk), 2*runner.MaxLine-len(s.text))]...)
}

// apply decides the run by the first verdict, and reports whether the worker promised one by saying "next".
func (s *replies) apply(r *run, ended bool) (owed bool) {
	s.mu.Lock()
	text := s.text
	s.mu.Unlock()
	var stray error
	for line := range bytes.Lines(text) {
		word, _ := policy.CutWord(line)
		if len(word) == 0 || string(word) == "next" || !ended && line[len(line)-1] != '\n' {
			owed = owed || string(word) == "next"
			continue
		}
		verdict, err := policy.ParseVerdict(bytes.TrimSpace(line))
		switch {
		case err == nil:
			r.decide(verdict)
			return owed
		case string(word) == "retry" || string(word) == "defer": // whatever it meant, it was not success
			r.decide(policy.Failed("%s", err))
			return owed
		case stray == nil:
			stray = err
		}
	}
	if stray != nil && ended {
		r.warn("ignored what the worker wrote to descriptor 3", "reason", stray.Error())
	}
	return owed
}
