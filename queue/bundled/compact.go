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
	q        *Queue
	movedTo  wal.Position // must be synced before a segment goes
	hollowed []uint32     // the segments that are hollow and not yet dropped
}

// compact frees one segment if that is worth it, and reports whether it did.
func (c *compactor) compact() (freed bool, err error) {
	if freed, err = c.advance(); !freed && c.q.log.Full() != nil && c.q.log.Failure() == nil {
		return c.hollow()
	}
	return freed, err
}

func (c *compactor) advance() (freed bool, err error) {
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
	c.hollowed = slices.DeleteFunc(c.hollowed, func(segment uint32) bool { return segment < usage.Oldest })
	worth := 2*usage.Excess > 5*l.liveBytes() || len(c.hollowed) > 0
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
	c.movePauses(usage.Oldest)
	q.end(now)
	err = c.drop(usage.Oldest, oldest.ids)
	return err == nil, err
}

// hollow is the way out when the disk is too full to move the jobs of the oldest segment. It gives up a later segment
// that has none, with what that says about older jobs. Those may run again after a restart, so all before it go next.
func (c *compactor) hollow() (freed bool, err error) {
	q, l := c.q, c.q.journal
	q.mu.Lock()
	paused := map[uint32]bool{}
	for _, p := range l.pauses {
		paused[p.segment] = true
	}
	segment := q.log.Usage().Oldest + 1
	for l.homes[segment] != nil || paused[segment] || slices.Contains(c.hollowed, segment) {
		segment++
	}
	vacant := segment < l.baseSegment
	q.mu.Unlock()
	if !vacant {
		return false, nil
	}
	if err := q.log.Hollow(segment); err != nil {
		return false, err
	}
	c.hollowed = append(c.hollowed, segment)
	return true, nil
}

func (c *compactor) movePauses(segment uint32) {
	l := c.q.journal
	for tube, p := range l.pauses {
		if p.segment == segment {
			l.Paused(tube, p.Pause)
			c.movedTo = l.end
		}
	}
}

// drop moves the jobs that are left in the oldest segment, and removes it.
func (c *compactor) drop(segment uint32, jobs []uint64) (err error) {
	for ids := range slices.Chunk(jobs, batch) {
		for len(ids) > 0 {
			if ids, err = c.move(segment, ids); err != nil {
				return err
			}
		}
	}
	if err := c.q.log.Sync(c.movedTo); err != nil {
		return err
	}
	return c.q.log.DropOldest()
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
