package bundled

import (
	"github.com/beanrow/beanrow/queue"
	"github.com/beanrow/beanrow/queue/core"
	"github.com/beanrow/beanrow/queue/wal"
)

// journal turns the core's changes into records, and knows what each segment of the log still holds. The Queue's lock
// guards it.
type journal struct {
	log     *wal.Log
	end     wal.Position
	written uint64 // records
	scratch []byte
	chores  signal // there is work for Queue.keep

	homes       map[uint32]*home // by segment
	live        int64            // the sum of their bytes
	pauses      map[string]loggedPause
	base        base // the latest that is synced
	baseSegment uint32
	behind      map[uint64]struct{} // jobs whose changes were left out for want of disk space
}

// home lists the jobs whose latest whole record went into one segment.
type home struct {
	ids   []uint64 // some have since been deleted or moved
	bytes int64    // of the others
}

type loggedPause struct {
	core.Pause
	segment uint32
}

// signal wakes a goroutine, at most once for any number of sends.
type signal chan struct{}

func (s signal) send() {
	select {
	case s <- struct{}{}:
	default:
	}
}

func newJournal() *journal {
	return &journal{
		chores: make(signal, 1),
		homes:  map[uint32]*home{},
		pauses: map[string]loggedPause{},
		behind: map[uint64]struct{}{},
	}
}

func (l *journal) append(head, body []byte) (segment uint32) {
	end := l.log.Append(head, body)
	if end.Segment() != l.end.Segment() {
		l.chores.send()
	}
	l.end, l.scratch = end, head[:0]
	l.written++
	return end.Segment()
}

func size(j *core.Job) int64 {
	return int64(usualOverhead + len(j.Tube.Name) + j.FailureSize() + len(j.Body))
}

// maxSize bounds the record of a job.
func maxSize(j *core.Job) int {
	return maxOverhead + queue.MaxTubeName + j.FailureSize() + len(j.Body)
}

// liveBytes returns about what the log would take if it were written anew.
func (l *journal) liveBytes() int64 {
	return l.live + int64(len(l.pauses))*(usualOverhead+queue.MaxTubeName)
}

// home is empty for a segment that has no job.
func (l *journal) home(segment uint32) home {
	if h := l.homes[segment]; h != nil {
		return *h
	}
	return home{}
}

func (l *journal) house(j *core.Job) {
	h := l.homes[j.Segment]
	if h == nil {
		h = &home{}
		l.homes[j.Segment] = h
	}
	h.ids = append(h.ids, j.ID)
	h.bytes += size(j)
	l.live += size(j)
}

func (l *journal) account(segment uint32, bytes int64) {
	h := l.homes[segment]
	h.bytes += bytes
	l.live += bytes
	if h.bytes == 0 {
		delete(l.homes, segment)
		if segment != l.end.Segment() {
			l.chores.send()
		}
	}
}

// move writes a job anew, which frees the segment that had it.
func (l *journal) move(j *core.Job) {
	l.account(j.Segment, -size(j))
	delete(l.behind, j.ID)
	l.Created(j)
}

// postponed keeps the last of a full disk for the deletes that will free it.
func (l *journal) postponed(j *core.Job) bool {
	if !l.log.Cramped() {
		return false
	}
	l.behind[j.ID] = struct{}{}
	l.chores.send()
	return true
}

func (l *journal) Created(j *core.Job) {
	j.Segment = l.append(appendJob(l.scratch, j), j.Body)
	l.house(j)
}

func (l *journal) Changed(j *core.Job) {
	if !l.postponed(j) {
		l.append(appendStatus(appendNumbers(append(l.scratch, kindStatus), j.ID), j), nil)
	}
}

func (l *journal) Failed(j *core.Job, replaced int) {
	l.account(j.Segment, int64(j.FailureSize()-replaced))
	if !l.postponed(j) {
		l.append(appendFailure(appendNumbers(append(l.scratch, kindFailure), j.ID), j.Failure), nil)
	}
}

func (l *journal) Deleted(j *core.Job) {
	l.append(appendNumbers(append(l.scratch, kindDelete), j.ID), nil)
	l.account(j.Segment, -size(j))
	delete(l.behind, j.ID)
}

func (l *journal) Paused(tube string, pause core.Pause) {
	l.notePause(tube, pause, l.append(appendPause(l.scratch, tube, pause), nil))
}

func (l *journal) notePause(tube string, pause core.Pause, segment uint32) {
	if pause.Length > 0 {
		l.pauses[tube] = loggedPause{pause, segment}
	} else {
		delete(l.pauses, tube)
	}
}
