package bundled

import (
	"bytes"
	"time"

	"github.com/beanrow/beanrow/queue/core"
	"github.com/beanrow/beanrow/queue/wal"
)

// replay rebuilds a queue from the records of its log.
type replay struct {
	core    *core.Queue
	journal *journal
	lastID  uint64
	latest  core.Time // at which a record was written
}

func newReplay() *replay {
	j := newJournal()
	return &replay{core: core.New(j), journal: j}
}

// visit is a wal.Visitor. A record about an unknown job is no mistake: the segment that had the job was dropped, so
// either the job is gone or a later record has all of it.
func (r *replay) visit(segment uint32, record []byte) error {
	f := fields{rest: record[1:]}
	switch record[0] {
	case kindJob:
		r.job(segment, &f)
	case kindStatus:
		if j, status := r.core.Job(f.number()), f.status(); j != nil && !f.bad {
			r.apply(j, status)
		}
	case kindFailure:
		if j, failure := r.core.Job(f.number()), f.failure(); j != nil && !f.bad {
			j.Failure = failure
		}
	case kindDelete:
		if id := f.number(); !f.bad {
			r.core.Unload(id)
		}
	case kindPause:
		pause := core.Pause{Until: core.Time(f.number()), Length: time.Duration(f.number())}
		if tube := f.text(); !f.bad {
			r.latest = max(r.latest, pause.Until.Add(-pause.Length))
			r.journal.notePause(string(tube), pause, segment)
		}
	case kindBase:
		if b := (base{ceiling: f.number(), skew: time.Duration(f.signed())}); !f.bad {
			r.journal.base, r.journal.baseSegment, r.lastID = b, segment, b.ceiling
		}
	default:
		return errMalformed
	}
	if f.bad {
		return errMalformed
	}
	return nil
}

func (r *replay) job(segment uint32, f *fields) {
	j := &core.Job{ID: f.number(), Created: core.Time(f.number()), TTR: uint32(f.number()), Segment: segment}
	status, tube := f.status(), f.text()
	if f.number() != 0 {
		j.Failure = f.failure()
	}
	if !f.bad {
		r.apply(j, status)
		j.Body = bytes.Clone(f.rest)
		r.core.Load(j, tube)
		r.lastID = max(r.lastID, j.ID)
	}
}

// apply gives a job the status from a record.
func (r *replay) apply(j *core.Job, status core.Status) {
	j.Status = status
	j.At += j.Created
	since := j.At
	if j.State == core.Delayed {
		since = j.At.Add(-j.Delay)
	}
	r.latest = max(r.latest, since)
}

// resume ends the replay, and returns the jobs and the queue's clock.
func (r *replay) resume() ([]*core.Job, clock) {
	c := startClock(r.journal.base.skew, r.latest)
	pauses := map[string]core.Pause{}
	for tube, p := range r.journal.pauses {
		pauses[tube] = p.Pause
	}
	return r.core.Resume(pauses, c.now()), c
}

// HoldsJobs reports whether the log in a directory has any job, or may have one and cannot be read. It changes nothing.
func HoldsJobs(dir string) bool {
	if exists, _ := wal.Exists(wal.OSDir(dir)); !exists {
		return false
	}
	live := map[uint64]struct{}{}
	err := wal.Read(wal.OSDir(dir), func(_ uint32, record []byte) error {
		f := fields{rest: record[1:]}
		switch record[0] {
		case kindJob:
			live[f.number()] = struct{}{}
		case kindDelete:
			delete(live, f.number())
		}
		return nil
	})
	return err != nil || len(live) > 0
}
