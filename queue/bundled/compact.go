package bundled

import (
	"slices"

	"github.com/beanrow/beanrow/queue/core"
	"github.com/beanrow/beanrow/queue/wal"
)

// The jobs of a segment are moved in steps of about this many bytes, and clients get the lock in between.
const moveStep = 256 << 10

// compactor drops the oldest segment of the log. Only the oldest can go, because any other may hold the deletes of
// jobs in the ones before it.
type compactor struct {
	q        *Queue
	movedTo  wal.Position // must be synced before a segment goes
	hollowed uint32       // the latest segment that was hollowed out
}

// compact frees one segment if that is worth it, and reports whether it did.
func (c *compactor) compact() (freed bool, err error) {
	q := c.q
	now, err := q.begin()
	if err != nil {
		return false, err
	}
	l, usage, full := q.journal, q.log.Usage(), q.log.Full() != nil
	var oldest home
	if h := l.homes[usage.Oldest]; h != nil {
		oldest = *h
	}
	worth := 2*usage.Excess > 5*l.liveBytes() || usage.Oldest < c.hollowed
	if full {
		worth = usage.Excess-l.liveBytes() > q.options.SegmentSize/2 && 2*oldest.bytes < usage.Free
	}
	step := func() error { return c.drop(usage.Oldest, oldest.ids) }
	switch vacant := c.vacant(usage.Oldest, full); {
	case usage.Oldest == usage.Active && worth && usage.Spare: // it was enlarged for a job that is gone
		q.log.Rotate()
		l.end = q.log.End()
		step = func() error { return nil }
	case usage.Oldest < l.baseSegment && (worth || vacant == usage.Oldest || !full && oldest.bytes == 0):
		c.movePauses(usage.Oldest, now)
	case vacant != 0:
		step = func() error { return c.hollow(vacant) }
	default:
		q.end(now)
		return false, nil
	}
	q.end(now)
	err = step()
	return err == nil, err
}

// vacant returns the first segment that a full log can give up without a write, or 0.
func (c *compactor) vacant(oldest uint32, full bool) uint32 {
	if !full {
		return 0
	}
	l := c.q.journal
	paused := map[uint32]bool{}
	for _, p := range l.pauses {
		paused[p.segment] = true
	}
	for segment := oldest; segment < l.baseSegment; segment++ {
		if l.homes[segment] == nil && !paused[segment] && (segment == oldest || segment > c.hollowed) {
			return segment
		}
	}
	return 0
}

// hollow is the way out when the disk is too full to move the jobs of the oldest segment. It gives up a later segment
// with what that says about older jobs. Those may run again after a restart, so all before it is dropped next.
func (c *compactor) hollow(segment uint32) error {
	err := c.q.log.Hollow(segment)
	if err == nil {
		c.hollowed = segment
	}
	return err
}

func (c *compactor) movePauses(segment uint32, now core.Time) {
	l := c.q.journal
	for tube, p := range l.pauses {
		if p.Until <= now {
			delete(l.pauses, tube)
		} else if p.segment == segment {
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
