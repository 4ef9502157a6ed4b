package core

import (
	"errors"
	"slices"
	"time"
)

// Bounds on watch lists: of one connection, and of all together.
const (
	MaxWatched = 10_000
	MaxWatches = 2_000_000
)

// ErrTooManyWatches refuses a watch beyond MaxWatched or MaxWatches.
var ErrTooManyWatches = errors.New("too many tubes are watched")

// A client is warned during the last second of a TTR.
const safetyMargin = time.Second

// Client reserves jobs. It is either a connection, which is served by priority across the tubes that it watches and
// must mind each job's TTR, or a consumer in this process, which is served by its lineup and has no time limit.
type Client struct {
	used    *Tube
	watched []*Tube
	lineup  *lineup

	held   heap[Job]
	slot   slot // in Queue.leases
	worker bool

	wake    func()
	waiters []waiter // one for each list that it waits in
	since   uint64   // the serial of its wait, or 0
	granted *Job
	waited  time.Duration
}

// Waited returns how long the job that the client reserved last had been ready.
func (c *Client) Waited() time.Duration { return c.waited }

// waiter is a client's place among those that wait for a tube or a lineup.
type waiter struct {
	link   link[waiter]
	client *Client
	list   *list[waiter, *waiter]
}

// Connect returns a client that uses and watches the default tube. The Queue calls wake when it has reserved a job
// for the waiting client.
func (q *Queue) Connect(wake func()) *Client {
	t := q.tubes[DefaultTube]
	t.holds += 2
	t.stats.Using++
	t.watchers++
	q.watches++
	return &Client{used: t, watched: []*Tube{t}, wake: wake}
}

// Disconnect forgets a client. The jobs that it holds become ready, which is what a restart makes of them too.
func (q *Queue) Disconnect(c *Client, now Time) {
	if j := q.StopWaiting(c); j != nil { // the client never saw it, so that was no run
		j.Reserves--
		j.Attempts--
		q.journal.Changed(j)
	}
	for c.held.len() > 0 {
		q.requeue(c.held.first(), now)
	}
	if c.worker {
		q.stats.Workers--
	}
	if c.lineup != nil {
		q.leaveLineup(c.lineup)
	} else {
		c.used.stats.Using--
		q.letGo(c.used)
	}
	for _, t := range c.watched {
		q.unwatch(t)
	}
	q.dispatch(now)
}

// Used returns the tube that a connection puts into.
func (c *Client) Used() *Tube { return c.used }

// Watched returns the tubes that a connection reserves from.
func (c *Client) Watched() []*Tube { return c.watched }

// Holds reports whether the client has reserved a job, which may be nil.
func (c *Client) Holds(j *Job) bool { return j != nil && j.holder == c }

// MayDelete reports whether a job exists and no other client has reserved it.
func (c *Client) MayDelete(j *Job) bool { return j != nil && (j.holder == nil || j.holder == c) }

// DeadlineSoon returns when the first of the client's jobs enters the last second of its TTR, or Never.
func (c *Client) DeadlineSoon() Time {
	if at := c.held.soonest(); at != Never {
		return at.Add(-safetyMargin)
	}
	return Never
}

// Use changes the tube that a connection puts into.
func (q *Queue) Use(c *Client, name string) error {
	t, err := q.admitTube(name)
	if err != nil {
		return err
	}
	t.holds++
	t.stats.Using++
	c.used.stats.Using--
	q.letGo(c.used)
	c.used = t
	return nil
}

// Watch adds a tube to a connection's watch list.
func (q *Queue) Watch(c *Client, name string) error {
	if slices.Contains(c.watched, q.tubes[name]) {
		return nil
	}
	if len(c.watched) >= MaxWatched || q.watches >= MaxWatches {
		return ErrTooManyWatches
	}
	t, err := q.admitTube(name)
	if err != nil {
		return err
	}
	t.holds++
	t.watchers++
	q.watches++
	c.watched = append(c.watched, t)
	return nil
}

// Ignore takes a tube off a connection's watch list. It refuses to take off the last one.
func (q *Queue) Ignore(c *Client, name string) bool {
	t := q.tubes[name]
	i := slices.Index(c.watched, t)
	if i < 0 {
		return true
	}
	if len(c.watched) == 1 {
		return false
	}
	c.watched = slices.Delete(c.watched, i, i+1)
	q.unwatch(t)
	return true
}

