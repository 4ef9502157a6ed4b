package redis

import (
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/beanrow/beanrow/queue"
)

// request is one run of the step script.
type request struct {
	keys    []string
	args    []any
	token   uint64
	outcome *queue.Outcome // nil if it settles nothing
	choice                 // of the tube to take from, if any
	failed  time.Time      // when the first sending began that got no answer
}

// What the step script found in the tube that it was to take from.
const (
	foundEmpty = iota
	foundStocked
	foundOvertaken
	foundBroken
)

// prepareTake makes the pending request a take.
func (c *consumer) prepareTake(next choice) {
	if c.pending = c.unanswered[next.tube.name]; c.pending == nil {
		c.prepare(nil, next)
	}
	delete(c.unanswered, next.tube.name)
}

// prepare makes the pending request, which settles the held job, takes from a tube, or both.
func (c *consumer) prepare(outcome *queue.Outcome, next choice) {
	c.serial++
	r := &request{token: c.salt + c.serial, outcome: outcome, choice: next}
	first, action := next.tube, ""
	if outcome != nil {
		first, action = c.held.tube, outcome.Action.String()
	}
	r.keys = append(append(make([]string, 0, 17+len(next.earlier)), first.base+c.receipt), first.keys...)
	source := 0
	if next.tube != nil {
		if source = 2; next.tube != first {
			source, r.keys = len(r.keys)+1, append(r.keys, next.tube.keys...)
		}
		for _, t := range next.earlier {
			r.keys = append(r.keys, t.keys[0])
		}
	}
	r.args = append(make([]any, 0, 9), c.serial, action, c.q.mark(r.token), c.q.url.Lease.Seconds(), source)
	if outcome != nil {
		r.args = append(r.args, c.held.lease)
		if outcome.Action != queue.Delete {
			r.args = append(r.args, delayOf(*outcome).Seconds(), outcome.Failure.Reason, outcome.Failure.Stderr)
		}
	}
	c.pending = r
}

func delayOf(outcome queue.Outcome) time.Duration {
	if outcome.Action == queue.Retry || outcome.Action == queue.Defer {
		return max(outcome.Delay, 0)
	}
	return 0
}

// send runs the pending request. No caller's context can abandon it, because that could spend an attempt.
func (c *consumer) send() error {
	r, sent := c.pending, time.Now()
	result, err := c.q.run(context.Background(), c.q.scripts.step, r.keys, r.args...)
	if err != nil {
		if r.failed.IsZero() {
			r.failed = sent
			c.q.lookout.doubt(c, r)
		}
		if r.outcome == nil {
			// The request waits for its tube to recover, so that the consumer can serve the others meanwhile.
			c.q.lookout.fail(r.tube, err)
			c.pending, c.unanswered[r.tube.name] = nil, r
		}
		return err
	}
	if c.pending = nil; !r.failed.IsZero() {
		defer c.q.lookout.answered(c, r) // once the consumer's own token spares the lease
	}
	if r.outcome != nil && c.held != nil {
		settled := c.held.tube
		if c.hold(nil, 0); result.number(0) == 0 {
			return c.lost()
		}
		if action := r.outcome.Action; action != queue.Delete && action != queue.Bury {
			c.q.lookout.expect(settled.name, delayOf(*r.outcome))
		}
	}
	if r.tube != nil {
		c.receive(r, result)
	}
	return nil
}

func (c *consumer) receive(r *request, result reply) {
	switch result.number(1) {
	case foundEmpty:
		c.q.lookout.emptied(r.choice)
	case foundOvertaken:
		i, _ := strconv.Atoi(result.text(2))
		c.q.lookout.unchoose(r.choice)
		c.q.lookout.expect(r.earlier[i].name, 0)
	case foundBroken:
		c.q.lookout.fail(r.tube, c.q.explain(errors.New(result.text(2))))
	}
	if len(result) > 3 {
		c.hold(&hold{
			job:  queue.Job{ID: r.tube.idPrefix + result.text(4), Body: []byte(result.text(5)), Waited: result.duration(8)},
			tube: r.tube, lease: result.text(3), since: time.Now(),
			info: queue.Info{
				Tube: r.tube.name, Attempt: result.number(6), Priority: queue.DefaultPriority, Age: max(result.duration(7), 0),
			},
		}, r.token)
	}
}
