package bundled

import (
	"cmp"
	"slices"

	"github.com/beanrow/beanrow/queue/wal"
)

// The jobs of a segment are moved in steps of about this many bytes, and clients get the lock in between.
const moveStep = 256 << 10

// compactor drops the oldest segments of the log. Only the oldest can go, because any other may hold the deletes of
// jobs in the ones before it.
type compactor struct {
	q        *Queue
	movedTo  wal.Position // must be synced before a segment goes
	hollowed []uint32     // the segments that are hollow and not yet dropped
}

// compact frees some segments if that is worth it, and reports whether it did.
func (c *compactor) compact() (freed bool, err error) {
	freed, err = c.advance()
	if !freed && (c.q.log.Full() != nil || wal.OutOfSpace(err)) && c.q.log.Failure() == nil {
		freed, hollowErr := c.hollow()
		return freed, cmp.Or(hollowErr, err)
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
	oldest := l.home(usage.Oldest)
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
	// One segment in each of the keeper's rounds would fall behind producers of large jobs, who make their own.
	run, budget := []home{oldest}, int64(0)
	if worth && q.log.Full() == nil {
		budget = max(0, q.options.SegmentSize-oldest.bytes)
	}
	kept := usage.Oldest + 1
	for ; kept < l.baseSegment && l.home(kept).bytes <= budget; kept++ {
		run = append(run, l.home(kept))
		budget -= l.home(kept).bytes
	}
	c.movePauses(kept)
	q.end(now)
	for i, h := range run {
		if err := c.vacate(usage.Oldest+uint32(i), h.ids); err != nil {
			freed, dropErr := c.drop(i)
			return freed, cmp.Or(dropErr, err)
		}
	}
	return c.drop(len(run))
}

// hollow is the way out when the disk is too full to move the jobs of the oldest segment. It gives up a later segment
// that has none, with what that says about older jobs. Those may run again after a restart, so all before it go next.
func (c *compactor) hollow() (freed bool, err error) {
	q, l := c.q, c.q.journal
	q.baseMu.Lock()
	defer q.baseMu.Unlock()
	q.mu.Lock()
	needed := map[uint32]bool{l.baseSegment: true}
	for _, p := range l.pauses {
		needed[p.segment] = true
	}
	usage := q.log.Usage()
	segment := usage.Oldest + 1
	for l.homes[segment] != nil || needed[segment] || slices.Contains(c.hollowed, segment) {
		segment++
	}
	q.mu.Unlock()
	if segment >= usage.Active {
		return false, nil
	}
	if err := q.log.Hollow(segment); err != nil {
		return false, err
	}
	c.hollowed = append(c.hollowed, segment)
	return true, nil
}

func (c *compactor) movePauses(before uint32) {
	l := c.q.journal
	for tube, p := range l.pauses {
		if p.segment < before {
			l.Paused(tube, p.Pause)
			c.movedTo = l.end
		}
	}
}

// vacate moves the jobs that are left in a segment.
func (c *compactor) vacate(segment uint32, jobs []uint64) (err error) {
	for ids := range slices.Chunk(jobs, batch) {
		for len(ids) > 0 {
			if ids, err = c.move(segment, ids); err != nil {
				return err
			}
		}
	}
	return nil
}

// drop removes so many of the oldest segments, which are vacated.
func (c *compactor) drop(segments int) (freed bool, err error) {
	for range segments {
		if err := c.q.log.Sync(c.movedTo); err != nil {
			return freed, err
		}
		if err := c.q.log.DropOldest(); err != nil {
			return freed, err
		}
		freed = true
	}
	return freed, nil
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
	// Nothing fits while another's write is stuck, and nobody else may be left to try it again.
	if err = q.log.Flush(q.end(now)); err == nil && wanted > 0 {
		err = q.log.Prepare(wanted)
	}
	return ids, err
}
