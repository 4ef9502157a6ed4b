package bundled

import (
	"cmp"
	"maps"
	"time"

	"github.com/beanrow/beanrow/queue/core"
)

// Ids are set aside on disk before they are handed out, so that not even a power cut can bring one back.
const idLease = 100_000

// keeper does the chores that no client should wait for.
type keeper struct {
	*Queue
	compactor
	pacer
	trouble      string // as last reported
	memoryWarned time.Time
	roomWarned   time.Time
}

func (q *Queue) keep() {
	k := keeper{Queue: q, compactor: compactor{q: q}}
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	for retry := true; ; {
		k.round(retry)
		select {
		case <-q.journal.chores:
			retry = false
		case <-ticker.C:
			retry = true
			q.forgetPauses()
		case <-q.done:
			return
		}
	}
}

// round does what is due. In trouble each client asks for a round, and each try would write until the disk is full
// again, so the next try waits for retry or for freed space.
func (k *keeper) round(retry bool) {
	if k.trouble != "" && !retry {
		if freed, _ := k.compact(); !freed {
			return
		}
	}
	var err error
	for more := true; more; {
		if err = nil; k.trouble != "" || k.log.Full() != nil {
			err = k.log.Sync(k.log.End())
		}
		err = cmp.Or(err, k.log.Prepare(0))
		if !k.log.Cramped() {
			err = cmp.Or(err, k.saveBase(), k.catchUp())
		}
		var dropErr error
		more, dropErr = k.compact()
		err = cmp.Or(err, dropErr)
	}
	k.report(cmp.Or(k.Err(), err))
}

func (k *keeper) report(err error) {
	k.mu.Lock()
	memory, refused, noRoom, closed := k.core.Memory(), k.refused, k.noRoom, k.closed
	k.refused, k.noRoom = false, nil
	k.mu.Unlock()
	if closed {
		return
	}
	k.pace(memory)
	logger := k.options.Logger
	if refused && time.Since(k.memoryWarned) > time.Minute {
		k.memoryWarned = time.Now()
		logger.Warn("the queue refuses puts, because its jobs have reached queue.max_memory", "bytes", memory)
	}
	if noRoom != nil && time.Since(k.roomWarned) > time.Minute {
		k.roomWarned = time.Now()
		logger.Error("the queue refuses large puts, because its log cannot grow by that much", "error", noRoom)
	}
	switch {
	case err != nil && err.Error() != k.trouble:
		k.trouble = err.Error()
		logger.Error("the queue cannot write to its log", "error", err)
	case err == nil && k.trouble != "":
		k.trouble = ""
		logger.Info("the queue writes to its log again")
	}
}

// forgetPauses drops the pauses that have run out, which would count as live data and so hold up compaction.
func (q *Queue) forgetPauses() {
	q.Look(func(_ *core.Queue, now core.Time) {
		maps.DeleteFunc(q.journal.pauses, func(_ string, p loggedPause) bool { return p.Until <= now })
	})
}

// idsLeft counts the ids that are set aside and not yet used. The caller has the lock.
func (q *Queue) idsLeft() uint64 {
	return max(q.journal.base.ceiling, q.lastID) - q.lastID
}

// saveBase brings the base up to date. Each segment gets one, so that older segments can go with no further write.
func (q *Queue) saveBase() error {
	q.baseMu.Lock()
	defer q.baseMu.Unlock()
	q.mu.Lock()
	l := q.journal
	b := base{ceiling: q.lastID + idLease, skew: q.clock.skew()}
	if q.closed {
		b.ceiling = q.lastID
	} else if q.idsLeft() > idLease/2 && l.baseSegment == l.end.Segment() && (b.skew-l.base.skew).Abs() < time.Second {
		q.mu.Unlock()
		return nil
	}
	segment := l.append(appendBase(l.scratch, b), nil)
	end := l.end
	q.mu.Unlock()
	if err := q.log.Sync(end); err != nil {
		return err
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	l.base, l.baseSegment = b, segment
	return nil
}

// catchUp writes the changes that had to wait for disk space.
func (q *Queue) catchUp() error {
	for more := true; more && q.log.Full() == nil; {
		now, err := q.begin()
		if err != nil {
			return err
		}
		jobs := make([]*core.Job, 0, batch)
		for id := range q.journal.behind {
			if jobs = append(jobs, q.core.Job(id)); len(jobs) == batch {
				break
			}
		}
		for _, j := range jobs {
			delete(q.journal.behind, j.ID)
			q.journal.Changed(j)
			if j.Failure != nil {
				q.journal.Failed(j, j.FailureSize())
			}
		}
		end := q.end(now)
		if more = len(jobs) > 0; more {
			if err := q.write(end); err != nil {
				return err
			}
		}
	}
	return nil
}
