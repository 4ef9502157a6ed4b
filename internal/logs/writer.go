package logs

import (
	"bytes"
	"log/slog"
	"slices"
	"time"
)

// startWriter makes sure that a goroutine is emptying the queue. The caller holds the lock.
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
	// Only the start of a fault is reported, or a main log that fails on the report would report for ever.
	couldWrite, couldRotate := s.dest.writeErr == nil, s.dest.rotateErr == nil
	n, err := s.dest.write(block.bytes)
	if couldWrite {
		s.report("cannot write a log; dropping its lines", err)
	}
	if couldRotate {
		s.report("cannot rotate a log file; letting it grow", s.dest.rotateErr)
	}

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
