package wal

import (
	"cmp"
	"errors"
)

// segment is an open segment file.
type segment struct {
	number uint32
	file   File
	size   int64 // preallocated
	length int64 // used, once it is sealed
}

var zeros [64 << 10]byte

// fits reports whether a segment has room at an offset for a record and the seal.
func fits(record int, offset int64, s *segment) bool {
	return s != nil && offset+int64(record)+2*FrameSize <= s.size
}

// Fits reports whether the log has space on the disk for a record of this size, and some left in reserve.
func (l *Log) Fits(record int) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.noSpare == nil && l.noWrite == nil &&
		(fits(record, l.end.Offset(), l.active) || fits(record, headerSize, l.spare))
}

// Full returns the error that keeps the log from growing. It lasts until a call of Prepare or Flush succeeds.
func (l *Log) Full() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return cmp.Or(l.noWrite, l.noSpare)
}

// Cramped reports that the log is full and down to the last of its reserve, which is best kept for the records that
// let the oldest segment go.
func (l *Log) Cramped() bool {
	return l.cramped.Load()
}

func (l *Log) assess() {
	l.cramped.Store(l.noWrite != nil || l.noSpare != nil && l.active.size-l.end.Offset() < l.segmentSize/4)
}

func (l *Log) note(condition *error, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	*condition = err
	l.assess()
}

// Usage describes the space that a log takes.
type Usage struct {
	Oldest, Active uint32 // segment numbers
	Excess         int64  // bytes on disk beyond an active and a spare segment of ordinary size
	Free           int64  // bytes left in the active segment
	Spare          bool   // whether the next segment is prepared
}

// Usage returns the space that the log takes now.
func (l *Log) Usage() Usage {
	l.mu.Lock()
	defer l.mu.Unlock()
	u := Usage{
		Oldest: l.active.number - uint32(len(l.sealed)),
		Active: l.active.number,
		Excess: max(0, max(l.active.size, l.end.Offset())-l.segmentSize),
		Free:   max(0, l.active.size-l.end.Offset()-FrameSize),
		Spare:  l.spare != nil,
	}
	for _, length := range l.sealed {
		u.Excess += length
	}
	return u
}

// Prepare makes sure of a spare segment that can take a record of this size.
func (l *Log) Prepare(record int) error {
	l.spareMu.Lock()
	defer l.spareMu.Unlock()
	if err := l.Failure(); err != nil {
		return err
	}
	l.mu.Lock()
	spare, number := l.spare, l.active.number+1
	if fits(record, headerSize, spare) {
		l.mu.Unlock()
		return nil
	}
	l.spare = nil
	l.mu.Unlock()

	var err, noSpare error
	if spare == nil {
		spare, err = l.createSegment(number, l.segmentSize)
		noSpare = err
	}
	if err == nil && !fits(record, headerSize, spare) {
		err = spare.grow(l.segmentSize + int64(record) + headerSize + 2*FrameSize)
	}

	l.mu.Lock()
	defer l.mu.Unlock()
	l.spare, l.noSpare = spare, noSpare
	l.assess()
	return err
}

func (l *Log) createSegment(number uint32, size int64) (*segment, error) {
	name := segmentName(number)
	file, err := l.dir.Open(name)
	if err != nil {
		return nil, err
	}
	s := &segment{number: number, file: file, size: headerSize}
	if _, err = file.WriteAt(header(number), 0); err == nil {
		if err = s.grow(size); err == nil {
			err = l.dir.Sync()
		}
	}
	if err != nil {
		_, _ = file.Close(), l.dir.Remove(name)
		return nil, err
	}
	return s, nil
}

// grow fills the file with real zeros. Space that is merely allocated would cost each later sync a commit of the
// file system's journal.
func (s *segment) grow(size int64) (err error) {
	for at := s.size; at < size && err == nil; {
		n := min(int64(len(zeros))-at%int64(len(zeros)), size-at)
		_, err = s.file.WriteAt(zeros[:n], at)
		at += n
	}
	if err == nil {
		err = s.file.Sync()
	}
	if err != nil {
		return errors.Join(err, s.file.Truncate(s.size))
	}
	s.size = size
	return nil
}

// Rotate seals the active segment, if a spare one is prepared.
func (l *Log) Rotate() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.spare != nil {
		l.rotate()
	}
}

func (l *Log) rotate() {
	l.append(nil, nil)
	l.active.length = l.end.Offset()
	l.sealed = append(l.sealed, l.active.length)
	l.active, l.spare = l.spare, nil
	l.unsynced = append(l.unsynced, l.active)
	l.end = position(l.active.number, headerSize)
}

// retire closes a segment that is sealed and synced. Errors can no longer harm its records.
func (l *Log) retire(s *segment) {
	if s.size-s.length > l.segmentSize/16 {
		_ = s.file.Truncate(s.length)
	}
	_ = s.file.Close()
	l.mu.Lock()
	defer l.mu.Unlock()
	l.unsynced = l.unsynced[1:]
}

// DropOldest removes the oldest segment, which must be sealed. The caller has synced whatever replaces its records,
// and makes one such call at a time.
func (l *Log) DropOldest() error {
	oldest := l.Usage().Oldest
	if err := l.Sync(position(oldest+1, headerSize)); err != nil {
		return err
	}
	if err := l.saveMark(oldest+1, 0); err != nil {
		return err
	}
	if err := l.dir.Remove(segmentName(oldest)); err != nil {
		return err
	}
	l.mu.Lock()
	l.sealed = l.sealed[1:]
	l.mu.Unlock()
	return l.dir.Sync()
}

// Hollow discards the records of a sealed segment that need not be the oldest, and takes no space to do so. The caller
// makes one such call or DropOldest at a time.
func (l *Log) Hollow(number uint32) error {
	if err := l.Sync(position(number+1, headerSize)); err != nil {
		return err
	}
	file, err := l.dir.Open(segmentName(number))
	if err != nil {
		return err
	}
	if err := errors.Join(file.Truncate(hollowSize), file.Sync(), file.Close()); err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.sealed[len(l.sealed)-int(l.active.number-number)] = hollowSize
	return nil
}

// writeMark moves the mark forward. A zero leaves that part as it is.
func (l *Log) writeMark(oldest uint32, synced Position) error {
	l.markMu.Lock()
	defer l.markMu.Unlock()
	l.mark = mark{oldest: max(l.mark.oldest, oldest), synced: max(l.mark.synced, synced)}
	_, err := l.markFile.WriteAt(l.mark.encode(), 0)
	return err
}

// saveMark is a durable writeMark. With no space for it, no mark is better than one that asks for a dropped segment.
func (l *Log) saveMark(oldest uint32, synced Position) error {
	err := l.writeMark(oldest, synced)
	if OutOfSpace(err) {
		err = l.markFile.Truncate(0)
	}
	if err != nil {
		return err
	}
	return l.markFile.Sync()
}
