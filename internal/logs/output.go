package logs

import (
	"bytes"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/beanrow/beanrow/config"
)

// maxLine is the length in bytes above which a line is split.
const maxLine = 64 << 10

// Output takes what one worker prints. Its methods may be called from any goroutine.
type Output struct {
	stdout, stderr splitter
}

// Output returns the log for a worker in a slot. It opens the pool's own files, if any, and creates their folders.
func (h *Hub) Output(pool string, slot int, cfg config.PoolLog) (*Output, error) {
	o := &Output{
		stdout: splitter{hub: h, tags: tags{pool: pool, slot: slot, stream: Stdout}},
		stderr: splitter{hub: h, tags: tags{pool: pool, slot: slot, stream: Stderr}},
	}
	if err := o.stdout.open(cfg.Stdout); err != nil {
		return nil, err
	}
	if err := o.stderr.open(cfg.Stderr); err != nil {
		o.Close()
		return nil, err
	}
	return o, nil
}

// Write logs the whole lines in chunk and holds back the rest. job is empty between jobs. It keeps no reference to
// chunk. It waits while the destination is behind but moving, and drops lines when the destination is blocked.
func (o *Output) Write(stream Stream, job string, chunk []byte) {
	if stream == Stderr {
		o.stderr.write(job, chunk)
	} else {
		o.stdout.write(job, chunk)
	}
}

// Flush logs the partial lines under the job that wrote them. Call it when a job or the process has ended.
func (o *Output) Flush() {
	o.stdout.flush()
	o.stderr.flush()
}

// Close flushes and lets go of the pool's files. Whatever is written later is discarded.
func (o *Output) Close() {
	o.stdout.close()
	o.stderr.close()
}

// splitter cuts one stream into runs. A run is one or more whole lines, or one piece of a line longer than maxLine,
// which alone has no final newline.
type splitter struct {
	hub  *Hub
	file *sink // the pool's own file, or nil for the main log

	mu     sync.Mutex
	tags   tags
	held   []byte // the start of a line
	closed bool
}

func (s *splitter) open(cfg config.LogFile) (err error) {
	if cfg.Path != "" {
		s.file, err = s.hub.acquire(cfg, s.tags.slot)
	}
	return err
}

func (s *splitter) write(job string, chunk []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return
	}
	if job != s.tags.job {
		s.endLine()
		s.tags.job = job
	}
	for len(chunk) > 0 {
		chunk = chunk[s.consume(chunk):]
	}
}

// consume emits or holds the start of chunk, and returns how many bytes that was.
func (s *splitter) consume(chunk []byte) int {
	chunk = chunk[:min(len(chunk), maxLine+1-len(s.held))]
	end := bytes.IndexByte(chunk, '\n') + 1
	switch {
	case end == 0:
		end = len(chunk)
		s.held = append(s.held, chunk...)
		if len(s.held) > maxLine {
			piece := splitPoint(s.held)
			s.emit(s.held[:piece])
			s.held = append(s.held[:0], s.held[piece:]...)
		}
	case len(s.held) > 0:
		s.held = append(s.held, chunk[:end]...)
		s.emit(s.held)
		s.held = s.held[:0]
	default:
		end = bytes.LastIndexByte(chunk, '\n') + 1
		s.emit(chunk[:end])
	}
	return end
}

// splitPoint returns where to split a text that is longer than maxLine, so that no character is torn.
func splitPoint[T string | []byte](text T) int {
	for i := maxLine; i > maxLine-utf8.UTFMax; i-- {
		if utf8.RuneStart(text[i]) {
			return i
		}
	}
	return maxLine
}

func (s *splitter) flush() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.endLine()
}

func (s *splitter) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.endLine()
	if s.file != nil && !s.closed {
		s.hub.release(s.file)
	}
	s.closed = true
}

func (s *splitter) endLine() {
	if len(s.held) > 0 {
		s.emit(append(s.held, '\n'))
	}
	s.held = nil // an idle worker should not keep the room that a long line took
}

func (s *splitter) emit(run []byte) {
	s.tags.time = time.Now()
	s.hub.history.add(record{tags: s.tags}, run)
	if s.file != nil {
		s.file.add(run, rankOutput, s)
	} else {
		s.emitTagged(run)
	}
}

// emitTagged formats a run for the main log. It hands over a block at a time, because tags can make a run of short
// lines a hundred times longer.
func (s *splitter) emitTagged(run []byte) {
	f, buf := s.hub.format, newBuffer()
	defer buf.free()
	out := f.appendHead(buf.bytes, &s.tags)
	head := len(out)
	for len(run) > 0 {
		line, rest, continues := nextLine(run)
		out = f.appendTail(f.appendEscaped(append(out, out[:head]...), line), continues, nil)
		if run = rest; len(run) == 0 || len(out) >= blockSize {
			s.hub.main.add(out[head:], rankOutput, nil)
			out = out[:head]
		}
	}
	buf.bytes = out
}
