package beanstalkd

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/beanrow/beanrow/queue"
)

// reserveWait is the shortest wait that the protocol offers. A reserve cannot be withdrawn, so it is also how late a
// Consumer may be to notice that its context has ended.
const reserveWait = time.Second

var (
	errNoJob   = fmt.Errorf("%w: no job is reserved", queue.ErrLeaseLost)
	errHolding = errors.New("a consumer must settle its job before it reserves another")
)

// Consumer is one connection. Beyond queue.Consumer, it offers the steps of a Reserve one by one, for a caller that
// shares its attention among servers: Rank, Take and Wait.
type Consumer struct {
	q       *Queue
	order   order
	illegal error // what is wrong with the list of tubes

	conn *conn // nil while held has it
	held *hold
}

// Consume implements queue.Broker.
func (q *Queue) Consume(tubes []string) queue.Consumer {
	return q.NewConsumer(tubes)
}

// NewConsumer is Consume with the concrete type.
func (q *Queue) NewConsumer(tubes []string) *Consumer {
	c := &Consumer{q: q, order: q.newOrder(slices.Clone(tubes)), illegal: queue.CheckPatterns(tubes)}
	if len(tubes) == 0 {
		c.illegal = errors.New("a consumer needs at least one tube name")
	}
	return c
}

// Reserve implements queue.Consumer.
func (c *Consumer) Reserve(ctx context.Context) (queue.Job, error) {
	var job queue.Job
	var ok bool
	var err error
	// With one tube there is no order to keep.
	if !c.order.single() {
		job, ok, err = c.obtain(ctx, c.order.next)
	}
	for !ok && err == nil {
		job, ok, err = c.Wait(ctx)
	}
	return job, err
}

// Rank returns the index of the first entry in the list of tubes that has a job ready, or the length of the list.
// It reserves nothing.
func (c *Consumer) Rank(ctx context.Context) (rank int, err error) {
	_, _, err = c.obtain(ctx, func(conn *conn) (_ reply, err error) {
		rank, err = c.order.firstReady(conn, len(c.order.entries))
		return reply{}, err
	})
	return rank, err
}

// Take reserves a job that is ready now in one entry of the list of tubes.
func (c *Consumer) Take(ctx context.Context, entry int) (job queue.Job, ok bool, err error) {
	return c.obtain(ctx, func(conn *conn) (reply, error) { return c.order.take(conn, entry) })
}

// Wait reserves the first job that any of the tubes has within about a second.
func (c *Consumer) Wait(ctx context.Context) (job queue.Job, ok bool, err error) {
	return c.obtain(ctx, func(conn *conn) (reply, error) { return c.order.wait(ctx, conn) })
}

// obtain connects if need be, and holds the job that reserve gets.
func (c *Consumer) obtain(ctx context.Context, reserve func(*conn) (reply, error)) (queue.Job, bool, error) {
	switch {
	case c.illegal != nil:
		return queue.Job{}, false, c.illegal
	case !c.letGo():
		return queue.Job{}, false, errHolding
	}
	for ctx.Err() == nil {
		old := c.conn != nil && c.conn.err == nil
		var job reply
		err := c.connect(ctx)
		if err == nil {
			job, err = reserve(c.conn)
		}
		switch {
		case err == nil:
			held, ok := c.hold(job)
			return held, ok, nil
		case old && c.conn.err != nil && !errors.Is(err, errSilent):
			// It may have broken long ago, which says nothing of the server as it is now.
		case ctx.Err() == nil:
			return queue.Job{}, false, c.q.explain(err)
		}
	}
	return queue.Job{}, false, ctx.Err()
}

func (c *Consumer) connect(ctx context.Context) error {
	if c.conn == nil || c.conn.err != nil {
		conn, err := c.q.dial(ctx)
		if err != nil {
			return err
		}
		c.conn = conn
	}
	if c.conn.cleared {
		return nil
	}
	return c.q.holds.secure(c.conn)
}

func (c *Consumer) hold(job reply) (queue.Job, bool) {
	if job.id == 0 {
		return queue.Job{}, false
	}
	h := &hold{
		q: c.q, id: job.id, body: job.body, entries: c.order.entries, since: time.Now(),
		conn: c.conn, instance: c.conn.instance,
	}
	c.conn = nil
	if !c.q.holds.claim(h) {
		return queue.Job{}, false
	}
	c.held = h
	return queue.Job{ID: strconv.FormatUint(job.id, 10), Body: job.body}, true
}

// letGo takes the connection back from a hold that has ended, and reports whether nothing is held.
func (c *Consumer) letGo() bool {
	if h := c.held; h != nil {
		h.mu.Lock()
		defer h.mu.Unlock()
		if h.ended != nil {
			c.conn, c.held = h.conn, nil
		}
	}
	return c.held == nil
}

// Info implements queue.Consumer.
func (c *Consumer) Info() (queue.Info, error) {
	if c.held == nil {
		return queue.Info{}, errNoJob
	}
	info, err := c.held.info()
	return info, c.q.explain(err)
}

// Touch implements queue.Consumer.
func (c *Consumer) Touch() (time.Duration, error) {
	if c.held == nil {
		return 0, errNoJob
	}
	again, err := c.held.touch()
	return again, c.q.explain(err)
}

// Settle implements queue.Consumer.
func (c *Consumer) Settle(outcome queue.Outcome) error {
	if c.held == nil {
		return errNoJob
	}
	return c.q.explain(c.held.settle(outcome))
}

// Advance implements queue.Consumer.
func (c *Consumer) Advance() (queue.Job, bool, error) {
	if c.held == nil {
		return queue.Job{}, false, errNoJob
	}
	next, deleted, err := c.deleteAndReserve(c.held)
	switch {
	case deleted:
		c.letGo()
		job, ok := c.hold(next)
		return job, ok, nil
	case errors.Is(err, errSilent):
		return queue.Job{}, false, c.q.explain(err)
	}
	return queue.Job{}, false, c.Settle(queue.Outcome{Action: queue.Delete})
}

// deleteAndReserve is the fast path, which leaves whatever goes wrong to Settle.
func (c *Consumer) deleteAndReserve(h *hold) (next reply, deleted bool, err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	conn := h.conn
	if h.ended != nil || conn.err != nil || !conn.cleared {
		return reply{}, false, nil
	}
	conn.send("delete", h.id)
	conn.rider = rider{pending: true}
	next, err = c.order.next(conn)
	if err == nil && conn.rider.pending {
		err = conn.flush()
	}
	if conn.rider.deleted {
		h.end(errSettled)
		c.q.ledger.forget(h.id)
		conn.spare = h.body
		return next, true, nil
	}
	h.settling = conn.err != nil
	if next.id != 0 {
		c.q.giveBack(conn, next)
	}
	return reply{}, false, err
}

// Close implements queue.Consumer.
func (c *Consumer) Close() error {
	if h := c.held; h != nil {
		h.mu.Lock()
		h.end(errNoJob)
		h.mu.Unlock()
		c.letGo()
	}
	if c.conn != nil {
		c.conn.close()
	}
	return nil
}
