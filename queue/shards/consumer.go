package shards

import (
	"context"
	"errors"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/beanrow/beanrow/queue"
	"github.com/beanrow/beanrow/queue/beanstalkd"
)

// The pause between two polls is a tenth of the time that the Consumer has been idle, within these bounds.
const (
	minPause = time.Millisecond
	maxPause = 25 * time.Millisecond
)

// consumer has a connection to each shard, and reserves on one at a time.
type consumer struct {
	shards  []*shard
	parts   []*beanstalkd.Consumer // beside each shard
	entries int
	lobby   *lobby
	current int // the shard of the latest job
}

// Consume implements queue.Broker.
func (q *Queue) Consume(tubes []string) queue.Consumer {
	shared, _ := q.lobbies.LoadOrStore(strings.Join(tubes, " "), &lobby{posted: make([]bool, len(q.shards))})
	c := &consumer{shards: q.shards, entries: len(tubes), lobby: shared.(*lobby), current: rand.IntN(len(q.shards))}
	for _, s := range q.shards {
		c.parts = append(c.parts, s.server.NewConsumer(tubes))
	}
	return c
}

// Reserve fails only when all the shards are down. Stats reports a single one.
func (c *consumer) Reserve(ctx context.Context) (queue.Job, error) {
	job, ok, err := c.poll(ctx)
	if ok || err != nil {
		return job, err
	}
	c.lobby.enter()
	defer c.lobby.leave()
	for began := time.Now(); !ok && err == nil; {
		switch duty := c.lobby.awaitDuty(ctx, c.shards); duty {
		case noDuty:
			return queue.Job{}, ctx.Err()
		case pollAll:
			if job, ok, err = c.poll(ctx); !ok && err == nil {
				time.Sleep(min(max(time.Since(began)/10, minPause), maxPause))
			}
			c.lobby.finish(duty)
		default:
			job, ok, err = c.wait(ctx, duty)
			c.lobby.finish(duty)
		}
	}
	return job, err
}

// wait looks before it waits, since the shard may have gone unwatched for a while and have jobs in several tubes.
func (c *consumer) wait(ctx context.Context, i int) (queue.Job, bool, error) {
	if c.entries > 1 {
		if job, ok, err := c.poll(ctx); ok || err != nil {
			return job, ok, err
		}
	}
	return c.obtain(i, func() (queue.Job, bool, error) { return c.parts[i].Wait(ctx) })
}

// poll reserves a job that is ready now, from the first entry that has one on any shard. The shards take turns.
func (c *consumer) poll(ctx context.Context) (queue.Job, bool, error) {
	ranks, err := c.rank(ctx)
	if err != nil {
		return queue.Job{}, false, err
	}
	for entry := range max(1, c.entries) {
		for turn := range c.shards {
			i := (c.current + 1 + turn) % len(c.shards)
			if ranks[i] > entry {
				continue
			}
			job, ok, err := c.obtain(i, func() (queue.Job, bool, error) { return c.parts[i].Take(ctx, entry) })
			if ok || err != nil {
				return job, ok, err
			}
		}
	}
	return queue.Job{}, false, c.allDown()
}

// rank returns for each shard the first entry that may have a job.
func (c *consumer) rank(ctx context.Context) ([]int, error) {
	ranks := make([]int, len(c.shards))
	for i := 0; i < len(ranks) && c.entries > 1; i++ {
		_, _, err := c.obtain(i, func() (_ queue.Job, _ bool, err error) {
			ranks[i], err = c.parts[i].Rank(ctx)
			return queue.Job{}, false, err
		})
		if err != nil {
			return nil, err
		}
	}
	return ranks, nil
}

// obtain takes a step on one shard. A shard that is down has no job, and that is no error.
func (c *consumer) obtain(i int, step func() (queue.Job, bool, error)) (queue.Job, bool, error) {
	s := c.shards[i]
	if s.down() != nil {
		return queue.Job{}, false, nil
	}
	job, ok, err := step()
	if errors.Is(err, beanstalkd.ErrUnreachable) {
		s.observe(err)
		return queue.Job{}, false, nil
	}
	if ok {
		c.current = i
		job.ID += s.suffix
	}
	return job, ok, err
}

func (c *consumer) allDown() error {
	errs := make([]error, len(c.shards))
	for i, s := range c.shards {
		if errs[i] = s.down(); errs[i] == nil {
			return nil
		}
	}
	return join(errs)
}

func (c *consumer) Info() (queue.Info, error) {
	return c.parts[c.current].Info()
}

func (c *consumer) Touch() (time.Duration, error) {
	return c.parts[c.current].Touch()
}

func (c *consumer) Settle(outcome queue.Outcome) error {
	return c.parts[c.current].Settle(outcome)
}

// Advance needs two writes, because the next job comes from the next shard.
func (c *consumer) Advance() (queue.Job, bool, error) {
	if err := c.Settle(queue.Outcome{Action: queue.Delete}); err != nil {
		return queue.Job{}, false, err
	}
	job, ok, _ := c.poll(context.Background()) // the Reserve that follows meets the same error
	return job, ok, nil
}

func (c *consumer) Close() error {
	var errs []error
	for _, part := range c.parts {
		errs = append(errs, part.Close())
	}
	return errors.Join(errs...)
}
