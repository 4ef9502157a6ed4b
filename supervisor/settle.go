package supervisor

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/beanrow/beanrow/queue"
	"github.com/beanrow/beanrow/runner"
	"github.com/beanrow/beanrow/supervisor/policy"
)

// settle tells the queue the verdict, once.
func (r *run) settle() {
	if r.settled {
		return
	}
	var info queue.Info
	failed := r.verdict.Action == queue.Retry || r.verdict.Action == queue.Bury
	if failed {
		info, _ = r.describe()
	}
	r.outcome = policy.Decide(r.verdict, info.Attempt, r.cfg.Retry, rand.Float64())
	if failed && r.process != nil {
		r.process.SyncOutput()
		r.outcome.Failure.Stderr = r.output.text()
	}
	told := r.verdict.ForQueue(r.outcome)
	done := r.slot.consumer != nil && r.persist(func() error { return r.slot.consumer.Settle(told) })
	r.settled = true
	if done {
		r.report(info)
	}
}

// stopPatience is how long a pool that is stopping waits for its queue to come back and take a verdict.
const stopPatience = 10 * time.Second

// persist calls the queue about the held job until it works or the job is lost. Giving up would run the job again.
func (r *run) persist(call func() error) bool {
	p := r.slot.pool
	began := time.Now()
	for failures := 1; r.slot.consumer != nil; failures++ {
		err := call()
		if err == nil {
			return true
		}
		if r.lose(err) {
			return false
		}
		p.noteQueueError(err)
		if p.supervisor.forced.Err() != nil || time.Since(began) > stopPatience && p.stopping() {
			r.lose(fmt.Errorf("%w: gave up on the queue: %w", queue.ErrLeaseLost, err))
			r.slot.disconnect()
			return false
		}
		time.Sleep(policy.Reconnect(failures))
	}
	return false
}

// lose reports whether an error means that the job is no longer ours, and counts that once.
func (r *run) lose(err error) bool {
	if !errors.Is(err, queue.ErrLeaseLost) {
		return false
	}
	if !r.lost {
		r.lost = true
		r.slot.pool.update(func() { r.slot.pool.counts.LostLeases++ })
		r.warn("lost the lease on a job; it may run again", "reason", err.Error())
	}
	return true
}

// report logs what became of a job that did not succeed.
func (r *run) report(info queue.Info) {
	log := r.slot.pool.log
	failure := func(next string) []any {
		attempt := strings.TrimSuffix(fmt.Sprintf("%d/%d", info.Attempt, r.cfg.Retry.Attempts), "/0")
		return r.tags("tube", info.Tube, "attempt", attempt, "reason", r.outcome.Failure.Reason, "next", next)
	}
	switch r.outcome.Action {
	case queue.Delete:
	case queue.Retry:
		log.Warn("job failed", failure("retry in "+r.outcome.Delay.Round(time.Millisecond).String())...)
		r.announce(r.failure(info, Retried))
	case queue.Bury:
		message, next, fate := "job buried", "beanrow kick "+info.Tube, Buried
		if r.verdict.Filed != "" {
			message, next, fate = "job moved to failed_jobs", r.verdict.Filed, FailedJobs
		}
		log.Error(message, failure(next)...)
		r.announce(r.failure(info, fate))
		r.callHook(info)
	case queue.Defer:
		log.Debug("job deferred", r.tags("delay", r.outcome.Delay)...)
	case queue.Return:
		log.Info("job handed back unspent, because the pool takes no jobs now", r.tags()...)
	}
}

// maxHooks is how many on_failure commands a pool runs at once. Beyond it slots wait, so that none is skipped.
const maxHooks = 8

// callHook starts on_failure. The job is already buried, so nothing that the command does can lose it.
func (r *run) callHook(info queue.Info) {
	p, hook := r.slot.pool, r.cfg.OnFailure
	if len(hook.Command) == 0 {
		return
	}
	spec := r.worker.gen.spec(hook.Command, r.slot.index, poolVariables(r.cfg, r.slot.index))
	spec.Env = append(r.environment(spec.Env, info), "BEANROW_REASON="+r.outcome.Failure.Reason)
	spec.Talk, spec.Input = runner.Feed, bytes.Clone(r.job.Body)
	call := errand{spec: spec, timeout: hook.Timeout, pool: r.cfg, slot: r.slot.index, job: r.job.ID}
	tags := r.tags()

	p.hookRoom <- struct{}{}
	p.update(func() { p.hooks++ })
	p.supervisor.loops.Go(func() {
		if err := p.supervisor.runErrand(p.supervisor.forced, call); err != nil {
			p.log.Error("on_failure failed", append(tags, "reason", headline(err))...)
		}
		<-p.hookRoom
		p.update(func() { p.hooks-- })
	})
}
