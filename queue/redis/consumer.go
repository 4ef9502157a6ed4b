package redis

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	mathrand "math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/beanrow/beanrow/queue"
)

// maxTouchGap keeps touches frequent under a long lease, so that an outage is noticed and a lost lease is reported.
const maxTouchGap = 5 * time.Second

var errNothingHeld = fmt.Errorf("%w: the consumer holds none", queue.ErrLeaseLost)

type consumer struct {
	q       *Queue
	entries []string
	lane    *lane // nil until the first Reserve
	receipt string
	serial  uint64 // of the last request
	salt    uint64 // makes a token of a serial number

	held    *hold
	token   atomic.Uint64 // of the held job's lease, or 0; the lookout reads it
	pending *request      // sent without an answer, so it may have run; it is sent again before any other

	unanswered map[string]*request // takes that may have run, by tube; each is sent again before another take there
	doubted    map[uint64]bool     // tokens of the requests without an answer; guarded by the lookout's lock
}

// hold is a job that a consumer holds.
type hold struct {
	job   queue.Job
	tube  *tube
	lease string
	info  queue.Info
	since time.Time
}

// Consume implements queue.Broker.
func (q *Queue) Consume(tubes []string) queue.Consumer {
	return &consumer{
		q: q, entries: tubes, receipt: "receipt:" + rand.Text(), salt: mathrand.Uint64(),
		unanswered: map[string]*request{}, doubted: map[uint64]bool{},
	}
}

func (c *consumer) Reserve(ctx context.Context) (queue.Job, error) {
	if c.held != nil {
		return queue.Job{}, errors.New("the consumer already holds a job")
	}
	if c.lane == nil {
		if err := c.q.checkEntries(c.entries); err != nil {
			return queue.Job{}, err
		}
		c.lane = c.q.lookout.join(c)
	}
	defer c.q.lookout.relay(c.lane)
	for c.held == nil {
		if err := ctx.Err(); err != nil && c.pending == nil {
			return queue.Job{}, err
		}
		if c.pending == nil {
			next, err := c.await(ctx)
			if err != nil {
				return queue.Job{}, err
			}
			c.prepareTake(next)
		}
		if err := c.send(); err != nil {
			return queue.Job{}, err
		}
	}
	return c.held.job, nil
}

// await waits for a tube to take from. One that may already hold a job for this consumer needs no other work in it,
// and is not passed over before a sweep has had the time to find it working.
func (c *consumer) await(ctx context.Context) (choice, error) {
	for _, r := range c.unanswered {
		if c.q.lookout.healthy(r.tube) || time.Since(r.failed) < 2*retryGap {
			return r.choice, nil
		}
	}
	return c.q.lookout.await(ctx, c.lane)
}

func (c *consumer) Info() (queue.Info, error) {
	if c.held == nil {
		return queue.Info{}, errNothingHeld
	}
	info := c.held.info
	info.Age += time.Since(c.held.since)
	return info, nil
}

func (c *consumer) Touch() (time.Duration, error) {
	if c.held == nil {
		return 0, errNothingHeld
	}
	lease := c.q.url.Lease
	result, err := c.q.run(context.Background(), c.q.scripts.touch, c.held.tube.keys, c.held.lease, lease.Seconds())
	if err != nil {
		return 0, err
	}
	if result.number(0) == 0 {
		return 0, c.lost()
	}
	return min(lease/3, maxTouchGap), nil
}

func (c *consumer) lost() error {
	return fmt.Errorf("%s: %w", c.q.url, queue.ErrLeaseLost)
}

func (c *consumer) Settle(outcome queue.Outcome) error {
	if c.held == nil {
		return errNothingHeld
	}
	if c.pending == nil {
		c.prepare(&outcome, choice{})
	}
	if err := c.send(); err != nil {
		return err
	}
	// An Advance that failed may have taken a job, which nobody wants now. If this fails too, the next Reserve or Close
	// sends it again.
	if c.held != nil {
		c.prepare(&queue.Outcome{Action: queue.Return}, choice{})
		_ = c.send()
		c.hold(nil, 0)
	}
	return nil
}

func (c *consumer) Advance() (queue.Job, bool, error) {
	if c.held == nil {
		return queue.Job{}, false, errNothingHeld
	}
	if c.pending == nil {
		next := c.q.lookout.choose(c.lane, c.held.tube)
		if next.tube != nil && (!c.q.together(next.tube, c.held.tube) || c.unanswered[next.tube.name] != nil) {
			c.q.lookout.unchoose(next)
			next = choice{}
		}
		c.prepare(&queue.Outcome{Action: queue.Delete}, next)
	}
	if err := c.send(); err != nil {
		return queue.Job{}, false, err
	}
	for c.held == nil {
		next := c.q.lookout.choose(c.lane, nil)
		if next.tube == nil {
			return queue.Job{}, false, nil
		}
		if c.prepareTake(next); c.send() != nil {
			return queue.Job{}, false, nil // the delete stands, and the next Reserve meets the error
		}
	}
	return c.held.job, true, nil
}

func (c *consumer) Close() error {
	err := c.letGo()
	for _, r := range c.unanswered {
		if err == nil || errors.Is(err, queue.ErrLeaseLost) {
			c.prepareTake(r.choice)
			err = c.letGo()
		}
	}
	clear(c.unanswered)
	c.hold(nil, 0)
	if c.lane != nil {
		c.q.lookout.leave(c)
	}
	if c.lane, c.pending = nil, nil; errors.Is(err, queue.ErrLeaseLost) {
		return nil
	}
	return err
}

// letGo finishes the pending request, and returns the job that is then held.
func (c *consumer) letGo() (err error) {
	if c.pending != nil {
		err = c.send()
	}
	if c.held != nil && err == nil {
		err = c.Settle(queue.Outcome{Action: queue.Return})
	}
	return err
}

func (c *consumer) hold(h *hold, token uint64) {
	c.held = h
	c.token.Store(token)
}

// together reports whether one script can reach both tubes.
func (q *Queue) together(a, b *tube) bool {
	return !q.url.Cluster || a.tag == b.tag
}
