package bundled

import (
	"slices"

	"github.com/beanrow/beanrow/queue/wal"
)

// The jobs of a segment are moved in steps of about this many bytes, and clients get the lock in between.
const moveStep = 256 << 10

// compactor drops the oldest segment of the log. Only the oldest can go, because any other may hold the deletes of
// jobs in the ones before it.
type compactor struct {
	q       *Queue
	movedTo wal.Position // must be synced before a segment goes
}

// compact drops one segment if that is worth it, and reports whether it may have more to do.
func (c *compactor) compact() (more bool, err error) {
	q := c.q
	now, err := q.begin()
	if err != nil {
		return false, err
	}
	l, usage := q.journal, q.log.Usage()
	var oldest home
	if h := l.homes[usage.Oldest]; h != nil {
		oldest = *h
	}
	worth := 2*usage.Excess > 5*l.liveBytes()
	if q.log.Full() != nil {
		worth = usage.Excess-l.liveBytes() > q.options.SegmentSize/2 && 2*oldest.bytes < usage.Free
	}
	switch {
	case usage.Oldest == usage.Active && worth && usage.Spare: // it was enlarged for a job that is gone
		q.log.Rotate()
		l.end = q.log.End()
		q.end(now)
		return true, nil
	case usage.Oldest >= l.baseSegment || !worth && oldest.bytes > 0:
		q.end(now)
		return false, nil
	}
	for tube, p := range l.pauses {
		if p.Until <= now {
			delete(l.pauses, tube)
		} else if p.segment == usage.Oldest {
			l.Paused(tube, p.Pause)
			c.movedTo = l.end
		}
	}
	q.end(now)

	for ids := range slices.Chunk(oldest.ids, batch) {
		for len(ids) > 0 {
			if ids, err = c.move(usage.Oldest, ids); err != nil {
				return false, err
			}
		}
	}
	if err := q.log.Sync(c.movedTo); err != nil {
		return false, err
	}
	err = q.log.DropOldest()
	return err == nil, err
}

// move writes some of the jobs anew if they are still in a segment, and returns the rest.
func (c *compactor) move(segment uint32, ids []uint64) (rest []uint64, err error) {
	q := c.q
	now, err := q.begin()
	if err != nil {
		return nil, err
	}
	var moved, wanted int
	for ; len(ids) > 0 && moved < moveStep; ids = ids[1:] {
		j := q.core.Job(ids[0])
		if j == nil || j.Segment != segment {
			continue
		}
		if need := maxSize(j); !q.log.Fits(need) && int64(need) > q.log.Usage().Free {
			wanted = need
			break
		}
		q.journal.move(j)
		c.movedTo = q.journal.end
		q.moved++
		moved += len(j.Body)
	}
	q.end(now)
	if err = q.log.Flush(c.movedTo); err == nil && wanted > 0 {
		err = q.log.Prepare(wanted)
	}
	return ids, err
}
