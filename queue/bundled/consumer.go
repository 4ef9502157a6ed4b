package bundled

import (
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/beanrow/beanrow/queue"
	"github.com/beanrow/beanrow/queue/core"
)

// consumer is a worker slot in this process. Its hold on a job never expires, since it cannot outlive the queue.
type consumer struct {
	q       *Queue
	client  *core.Client // nil if the consumer is closed or its tubes are illegal
	err     error        // says which
	granted signal
	held    *core.Job
}

// Consume implements queue.Broker.
func (q *Queue) Consume(tubes []string) queue.Consumer {
	c := &consumer{q: q, granted: make(signal, 1), err: queue.CheckPatterns(tubes)}
	if c.err == nil {
		q.mu.Lock()
		defer q.mu.Unlock()
		c.client = q.core.Consume(tubes, c.granted.send)
	}
	return c
}

func (c *consumer) Reserve(ctx context.Context) (queue.Job, error) {
	q := c.q
	if c.held != nil {
		return queue.Job{}, errors.New("the consumer holds a job already")
	}
	for c.held == nil {
		if c.err != nil {
			return queue.Job{}, c.err
		}
		if err := ctx.Err(); err != nil {
			return queue.Job{}, err
		}
		now, err := q.begin()
		if err != nil {
			return queue.Job{}, err
		}
		if c.held = q.core.Reserve(c.client, now); c.held == nil {
			now = c.wait(ctx, now)
		}
		end := q.end(now)
		if c.held == nil {
			continue
		}
		if err := q.write(end); err != nil {
			c.held = nil // and the stopped queue hands it to nobody else
			return queue.Job{}, err
		}
	}
	return c.job(), nil
}

// wait lets go of the lock until there is a job or a reason to give up.
func (c *consumer) wait(ctx context.Context, now core.Time) core.Time {
	q := c.q
	q.core.Wait(c.client)
	q.end(now)
	select {
	case <-c.granted:
	case <-ctx.Done():
	case <-q.done:
	}
	q.mu.Lock()
	c.held = q.core.StopWaiting(c.client)
	return q.clock.now()
}

func (c *consumer) job() queue.Job {
	return queue.Job{ID: strconv.FormatUint(c.held.ID, 10), Body: c.held.Body, Waited: max(c.client.Waited(), 1)}
}

// Info needs no lock, because only its holder changes a held job.
func (c *consumer) Info() (queue.Info, error) {
	j := c.held
	if j == nil {
		return queue.Info{}, queue.ErrLeaseLost
	}
	age := j.Created.Until(c.q.clock.now())
	return queue.Info{Tube: j.Tube.Name, Attempt: int(j.Attempts), Priority: j.Priority, Age: age}, nil
}

func (c *consumer) Touch() (time.Duration, error) {
	if c.held == nil {
		return 0, queue.ErrLeaseLost
	}
	return time.Hour, nil
}

func (c *consumer) Settle(o queue.Outcome) error {
	q, j := c.q, c.held
	now, err := c.begin()
	if err != nil {
		return err
	}
	if (o.Action == queue.Retry || o.Action == queue.Bury) && o.Failure != (queue.Failure{}) {
		q.core.Fail(j, o.Failure)
	}
	switch o.Action {
	case queue.Delete:
		q.core.Delete(j)
	case queue.Retry, queue.Defer:
		q.core.Release(j, j.Priority, bounded(o.Delay), o.Action == queue.Defer, now)
	case queue.Return:
		q.core.Release(j, j.Priority, 0, true, now)
	case queue.Bury:
		q.core.Bury(j, j.Priority, now)
	}
	c.held = nil
	return q.write(q.end(now))
}

func (c *consumer) Advance() (queue.Job, bool, error) {
	q := c.q
	now, err := c.begin()
	if err != nil {
		return queue.Job{}, false, err
	}
	q.core.Delete(c.held)
	c.held = q.core.Reserve(c.client, now)
	if err := q.write(q.end(now)); err != nil || c.held == nil {
		c.held = nil
		return queue.Job{}, false, err
	}
	return c.job(), true, nil
}

func (c *consumer) begin() (core.Time, error) {
	if c.held == nil {
		return 0, queue.ErrLeaseLost
	}
	return c.q.begin()
}

func (c *consumer) Close() error {
	if c.client != nil {
		c.q.leave(c.client)
		c.client, c.held, c.err = nil, nil, errors.New("the consumer is closed")
	}
	return nil
}
