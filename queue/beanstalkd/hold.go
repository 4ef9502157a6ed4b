package beanstalkd

import (
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/beanstalkd/go-beanstalk"

	"github.com/beanrow/beanrow/queue"
)

const (
	// maxTouchGap is short because a touch is also how a consumer learns of a restart or a dropped link.
	maxTouchGap = time.Second
	// minRetryDelay makes the server write the release, and with it the count of reserves, to its binlog.
	minRetryDelay = time.Second
)

var errSettled = fmt.Errorf("%w: it is settled", queue.ErrLeaseLost)

// hold is a reserved job, with the connection that it is reserved on. Besides its own Consumer, others use it to take
// the job back.
type hold struct {
	q       *Queue
	id      uint64
	body    []byte
	entries []string // its tube matches one of them
	since   time.Time

	mu       sync.Mutex
	conn     *conn
	instance string // the run of the server in which id is known to mean this job
	ended    error  // why the job is no longer held

	stats   jobStats // fetched only when needed, and then attempt is not 0
	statsAt time.Time
	attempt int

	stranded bool // a connection dropped, and the server may think that it still holds the job
	settling bool // the command that ends the hold was sent, and its reply was lost
	copied   bool // Return has put the copy
}

// do runs commands on a connection that holds the job. They give beanstalk.ErrNotFound if it does not.
func (h *hold) do(commands func(*conn) error) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	err := h.try(commands)
	if errors.Is(err, errTaken) {
		// If it was a Consumer of this Queue, that is about to hand the job over.
		h.mu.Unlock()
		time.Sleep(handover)
		h.mu.Lock()
		err = h.try(commands)
	}
	if errors.Is(err, queue.ErrLeaseLost) {
		h.end(err)
	}
	return err
}

func (h *hold) try(commands func(*conn) error) error {
	if h.ended != nil {
		return h.ended
	}
	if h.conn.err == nil {
		// After a long silence the caller hears of it first, so that no call takes twice the patience.
		if err := commands(h.conn); err == nil || errors.Is(err, errSilent) {
			return err
		}
	}
	if err := h.takeBack(); err != nil {
		return err
	}
	return commands(h.conn)
}

func (h *hold) end(why error) {
	if h.ended == nil {
		h.ended = why
		h.q.holds.remove(h)
	}
}

func (h *hold) sighting() sighting {
	stats := h.stats
	stats.age += time.Since(h.statsAt)
	return sighting{h.instance, stats, h.body}
}

func (h *hold) describe(c *conn) (err error) {
	if h.attempt != 0 {
		return nil
	}
	if h.stats, err = c.statsOf(h.id); err != nil {
		return err
	}
	h.statsAt = time.Now()
	h.attempt = max(1, h.q.ledger.attempts(h.sighting()))
	return nil
}

func (h *hold) info() (queue.Info, error) {
	h.mu.Lock()
	known := h.attempt != 0
	h.mu.Unlock()
	if !known {
		if err := h.do(h.describe); err != nil {
			return queue.Info{}, err
		}
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	info := queue.Info{Tube: h.stats.tube, Attempt: h.attempt, Priority: h.stats.priority, Age: h.sighting().age}
	if h.stats.reserves == 1 { // the server does not say when a job that has run before became ready
		info.Waited = max(info.Age-h.stats.delay-time.Since(h.since), 1)
	}
	return info, nil
}

func (h *hold) touch() (again time.Duration, err error) {
	err = h.do(func(c *conn) error {
		// In this order the stats are those of a job that is still ours.
		if err := c.touch(h.id); err != nil {
			return err
		}
		err := h.describe(c)
		again = min(max(h.stats.ttr, time.Second)/3, maxTouchGap)
		return err
	})
	return again, err
}

func (h *hold) settle(outcome queue.Outcome) error {
	err := h.do(func(c *conn) error {
		if outcome.Action != queue.Delete {
			if err := h.describe(c); err != nil {
				return err
			}
		}
		err := h.apply(c, outcome)
		if err == nil {
			h.end(errSettled)
		}
		h.settling = c.err != nil
		return err
	})
	if errors.Is(err, errSettledUnheard) {
		return nil
	}
	return err
}

// apply writes the ledger first, because another consumer may have the job before the reply is in.
func (h *hold) apply(c *conn, outcome queue.Outcome) error {
	switch outcome.Action {
	case queue.Retry, queue.Bury:
		h.q.ledger.setAttempts(h.sighting(), h.attempt)
		if outcome.Action == queue.Bury {
			h.q.noteBurial(h.sighting(), outcome.Failure)
			return c.bury(h.id, h.stats.priority)
		}
		h.q.ledger.setFailure(h.sighting(), outcome.Failure)
		return c.release(h.id, h.stats.priority, max(outcome.Delay, minRetryDelay))
	case queue.Defer:
		h.q.ledger.setAttempts(h.sighting(), h.attempt-1)
		return c.release(h.id, h.stats.priority, outcome.Delay)
	case queue.Return:
		if err := h.putCopy(c); err != nil {
			return err
		}
		if !h.copied {
			return h.apply(c, queue.Outcome{Action: queue.Defer})
		}
	}
	err := c.delete(h.id)
	if err == nil {
		h.q.ledger.forget(h.id)
	}
	return err
}

// putCopy puts the job again with the attempts that it had before this hold, unless the server refuses it.
func (h *hold) putCopy(c *conn) error {
	if h.copied {
		return nil
	}
	if err := c.touch(h.id); err != nil {
		return err
	}
	job := h.sighting().copy()
	if h.attempt > 1 {
		job.Delay = minRetryDelay // which keeps others off it for now
	}
	ids, _ := c.put([]queue.NewJob{job})
	h.copied = len(ids) == 1
	// One reserve for each earlier run makes the server's own count right, for whoever reads it.
	for left := h.attempt - 1; h.copied && left > 0; left-- {
		if left == 1 {
			job.Delay = 0
		}
		if _, err := c.reserveJobs(ids[0]); err != nil || c.release(ids[0], job.Priority, job.Delay) != nil {
			break
		}
	}
	return c.err
}

func (s sighting) copy() queue.NewJob {
	return queue.NewJob{Tube: s.tube, Body: s.body, Priority: s.priority, TTR: s.ttr}
}

// giveBack releases a job that was reserved but will not run, at no attempt.
func (q *Queue) giveBack(c *conn, job reply) {
	stats, err := c.statsOf(job.id)
	if err == nil {
		seen := sighting{c.instance, stats, job.body}
		q.ledger.setAttempts(seen, max(0, q.ledger.attempts(seen)-1))
		err = c.release(job.id, stats.priority, 0)
	}
	if err != nil && !errors.Is(err, beanstalk.ErrNotFound) {
		c.close() // which also releases it
	}
}
