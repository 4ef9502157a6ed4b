package logs

import (
	"bytes"
	"log/slog"
	"slices"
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
	// linger is the pause after a small write, in which lines gather: a line per job must not cost a system call per job.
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
	lagging  bool          // the last write took longer than patience, and more is queued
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

// awaitProgress unlocks the sink until the writer's next step. It reports false at once if the writer is blocked.
func (s *sink) awaitProgress() bool {
	left := patience
	if !s.began.IsZero() {
		left -= time.Since(s.began)
	}
	if left <= 0 {
		return false
	}
	if s.progress == nil {
		s.progress = make(chan struct{})
	}
	progress := s.progress
	s.mu.Unlock()
	defer s.mu.Lock()
	select {
	case <-progress:
	case <-time.After(left):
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

func (s *sink) startWriter() {
	if !s.running {
		s.running = true
		go s.run()
	}
}

func (s *sink) run() {
	for {
		block, reopen := s.next()
		if block == nil && !reopen {
			s.hub.retire(s)
			return
		}
		if reopen {
			s.report("cannot reopen a log file", s.dest.reopen())
		}
		if block != nil {
			s.write(block)
		}
	}
}

// next takes the writer's next piece of work. If there is none, the writer must end.
func (s *sink) next() (block *buffer, reopen bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.queue) > 0 {
		block = s.queue[0]
		s.queue = slices.Delete(s.queue, 0, 1)
	}
	reopen, s.reopen = s.reopen, false
	s.began = time.Now()
	if block == nil && !reopen {
		s.running, s.began = false, time.Time{}
		s.signalProgress()
		if s.closed {
			s.dest.close()
		}
	}
	return block, reopen
}

func (s *sink) write(block *buffer) {
	n, err := s.dest.write(block.bytes)
	s.report("cannot rotate a log file", s.dest.takeRotationError())

	s.mu.Lock()
	if err != nil {
		s.countLost(block.bytes[bytes.LastIndexByte(block.bytes[:n], '\n')+1:])
	}
	s.size -= len(block.bytes)
	s.lagging = s.size > 0 && time.Since(s.began) >= patience
	s.began = time.Time{}
	recovered := err == nil && !s.lagging
	quiet := len(s.queue) <= 1 && len(block.bytes) < blockSize/4
	s.signalProgress()
	s.mu.Unlock()
	block.free()

	if err != nil && !s.dest.failing {
		s.report("cannot write a log; dropping its lines", err)
	}
	s.dest.failing = err != nil
	if recovered {
		s.announceLosses()
	}
	if quiet {
		time.Sleep(linger)
	}
}

func (s *sink) report(msg string, err error) {
	if err != nil {
		s.hub.notify(msg, slog.String("log", s.dest.name), slog.Any("error", err))
	}
}

func (s *sink) announceLosses() {
	s.mu.Lock()
	lost := s.lost
	s.lost = 0
	s.mu.Unlock()
	if lost > 0 {
		s.hub.notify("dropped lines while a log was blocked or failing",
			slog.String("log", s.dest.name), slog.Int("lines", lost), slog.Uint64("total", s.hub.Dropped()))
	}
}
