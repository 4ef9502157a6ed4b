// Package core is the state machine of the bundled queue: jobs, tubes and the clients that wait for them.
//
// It does no I/O, reads no clock and starts no goroutine. The caller passes in the time, calls Tick when Deadline
// says so, and lets one call run at a time. Each change that must outlast a restart is reported to a Journal.
package core

import (
	"time"

	"github.com/beanrow/beanrow/queue"
)

// Journal hears of each change that a restart could not work out by itself. It must not call the Queue.
type Journal interface {
	Created(*Job)
	// Changed reports a new Status.
	Changed(*Job)
	// Failed reports a new Failure, which replaces one of the given FailureSize.
	Failed(j *Job, replaced int)
	Deleted(*Job)
	Paused(tube string, pause Pause)
}

// Stats describes a whole Queue.
type Stats struct {
	Counts
	Tubes, Workers, Waiting int
	Puts, Timeouts          uint64
}

// Queue holds the jobs.
type Queue struct {
	journal Journal
	jobs    table
	tubes   map[string]*Tube
	// Tubes that vanished while paused. Their pause ends when they come back, but not before: clients also leave
	// because of a shutdown, which a pause must survive.
	lapsed    map[string]*Tube
	lineups   map[string]*lineup
	patterned map[*lineup]struct{}

	timers  heap[Tube]   // by the next end of a delay or a pause
	leases  heap[Client] // by the next end of a TTR
	stirred []*Tube      // may have a job for a waiting client

	stats      Stats
	memory     int64
	watches    int
	serial     uint64
	lastBurial Time
	loaded     []*Job
}

// New returns an empty Queue.
func New(journal Journal) *Queue {
	q := &Queue{
		journal:   journal,
		jobs:      table{},
		tubes:     map[string]*Tube{},
		lapsed:    map[string]*Tube{},
		lineups:   map[string]*lineup{},
		patterned: map[*lineup]struct{}{},
	}
	q.ensureTube(DefaultTube).holds++
	return q
}

// Job returns the job with that id, or nil.
func (q *Queue) Job(id uint64) *Job {
	return q.jobs.get(id)
}

// Memory returns the bytes that the jobs count for.
func (q *Queue) Memory() int64 {
	return q.memory
}

// Stats describes the queue.
func (q *Queue) Stats() Stats {
	stats := q.stats
	stats.Tubes = len(q.tubes)
	return stats
}

// Put adds a job, of which ID, Body, TTR, Priority and Delay are set. One that has a Failure too starts out buried.
func (q *Queue) Put(j *Job, tube string, now Time) (err error) {
	if j.Tube, err = q.admitTube(tube); err != nil {
		return err
	}
	j.Created, j.TTR = now, max(j.TTR, 1)
	q.jobs.add(j)
	q.memory += j.memory()
	q.stats.Puts++
	j.Tube.stats.Puts++
	if j.Failure == nil {
		q.enqueue(j, j.Delay, now)
	} else {
		q.inter(j, now)
	}
	q.journal.Created(j)
	q.dispatch(now)
	return nil
}

// Delete removes a job in any state.
func (q *Queue) Delete(j *Job) {
	q.lift(j)
	q.jobs.remove(j.ID)
	q.memory -= j.memory()
	j.Tube.stats.Deletes++
	q.journal.Deleted(j)
	q.prune(j.Tube)
}

// Release ends the hold on a reserved job. With refund, the run does not count as an attempt.
func (q *Queue) Release(j *Job, priority uint32, delay time.Duration, refund bool, now Time) {
	q.lift(j)
	j.Priority, j.Delay = priority, delay
	j.Releases++
	if refund {
		j.Attempts--
	}
	q.enqueue(j, delay, now)
	q.journal.Changed(j)
	q.dispatch(now)
}

// Bury sets a reserved job aside.
func (q *Queue) Bury(j *Job, priority uint32, now Time) {
	q.lift(j)
	j.Priority = priority
	q.inter(j, now)
	q.journal.Changed(j)
}

func (q *Queue) inter(j *Job, now Time) {
	q.lastBurial = max(now, q.lastBurial+1)
	j.State, j.At = Buried, q.lastBurial
	j.Buries++
	q.place(j)
}

// Fail notes why a job's run failed.
func (q *Queue) Fail(j *Job, failure queue.Failure) {
	replaced := j.FailureSize()
	j.Failure = &failure
	q.memory += int64(j.FailureSize() - replaced)
	q.journal.Failed(j, replaced)
}

// Kick makes a buried or delayed job ready, with no attempt spent. It reports false for any other job.
func (q *Queue) Kick(j *Job, now Time) bool {
	if j.State != Buried && j.State != Delayed {
		return false
	}
	q.lift(j)
	j.Kicks++
	j.Attempts = 0
	q.enqueue(j, 0, now)
	q.journal.Changed(j)
	q.dispatch(now)
	return true
}

// Deadline returns when Tick next has something to do.
func (q *Queue) Deadline() Time {
	return min(q.timers.soonest(), q.leases.soonest())
}

// Tick ends the delays, pauses and TTRs that have run out, earliest first, but no more than limit of them.
func (q *Queue) Tick(now Time, limit int) {
	for ; limit > 0 && q.Deadline() <= now; limit-- {
		if q.leases.soonest() <= q.timers.soonest() {
			j := q.leases.first().held.first()
			j.Timeouts++
			q.stats.Timeouts++
			q.requeue(j, now)
			q.journal.Changed(j)
		} else if t := q.timers.first(); t.delayed.soonest() == q.timers.soonest() {
			q.requeue(t.delayed.first(), now)
		} else {
			q.setPause(t, Pause{})
		}
	}
	q.dispatch(now)
}

func (q *Queue) requeue(j *Job, now Time) {
	q.lift(j)
	q.enqueue(j, 0, now)
}

func (q *Queue) enqueue(j *Job, delay time.Duration, now Time) {
	j.State, j.At = Ready, now.Add(delay)
	if delay > 0 {
		j.State = Delayed
	}
	q.place(j)
}

// place puts a job where its Status says that it belongs.
func (q *Queue) place(j *Job) {
	t := j.Tube
	t.stats.add(j, 1)
	q.stats.add(j, 1)
	t.jobs[j.State].push(j)
	switch j.State {
	case Ready:
		t.ready.add(j)
		if t.stats.Ready == 1 {
			q.stir(t)
		}
	case Delayed:
		t.delayed.set(j, &j.slot, int64(j.At), j.ID)
		q.scheduleTube(t)
	case Reserved:
		q.lease(j)
	}
}

// lift undoes place.
func (q *Queue) lift(j *Job) {
	t := j.Tube
	t.stats.add(j, -1)
	q.stats.add(j, -1)
	switch j.State {
	case Ready:
		t.ready.remove(j)
	case Delayed:
		t.delayed.remove(&j.slot)
		q.scheduleTube(t)
	case Reserved:
		j.holder.held.remove(&j.slot)
		q.leases.schedule(j.holder, &j.holder.slot, j.holder.held.soonest())
		j.holder = nil
	}
	for _, c := range t.cursors {
		c.skip(j)
	}
	t.jobs[j.State].remove(j)
}

func (q *Queue) nextSerial() uint64 {
	q.serial++
	return q.serial
}
