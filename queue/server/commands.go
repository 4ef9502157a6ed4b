package server

import (
	"io"
	"slices"

	"github.com/beanrow/beanrow/queue/core"
)

// A kick lets go of the queue's lock after this many jobs.
const kickStep = 256

// run carries out a request. An error ends the connection.
func (c *conn) run(r *request) error {
	switch r.verb {
	case put:
		return c.put(r)
	case reserve, reserveWithTimeout:
		return c.reserve(r)
	case pin:
		return c.pin(r)
	case quit:
		return io.EOF
	case kick:
		c.kick(uint64(r.numbers[0]))
	case deleteJob, release, bury, touch, kickJob, reserveJob, pauseTube:
		from := len(c.out.text)
		c.confirm(from, c.session.Change(func(q *core.Queue, now core.Time) {
			if !c.change(q, r, now) {
				c.out.word(notFound)
			}
		}))
	case stats:
		c.out.document(c.serverStats())
	case listTubes:
		var tubes []*core.Tube
		c.queue.Look(func(q *core.Queue, _ core.Time) { tubes = slices.Collect(q.Tubes()) })
		slices.SortFunc(tubes, core.ByCreation)
		c.out.document(tubeList(tubes))
	case listTubesWatched:
		c.out.document(tubeList(c.session.Watched()))
	case listTubeUsed:
		c.out.word("USING " + c.session.Used().Name)
	case use, watch, ignore:
		c.queue.Look(func(q *core.Queue, _ core.Time) { c.choose(q, r) })
	default:
		c.queue.Look(func(q *core.Queue, now core.Time) { c.look(q, r, now) })
	}
	return nil
}

// confirm ends the reply to a change, which began where the text had a length.
func (c *conn) confirm(from int, err error) {
	if err != nil {
		c.out.word(refusal(err))
	} else {
		c.out.promise(from, false)
	}
}

// change answers a request, or reports that it found nothing to act on.
func (c *conn) change(q *core.Queue, r *request, now core.Time) (found bool) {
	j, client := q.Job(r.id), c.session.Client
	switch {
	case r.verb == deleteJob && client.MayDelete(j):
		q.Delete(j)
		c.out.word("DELETED")
	case r.verb == release && client.Holds(j):
		q.Release(j, r.numbers[0], seconds(r.numbers[1]), false, now)
		c.out.word("RELEASED")
	case r.verb == bury && client.Holds(j):
		q.Bury(j, r.numbers[0], now)
		c.out.word("BURIED")
	case r.verb == touch && client.Holds(j):
		q.Touch(j, now)
		c.out.word("TOUCHED")
	case r.verb == kickJob && j != nil && q.Kick(j, now):
		c.out.word("KICKED")
	case r.verb == reserveJob && j != nil && j.State != core.Reserved:
		q.ReserveJob(client, j, now)
		c.out.job("RESERVED", j)
	case r.verb == pauseTube && q.Tube(r.tube) != nil:
		q.Pause(q.Tube(r.tube), seconds(r.numbers[0]), now)
		c.out.word("PAUSED")
	default:
		return false
	}
	return true
}

// kick takes buried jobs, or delayed ones if none is buried.
func (c *conn) kick(bound uint64) {
	var (
		kicked uint64
		err    error
		state  = core.Buried
		tube   = c.session.Used()
	)
	for more := true; more && err == nil; {
		err = c.session.Change(func(q *core.Queue, now core.Time) {
			if kicked == 0 {
				waiting := tube.Stats().Buried
				if waiting == 0 {
					state, waiting = core.Delayed, tube.Stats().Delayed
				}
				bound = min(bound, uint64(waiting)) // or workers that bury as fast could keep this going
			}
			for stop := min(bound, kicked+kickStep); kicked < stop && tube.First(state) != nil; kicked++ {
				q.Kick(tube.First(state), now)
			}
			more = kicked < bound && tube.First(state) != nil
		})
	}
	from := len(c.out.text)
	if err == nil {
		c.out.numbers("KICKED", kicked)
	}
	c.confirm(from, err)
}

// choose changes the tubes that the connection uses and watches.
func (c *conn) choose(q *core.Queue, r *request) {
	var err error
	switch client := c.session.Client; {
	case r.verb == use:
		err = q.Use(client, r.tube)
	case r.verb == watch:
		err = q.Watch(client, r.tube)
	case !q.Ignore(client, r.tube):
		c.out.word("NOT_IGNORED")
		return
	}
	switch {
	case err != nil:
		c.out.word(refusal(err))
	case r.verb == use:
		c.out.word("USING " + r.tube)
	default:
		c.out.numbers("WATCHING", uint64(len(c.session.Watched())))
	}
}

func (c *conn) look(q *core.Queue, r *request, now core.Time) {
	switch j := q.Job(r.id); {
	case r.verb == peek:
		c.out.job("FOUND", j)
	case r.verb == peekReady:
		c.out.job("FOUND", c.session.Used().First(core.Ready))
	case r.verb == peekDelayed:
		c.out.job("FOUND", c.session.Used().First(core.Delayed))
	case r.verb == peekBuried:
		c.out.job("FOUND", c.session.Used().First(core.Buried))
	case r.verb == statsJob && j != nil:
		c.out.document(jobStats(j, now))
	case r.verb == statsTube && q.Tube(r.tube) != nil:
		c.out.document(tubeStats(q.Tube(r.tube), now))
	default:
		c.out.word(notFound)
	}
}
