// Package wal is a write-ahead log of opaque records, in checksummed and preallocated segment files.
//
// A record passes three stages. Append orders it in memory, Flush hands it to the kernel, where it outlasts the
// process, and Sync makes it outlast a power cut. Callers that flush or sync together share one system call, and no
// stage waits for a later one. The package has no goroutine and no timer: its caller decides when to sync, when to
// prepare the next segment and when to drop the oldest. docs/log-format.md describes the files.
package wal

import (
	"errors"
	"sync"
	"sync/atomic"
)

const (
	// A body of this size is written from where it lies instead of being copied.
	largeBody = 64 << 10
	// A write buffer that grew beyond this size is not kept.
	largeBuffer = 1 << 20
)

// Log is an open log. It is safe for concurrent use.
type Log struct {
	dir         Dir
	segmentSize int64

	mu       sync.Mutex // never held during I/O
	end      Position
	pending  []chunk // appended but not written
	active   *segment
	spare    *segment
	unsynced []*segment // the open segments, ending with the active one
	sealed   []int64    // the lengths of the segments before the active one
	synced   Position
	syncing  bool
	syncDone sync.Cond
	noSpare  error // why the next segment could not be made
	noWrite  error // why pending could not be written for want of space

	written atomic.Uint64 // a Position
	cramped atomic.Bool
	failure atomic.Pointer[error]

	writeMu  sync.Mutex
	recycled []chunk

	spareMu sync.Mutex

	markMu   sync.Mutex
	mark     mark
	markFile File
}

// chunk is one write.
type chunk struct {
	segment  *segment
	offset   int64
	data     []byte
	borrowed bool
}

// Append adds the record that is made of head and body, and returns the position after it. The body must not change
// afterwards, and the head must not be empty. Append does no I/O and cannot fail: without a spare segment to go on
// in, the active one grows.
func (l *Log) Append(head, body []byte) Position {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.spare != nil && !fits(len(head)+len(body), l.end.Offset(), l.active) {
		l.rotate()
	}
	l.append(head, body)
	if l.noSpare != nil {
		l.assess()
	}
	return l.end
}

func (l *Log) append(head, body []byte) {
	c := l.openChunk()
	c.data = append(appendFrame(c.data, l.end, head, body), head...)
	l.end += Position(FrameSize + len(head))
	if len(body) < largeBody {
		c.data = append(c.data, body...)
	} else {
		l.pending = append(l.pending, chunk{segment: l.active, offset: l.end.Offset(), data: body, borrowed: true})
	}
	l.end += Position(len(body))
}

// openChunk returns the chunk that ends at the end of the log and can take more.
func (l *Log) openChunk() *chunk {
	n := len(l.pending)
	if n > 0 && l.pending[n-1].segment == l.active && !l.pending[n-1].borrowed {
		return &l.pending[n-1]
	}
	var buffer []byte
	if n < cap(l.pending) {
		buffer = l.pending[:n+1][n].data[:0]
	}
	l.pending = append(l.pending, chunk{segment: l.active, offset: l.end.Offset(), data: buffer})
	return &l.pending[n]
}

// Flush returns once the log is written up to a position. If that fails for want of space, a later call tries again.
func (l *Log) Flush(upTo Position) error {
	if Position(l.written.Load()) >= upTo {
		return nil
	}
	l.writeMu.Lock()
	defer l.writeMu.Unlock()
	if Position(l.written.Load()) >= upTo {
		return nil
	}
	if err := l.Failure(); err != nil {
		return err
	}

	l.mu.Lock()
	batch, end, retrying := l.pending, l.end, l.noWrite != nil
	l.pending, l.recycled = l.recycled, nil
	l.mu.Unlock()

	for i := range batch {
		c := &batch[i]
		if _, err := c.segment.file.WriteAt(c.data, c.offset); err != nil {
			return l.writeFailed(batch[i:], err)
		}
		if c.borrowed || cap(c.data) > largeBuffer {
			c.data = nil
		}
	}
	l.recycled = batch[:0]
	l.written.Store(uint64(end))
	if retrying {
		l.note(&l.noWrite, nil)
	}
	return nil
}

func (l *Log) writeFailed(unwritten []chunk, err error) error {
	if !OutOfSpace(err) {
		return l.fail(err)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.pending = append(unwritten[:len(unwritten):len(unwritten)], l.pending...)
	l.noWrite = err
	l.assess()
	return err
}

// Sync returns once the log is durable up to a position. One caller at a time syncs, for all who have appended.
func (l *Log) Sync(upTo Position) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	for l.synced < upTo && l.syncing {
		l.syncDone.Wait()
	}
	if l.synced >= upTo {
		return nil
	}
	l.syncing = true
	end := l.end
	l.mu.Unlock()
	synced, err := l.sync(end)
	l.mu.Lock()
	l.syncing = false
	l.synced = max(l.synced, synced)
	l.syncDone.Broadcast()
	if l.synced >= upTo {
		return nil
	}
	return err
}

// sync goes ahead on a full disk too, since making room depends on what was written before.
func (l *Log) sync(upTo Position) (Position, error) {
	noSpace := l.Flush(upTo)
	if err := l.Failure(); err != nil {
		return 0, err
	}
	written := Position(l.written.Load())
	for {
		l.mu.Lock()
		s := l.unsynced[0]
		l.mu.Unlock()
		// A failed sync is never tried again: the kernel has dropped the pages, and would report success.
		if err := s.file.Sync(); err != nil {
			return 0, l.fail(err)
		}
		if s.number == written.Segment() {
			break
		}
		l.retire(s)
	}
	// The records are safe without the mark, which only helps to tell damage from a torn tail.
	_ = l.writeMark(0, written)
	return written, noSpace
}

// End returns the position after the last record.
func (l *Log) End() Position {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.end
}

// Failure returns the write or sync error that has stopped the log for good, if there was one.
func (l *Log) Failure() error {
	if err := l.failure.Load(); err != nil {
		return *err
	}
	return nil
}

func (l *Log) fail(err error) error {
	l.failure.CompareAndSwap(nil, &err)
	return l.Failure()
}

// Close syncs the log and closes its files. No Append may follow.
func (l *Log) Close() error {
	err := l.Sync(l.End())
	if err == nil {
		err = l.saveMark(0, l.End())
	}
	l.spareMu.Lock()
	defer l.spareMu.Unlock()
	_ = l.fail(errors.New("the log is closed"))
	return errors.Join(err, l.closeFiles())
}

func (l *Log) closeFiles() error {
	l.mu.Lock()
	files := []File{l.markFile}
	for _, s := range append([]*segment{l.active, l.spare}, l.unsynced[:max(0, len(l.unsynced)-1)]...) {
		if s != nil {
			files = append(files, s.file)
		}
	}
	l.mu.Unlock()
	var err error
	for _, file := range files {
		if file != nil {
			err = errors.Join(err, file.Close())
		}
	}
	return err
}
