// Package logs carries beanrow's own events and its workers' output to standard error, to files and to readers of
// the live log.
//
// Output travels as runs of whole lines, so locks and clock reads are paid per read from a worker's pipe and not per
// line. Each destination has a bounded queue and writes in the background: none can stop a job or exhaust memory.
package logs

import (
	"fmt"
	"io"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/beanrow/beanrow/config"
)

// closeTimeout bounds how long Close waits for destinations that are slow but still moving.
const closeTimeout = 5 * time.Second

// Hub is the log of one beanrow process. Its methods may be called from any goroutine.
type Hub struct {
	level   slog.Level
	format  format
	main    *sink
	history history
	dropped atomic.Uint64

	mu    sync.Mutex
	sinks map[*sink]int // each open sink, with its number of users
}

// New opens the log that cfg describes. Without a file it writes to stderr, which it never closes.
func New(cfg config.Log, stderr io.Writer) (*Hub, error) {
	h := &Hub{level: cfg.Level, format: textFormat, sinks: map[*sink]int{}}
	if cfg.JSON {
		h.format = jsonFormat
	}
	var err error
	if cfg.File.Path != "" {
		h.main, err = h.acquire(cfg.File, 0)
		if err != nil {
			return nil, err
		}
		return h, nil
	}
	dest, err := borrow("standard error", stderr)
	if err != nil {
		return nil, fmt.Errorf("cannot log to standard error: %w", err)
	}
	h.main = newSink(h, dest)
	h.sinks[h.main] = 1
	return h, nil
}

// Logger returns the logger for beanrow's own events. The attributes pool, slot and job become the tags of the line.
func (h *Hub) Logger() *slog.Logger {
	return slog.New(&handler{hub: h})
}

// Dropped returns how many lines were lost because a destination was blocked or failing.
func (h *Hub) Dropped() uint64 {
	return h.dropped.Load()
}

// Reopen makes each log file start again at its path, after another program has moved it away.
func (h *Hub) Reopen() {
	for _, s := range h.openSinks() {
		s.requestReopen()
	}
}

// Close writes what is queued, gives up on destinations that are blocked, and ends each Tail. Close the outputs
// first, for their partial lines. Whatever is logged later is discarded.
func (h *Hub) Close() {
	deadline := time.Now().Add(closeTimeout)
	// The main log goes last, because the others report their losses to it.
	for _, s := range h.openSinks() {
		if s != h.main {
			s.shut(deadline)
		}
	}
	h.main.shut(deadline.Add(patience))
	h.history.close()
}

func (h *Hub) openSinks() []*sink {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Collect(maps.Keys(h.sinks))
}

// acquire returns the one sink of a file, under whichever name it was opened before. The caller releases it.
func (h *Hub) acquire(cfg config.LogFile, slot int) (*sink, error) {
	name := cfg.Path.For(slot)
	at, err := locate(name)
	if err != nil {
		return nil, openError(name, err)
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	s := h.sinkAt(at)
	if s == nil {
		dest, err := openDestination(name, at)
		if err != nil {
			return nil, openError(name, err)
		}
		s = newSink(h, dest)
	} else if !s.dest.is(at.info) {
		s.requestReopen() // the file was deleted or moved, and nobody said so
	}
	if s != h.main {
		s.dest.rotation.Store(&rotation{maxSize: cfg.MaxSize, backups: cfg.Backups})
	}
	h.sinks[s]++
	return s, nil
}

func (h *Hub) sinkAt(at location) *sink {
	for s := range h.sinks {
		if s.dest.path == at.path || s.dest.is(at.info) {
			return s
		}
	}
	return nil
}

func openError(name string, err error) error {
	return fmt.Errorf("cannot write the log file %s: %w; make it writable or set another path", name, err)
}

func (h *Hub) release(s *sink) {
	h.mu.Lock()
	h.sinks[s]--
	h.mu.Unlock()
	h.retire(s)
}

// retire closes a sink that has no user and nothing left to write. Until then a new worker gets the same sink, so
// its lines cannot overtake those of the worker before it.
func (h *Hub) retire(s *sink) {
	h.mu.Lock()
	unused := h.sinks[s] == 0 && s.closeIfIdle()
	if unused {
		delete(h.sinks, s)
	}
	h.mu.Unlock()
	if unused {
		s.announceLosses()
	}
}

// publish sends one of beanrow's own events to the main log and to the history.
func (h *Hub) publish(e *Entry, rank rank) {
	h.history.add(record{tags: e.tags(), event: e}, nil)
	buf := newBuffer()
	buf.bytes = h.format.appendEntry(buf.bytes, e)
	h.main.add(buf.bytes, rank, nil)
	buf.free()
}

// notify reports trouble with the log itself, at any log level.
func (h *Hub) notify(msg string, attrs ...slog.Attr) {
	h.publish(newNotice(msg, attrs...), rankNotice)
}
