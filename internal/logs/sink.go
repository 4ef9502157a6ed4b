package logs

import (
	"sync"
	"time"
)

const (
	// blockSize is about how much goes into one write.
	blockSize = 64 << 10
	// queueSize is how much output may wait for one destination.
	queueSize = 1 << 20
	// patience is how long one write may take before its destination counts as blocked.
	patience = 2 * time.Second
	// grace is a last chance for a write that is overdue, since it may be beanrow itself that was suspended.
	grace = 100 * time.Millisecond
	// linger lets lines gather after a small write, so that a line per job costs no system call per job.
	linger = time.Millisecond
)

// rank orders lines by how late they are dropped. Each rank may fill the queue further than the one before it.
type rank int

const (
	rankOutput rank = iota + 1
	rankEvent
	rankNotice // comes from a sink's own writer, so it never waits
)

type buffer struct{ bytes []byte }

// buffers are shared by all sinks and workers, so that idle ones hold none.
var buffers = sync.Pool{New: func() any { return new(buffer) }}

func newBuffer() *buffer {
	return buffers.Get().(*buffer)
}

func (b *buffer) free() {
	b.bytes = b.bytes[:0]
	buffers.Put(b)
}

// sink is the bounded queue in front of a destination. A goroutine writes it out, and exists only while there is work.
type sink struct {
	hub  *Hub
	dest *destination

	// turn lines up the workers that wait for room, so that a chatty one cannot starve the others.
	turn sync.Mutex

	mu       sync.Mutex
	queue    []*buffer
	size     int           // bytes queued or being written
	unended  *splitter     // whose split line the queue ends in
	running  bool          // the writer exists, and owns dest
	began    time.Time     // when the write under way began
	lagging  bool          // a write was overdue, and none has been on time since: nobody waits
	progress chan struct{} // closed at the writer's next step, if anyone waits for it
	lost     int           // lines dropped and not yet announced
	reopen   bool
	closed   bool
}

func newSink(h *Hub, dest *destination) *sink {
	return &sink{hub: h, dest: dest}
}

// add queues a run, or drops it if the queue is full and the destination is blocked. from is set for untagged runs.
func (s *sink) add(run []byte, rank rank, from *splitter) {
	if rank == rankOutput {
		s.turn.Lock()
		defer s.turn.Unlock()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for !s.closed && s.size >= int(rank)*queueSize {
		if rank == rankNotice || s.lagging || !s.awaitProgress() {
			s.countLost(run)
			s.endSplitLine(nil)
			return
		}
	}
	if s.closed {
		return
	}
	s.endSplitLine(from)
	s.enqueue(run)
	s.unended = nil
	if !endsLine(run) {
		s.unended = from
	}
}

// endSplitLine keeps the pieces of a long line joined in a pool's file, unless something else comes between them.
func (s *sink) endSplitLine(next *splitter) {
	if s.unended != nil && s.unended != next {
		s.enqueue([]byte(continuesMark + "\n"))
		s.unended = nil
	}
}

func (s *sink) enqueue(run []byte) {
	if len(s.queue) == 0 || len(s.queue[len(s.queue)-1].bytes)+len(run) > blockSize {
		s.queue = append(s.queue, newBuffer())
	}
	last := s.queue[len(s.queue)-1]
	last.bytes = append(last.bytes, run...)
	s.size += len(run)
	s.startWriter()
}

func (s *sink) countLost(run []byte) {
	n := countLines(run)
	s.lost += n
	s.hub.dropped.Add(uint64(n))
}

// awaitProgress unlocks the sink until the writer's next step, and reports false if the writer is blocked.
func (s *sink) awaitProgress() bool {
	wait := patience
	if !s.began.IsZero() {
		wait -= time.Since(s.began)
	}
	if s.progress == nil {
		s.progress = make(chan struct{})
	}
	progress := s.progress
	s.mu.Unlock()
	select {
	case <-progress:
	case <-time.After(max(wait, grace)):
	}
	s.mu.Lock()
	if wait <= 0 && s.progress == progress {
		s.lagging = true
		return false
	}
	return true
}

func (s *sink) signalProgress() {
	if s.progress != nil {
		close(s.progress)
		s.progress = nil
	}
}

func (s *sink) requestReopen() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.closed {
		s.reopen = true
		s.startWriter()
	}
}

// shut waits until all is written, the destination is blocked or the deadline has passed, and then takes no more.
func (s *sink) shut(deadline time.Time) {
	s.mu.Lock()
	for s.running && time.Now().Before(deadline) && s.awaitProgress() {
		continue
	}
	s.closed = true
	s.signalProgress()
	for _, block := range s.queue {
		s.countLost(block.bytes)
	}
	s.queue = nil
	s.mu.Unlock()
	s.closeIfIdle()
	s.announceLosses()
}

func (s *sink) closeIfIdle() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.running {
		s.closed = true
		s.dest.close()
	}
	return !s.running
}