func (q *Queue) unwatch(t *Tube) {
	t.watchers--
	q.watches--
	q.letGo(t)
}

// Reserve reserves the client's next job, or returns nil if none is ready.
func (q *Queue) Reserve(c *Client, now Time) *Job {
	q.enlist(c)
	var next *Job
	if c.lineup != nil {
		next = c.lineup.next(q.nextSerial())
	}
	for _, t := range c.watched {
		if t.serving() {
			if j := t.First(Ready); next == nil || j.rank().precedes(next.rank()) {
				next = j
			}
		}
	}
	if next != nil {
		q.ReserveJob(c, next, now)
	}
	return next
}

// ReserveJob reserves a job that is ready, delayed or buried.
func (q *Queue) ReserveJob(c *Client, j *Job, now Time) {
	q.enlist(c)
	j.Reserves++
	j.Attempts++
	c.waited = j.At.Until(now)
	q.lift(j)
	j.State, j.holder, j.At = Reserved, c, c.expiry(j, now)
	q.place(j)
	q.journal.Changed(j)
}

// Touch starts the TTR of a reserved job anew.
func (q *Queue) Touch(j *Job, now Time) {
	j.At = j.holder.expiry(j, now)
	q.lease(j)
}

func (c *Client) expiry(j *Job, now Time) Time {
	if c.lineup != nil {
		return Never
	}
	return now.Add(j.ttr())
}

// lease files a reserved job under its expiry.
func (q *Queue) lease(j *Job) {
	c := j.holder
	c.held.set(j, &j.slot, int64(j.At), j.ID)
	q.leases.schedule(c, &c.slot, c.held.soonest())
}

func (q *Queue) enlist(c *Client) {
	if !c.worker {
		c.worker = true
		q.stats.Workers++
	}
}

// Wait puts a client for which Reserve found nothing in line. Its next call must be StopWaiting or Disconnect.
func (q *Queue) Wait(c *Client) {
	c.since = q.nextSerial()
	q.stats.Waiting++
	if c.lineup != nil {
		c.waiters = append(c.waiters, waiter{client: c, list: &c.lineup.waiters})
	}
	for _, t := range c.watched {
		c.waiters = append(c.waiters, waiter{client: c, list: &t.waiters})
	}
	for i := range c.waiters {
		c.waiters[i].list.push(&c.waiters[i])
	}
}

// StopWaiting takes a client out of line, and returns the job that was reserved for it meanwhile, or nil.
func (q *Queue) StopWaiting(c *Client) *Job {
	if c.since != 0 {
		for i := range c.waiters {
			c.waiters[i].list.remove(&c.waiters[i])
		}
		c.waiters, c.since = c.waiters[:0], 0
		q.stats.Waiting--
	}
	granted := c.granted
	c.granted = nil
	if !c.Holds(granted) {
		return nil // the client stalled for the whole TTR, and another may be running the job
	}
	return granted
}

// stir notes that a tube may have begun to serve.
func (q *Queue) stir(t *Tube) {
	if !t.serving() {
		return
	}
	for _, s := range t.seats {
		s.enter()
	}
	if !t.stirred && q.stats.Waiting > 0 {
		t.stirred = true
		q.stirred = append(q.stirred, t)
	}
}

// dispatch hands jobs to waiting clients, longest wait first. It runs once a change is complete, so that each client
// gets the best of the jobs that became ready together.
func (q *Queue) dispatch(now Time) {
	for i, t := range q.stirred {
		for t.serving() {
			c := t.longestWaiting()
			if c == nil {
				break
			}
			q.StopWaiting(c)
			c.granted = q.Reserve(c, now)
			c.wake()
		}
		t.stirred, q.stirred[i] = false, nil
	}
	q.stirred = q.stirred[:0]
}

func (t *Tube) longestWaiting() *Client {
	longest := t.waiters.first
	for _, s := range t.seats {
		if w := s.lineup.waiters.first; w != nil && (longest == nil || w.client.since < longest.client.since) {
			longest = w
		}
	}
	if longest == nil {
		return nil
	}
	return longest.client
}
