package core

import (
	"cmp"
	"errors"
	"iter"
	"maps"
	"time"
)

// DefaultTube always exists, and is what a new connection uses and watches.
const DefaultTube = "default"

// MaxTubes bounds the tubes that clients can create.
const MaxTubes = 100_000

// ErrTooManyTubes refuses a tube beyond MaxTubes.
var ErrTooManyTubes = errors.New("there are 100,000 tubes already; use fewer tube names")

// Counts counts jobs by state. Urgent jobs are ready jobs too.
type Counts struct {
	Urgent, Ready, Delayed, Reserved, Buried int
}

func (c *Counts) add(j *Job, n int) {
	switch j.State {
	case Ready:
		c.Ready += n
		if j.Priority < urgentBelow {
			c.Urgent += n
		}
	case Delayed:
		c.Delayed += n
	case Reserved:
		c.Reserved += n
	case Buried:
		c.Buried += n
	}
}

// Pause keeps a tube's jobs from being reserved. The zero Pause is none.
type Pause struct {
	Until  Time
	Length time.Duration
}

// TubeStats describes a tube.
type TubeStats struct {
	Counts
	Pause                    Pause
	Using, Watching, Waiting int
	Puts, Deletes, Pauses    uint64
}

// Tube is a named set of jobs. It exists while it has jobs or a client names it.
type Tube struct {
	Name string

	stats  TubeStats // Watching and Waiting are worked out on demand
	serial uint64
	holds  int // by clients and lineups that name it

	jobs    [Buried + 1]list[Job, *Job] // by state, in the order in which they entered it
	cursors []*Cursor
	ready   line
	delayed heap[Job]

	watchers int
	waiters  list[waiter, *waiter]
	seats    []*seat

	slot          slot // in Queue.timers
	stirred       bool
	restoredPause bool // holds the tube, whose clients have yet to come back
}

// Stats describes the tube.
func (t *Tube) Stats() TubeStats {
	stats := t.stats
	stats.Watching, stats.Waiting = t.watchers, t.waiters.len
	for _, s := range t.seats {
		stats.Watching += s.lineup.clients
		stats.Waiting += s.lineup.waiters.len
	}
	return stats
}

// First returns the job that is next in line among those in a state, or nil.
func (t *Tube) First(state State) *Job {
	switch state {
	case Ready:
		return t.ready.first()
	case Delayed:
		return t.delayed.first()
	default:
		return t.jobs[state].first
	}
}

// Oldest returns how long the ready job that has waited longest has been ready.
func (t *Tube) Oldest(now Time) time.Duration {
	if j := t.jobs[Ready].first; j != nil {
		return j.At.Until(now)
	}
	return 0
}

func (t *Tube) paused() bool { return t.stats.Pause.Length > 0 }

// serving reports whether the tube has a job to hand out.
func (t *Tube) serving() bool { return t.stats.Ready > 0 && !t.paused() }

// Tube returns the tube of that name, or nil.
func (q *Queue) Tube(name string) *Tube {
	return q.tubes[name]
}

// Tubes returns the tubes in no order.
func (q *Queue) Tubes() iter.Seq[*Tube] {
	return maps.Values(q.tubes)
}

// ByCreation orders tubes. It reads nothing that changes, so it may run beside calls to the Queue.
func ByCreation(a, b *Tube) int {
	return cmp.Compare(a.serial, b.serial)
}

// admitTube is ensureTube within the limit.
func (q *Queue) admitTube(name string) (*Tube, error) {
	if t := q.tubes[name]; t != nil {
		return t, nil
	}
	if len(q.tubes)+len(q.lapsed) >= MaxTubes && q.lapsed[name] == nil {
		return nil, ErrTooManyTubes
	}
	return q.ensureTube(name), nil
}

func (q *Queue) ensureTube(name string) *Tube {
	if t := q.tubes[name]; t != nil {
		return t
	}
	if old := q.lapsed[name]; old != nil {
		q.setPause(old, Pause{})
		q.journal.Paused(name, Pause{})
	}
	t := &Tube{Name: name, serial: q.nextSerial()}
	q.tubes[name] = t
	for l := range q.patterned {
		l.offer(t)
	}
	return t
}

// prune forgets a tube that nothing refers to.
func (q *Queue) prune(t *Tube) {
	if t.holds > 0 || t.restoredPause || t.stats.Counts != (Counts{}) {
		return
	}
	delete(q.tubes, t.Name)
	for _, s := range t.seats {
		s.lineup.serving.remove(&s.slot)
		delete(s.lineup.seats, t)
	}
	t.seats = nil
	if t.paused() {
		q.lapsed[t.Name] = t
	}
}

func (q *Queue) letGo(t *Tube) {
	t.holds--
	q.prune(t)
}

// Pause keeps a tube's jobs from being reserved for a while. A length of 0 ends a pause.
func (q *Queue) Pause(t *Tube, length time.Duration, now Time) {
	var pause Pause
	if length > 0 {
		pause = Pause{Until: now.Add(length), Length: length}
	}
	t.stats.Pauses++
	q.journal.Paused(t.Name, pause)
	q.setPause(t, pause)
	q.dispatch(now)
}

func (q *Queue) setPause(t *Tube, pause Pause) {
	t.stats.Pause = pause
	q.scheduleTube(t)
	switch {
	case t.paused():
	case q.lapsed[t.Name] == t:
		delete(q.lapsed, t.Name)
	default:
		t.restoredPause = false
		q.stir(t)
		q.prune(t)
	}
}

func (q *Queue) scheduleTube(t *Tube) {
	at := t.delayed.soonest()
	if t.paused() {
		at = min(at, t.stats.Pause.Until)
	}
	q.timers.schedule(t, &t.slot, at)
}
