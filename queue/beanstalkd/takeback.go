package beanstalkd

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/beanstalkd/go-beanstalk"

	"github.com/beanrow/beanrow/queue"
)

// handover is ample time for a Consumer to read the reply to its reserve.
const handover = 250 * time.Millisecond

var (
	errGone           = fmt.Errorf("%w: it was deleted, or the server restarted without it", queue.ErrLeaseLost)
	errTaken          = fmt.Errorf("%w: another consumer has reserved it", queue.ErrLeaseLost)
	errMoved          = fmt.Errorf("%w: another consumer has run it", queue.ErrLeaseLost)
	errSettledUnheard = fmt.Errorf("%w: it was settled as the connection dropped", queue.ErrLeaseLost)
	errLingering      = errors.New("the server has not yet noticed that the job's connection dropped")
)

// jobKey names one job for certain, since a server reuses no id while it runs.
type jobKey struct {
	instance string
	id       uint64
}

// holds are the jobs that the Consumers of one Queue hold.
type holds struct {
	mu    sync.Mutex
	byJob map[jobKey]*hold
}

// add registers a hold, unless its job has one already, which it then returns.
func (s *holds) add(h *hold) (earlier *hold) {
	s.mu.Lock()
	defer s.mu.Unlock()
	key := jobKey{h.instance, h.id}
	if earlier = s.byJob[key]; earlier == nil {
		s.byJob[key] = h
	}
	return earlier
}

func (s *holds) remove(h *hold) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if key := (jobKey{h.instance, h.id}); s.byJob[key] == h {
		delete(s.byJob, key)
	}
}

// move files a hold under a new run of the server.
func (s *holds) move(h *hold, instance string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if key := (jobKey{h.instance, h.id}); s.byJob[key] == h {
		delete(s.byJob, key)
	}
	h.instance = instance
	s.byJob[jobKey{instance, h.id}] = h
}

func (s *holds) filter(keep func(jobKey) bool) (found []*hold) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for key, h := range s.byJob {
		if keep(key) {
			found = append(found, h)
		}
	}
	return found
}

// secure clears a new connection to reserve. A restart makes ready each job that was held, so those that are still
// running here are taken back first.
func (s *holds) secure(c *conn) error {
	for _, h := range s.filter(func(key jobKey) bool { return key.instance != c.instance }) {
		if _, err := h.touch(); err != nil && !errors.Is(err, queue.ErrLeaseLost) {
			return fmt.Errorf("taking back job %d: %w", h.id, err)
		}
	}
	c.cleared = true
	return nil
}

// claim registers a new hold. If the job is running here already, because its lease ran out or its connection dropped,
// claim hands the reservation and its connection to that run and returns false.
func (s *holds) claim(h *hold) bool {
	for {
		earlier := s.add(h)
		if earlier == nil {
			return true
		}
		earlier.mu.Lock()
		running := earlier.ended == nil && earlier.instance == h.instance
		if running {
			_ = earlier.adopt(h.conn) // after a failure its next command takes the job back
		}
		earlier.mu.Unlock()
		if running {
			return false
		}
	}
}

// takeBack reserves the job again, once it is certain that the id still means this job.
func (h *hold) takeBack() error {
	if h.conn.err != nil {
		h.stranded = h.stranded || !errors.Is(h.conn.err, net.ErrClosed)
		c, err := h.q.dial(context.Background())
		if err != nil {
			return err
		}
		h.conn = c
	}
	err := h.reserveAgain(h.conn)
	switch {
	case errors.Is(err, beanstalk.ErrNotFound):
		err = errGone
	case err != nil && !errors.Is(err, queue.ErrLeaseLost):
		h.conn.close() // no command may use the id on a connection that has not got the job
	}
	if h.settling && h.conn.instance == h.instance && (errors.Is(err, errGone) || errors.Is(err, errMoved)) {
		return errSettledUnheard
	}
	if errors.Is(err, errTaken) {
		h.conn.close() // the hold goes on until the handover is ruled out
	}
	return err
}

func (h *hold) reserveAgain(c *conn) error {
	stats, err := c.statsOf(h.id)
	if err != nil {
		return err
	}
	restarted := c.instance != h.instance
	if restarted {
		if err := h.recognize(c, stats); err != nil {
			return err
		}
	}
	noNewReserve := h.attempt == 0 || stats.reserves == h.stats.reserves // as far as is known
	switch {
	case stats.state == queue.Reserved && !restarted && h.stranded && noNewReserve:
		return errLingering
	case stats.state == queue.Reserved:
		return errTaken
	case stats.state != queue.Ready:
		return errMoved
	}
	replies, err := c.reserveJobs(h.id)
	switch {
	case errors.Is(err, errOldServer):
		return fmt.Errorf("%w: %w", queue.ErrLeaseLost, err)
	case err != nil:
		return err
	case replies[0].word != replyReserved:
		return errTaken
	}
	return h.adopt(c)
}

// recognize checks that a job on a restarted server is the held one, and not a new one with its id.
func (h *hold) recognize(c *conn, stats jobStats) error {
	inTube := slices.ContainsFunc(h.entries, func(entry string) bool { return queue.Match(entry, stats.tube) })
	const slack = 2 * time.Second // ages are cut to whole seconds, and the reply took some time
	if !inTube || h.attempt != 0 && stats.tube != h.stats.tube || stats.age+slack < time.Since(h.since) {
		return errGone
	}
	body, err := c.peek(h.id)
	if err != nil {
		return err
	}
	if !bytes.Equal(body, h.body) {
		return errGone
	}
	return c.checkOlderThanServer(h.id)
}

// checkOlderThanServer tells a job that came from the binlog from an equal one that was put since. Age and uptime are
// whole seconds. Where they are too close to call, the older of the two is the first to tick.
func (c *conn) checkOlderThanServer(id uint64) error {
	for start := time.Now(); time.Since(start) < 1100*time.Millisecond; time.Sleep(2 * time.Millisecond) {
		job, err := c.statsOf(id)
		if err != nil {
			return err
		}
		server, err := c.serverStats()
		if err != nil || server.puts == 0 || job.age > server.uptime {
			return err
		}
		if job.age+time.Second < server.uptime {
			break
		}
	}
	return errGone
}

// adopt continues the hold on a connection that has just reserved the job again. That reserve is no attempt.
func (h *hold) adopt(c *conn) error {
	if h.conn != c {
		h.conn.close()
		h.conn = c
	}
	restarted := c.instance != h.instance
	h.q.holds.move(h, c.instance)
	stats, err := c.statsOf(h.id)
	if err != nil {
		return err
	}
	h.stats, h.statsAt, h.stranded, h.settling = stats, time.Now(), false, false
	if h.attempt == 0 {
		h.attempt = h.q.ledger.attempts(h.sighting())
		// The binlog does not record a reserve, so after a restart the new one stands in for the first.
		if !restarted {
			h.attempt = max(1, h.attempt-1)
		}
	}
	h.q.ledger.setAttempts(h.sighting(), h.attempt)
	h.q.logger.Info("took a running job back", "queue", h.q.address, "job", h.id, "restarted", restarted)
	return nil
}
