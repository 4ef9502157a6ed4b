package bundled

import (
	"time"

	"github.com/beanrow/beanrow/queue/core"
	"github.com/beanrow/beanrow/queue/wal"
)

// Session is the queue as one connection uses it. It belongs to one goroutine. Its changes take effect at once, but
// the client must not hear of them before Commit, so a batch of commands costs one write and one sync.
type Session struct {
	*core.Client
	q       *Queue
	changed wal.Position
	puts    []uint64
	claimed int64
}

// Connect starts a Session. The queue calls wake, under its lock, when it has reserved a job for the waiting session.
func (q *Queue) Connect(wake func()) *Session {
	q.mu.Lock()
	defer q.mu.Unlock()
	return &Session{Client: q.core.Connect(wake), q: q}
}

// Change calls f under the queue's lock, unless the queue has stopped. It must be quick.
func (s *Session) Change(f func(c *core.Queue, now core.Time)) error {
	now, err := s.q.begin()
	if err != nil {
		return err
	}
	f(s.q.core, now)
	s.changed = s.q.end(now)
	return nil
}

// Claim counts a body that is still arriving against the queue's memory, in place of the session's earlier claim.
// A refusal leaves no claim.
func (s *Session) Claim(bytes int) (err error) {
	q := s.q
	q.mu.Lock()
	defer q.mu.Unlock()
	q.incoming -= s.claimed
	s.claimed = 0
	if bytes > 0 {
		if err = q.admit(int64(bytes)); err == nil {
			s.claimed = int64(bytes)
			q.incoming += s.claimed
		}
	}
	return err
}

// Put adds a job to the tube in use, and keeps the body.
func (s *Session) Put(body []byte, priority uint32, delay time.Duration, ttr uint32) (id uint64, err error) {
	j := &core.Job{Body: body, TTR: ttr, Status: core.Status{Priority: priority, Delay: delay}}
	end, err := s.q.put(j, s.Used().Name)
	if err != nil {
		return 0, err
	}
	s.changed, s.puts = end, append(s.puts, j.ID)
	return j.ID, nil
}

// Commit stores the changes since the last Commit. If it fails with queue.ErrFull, the puts among them are refused and
// the rest stand. After any other error none is safe.
func (s *Session) Commit() (err error) {
	switch {
	case len(s.puts) > 0:
		if err = s.q.secure(s.changed); err != nil {
			s.q.withdraw(s.puts)
		}
	case s.changed != 0:
		err = s.q.write(s.changed)
	}
	s.changed, s.puts = 0, s.puts[:0]
	return err
}

// Close makes the session's jobs ready again.
func (s *Session) Close() {
	s.q.leave(s.Client)
}

// Facts describe a queue as a whole.
type Facts struct {
	core.Stats
	Draining                     bool
	SegmentSize                  int64
	OldestSegment, ActiveSegment uint32
	Written, Moved               uint64 // records, since the start
}

// Facts describes the queue now.
func (q *Queue) Facts() Facts {
	q.mu.Lock()
	defer q.mu.Unlock()
	usage := q.log.Usage()
	return Facts{
		Stats: q.core.Stats(), Draining: q.draining, SegmentSize: q.options.SegmentSize,
		OldestSegment: usage.Oldest, ActiveSegment: usage.Active, Written: q.journal.written, Moved: q.moved,
	}
}

// MaxJobSize returns the size of the largest body that the queue takes.
func (q *Queue) MaxJobSize() int64 {
	return q.options.MaxJobSize
}
