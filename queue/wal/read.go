package wal

import (
	"bytes"
	"fmt"
	"slices"
)

// Visitor receives each record with the number of its segment. The record is valid only during the call.
type Visitor func(segment uint32, record []byte) error

// Damage is a stretch of a log that cannot be read.
type Damage struct {
	Path   string `json:"file"`
	Offset int64  `json:"offset"`
	Bytes  int64  `json:"bytes"` // 0 where the extent is unknown
	Cause  string `json:"cause"`
}

func (d *Damage) Error() string {
	return fmt.Sprintf("%s is damaged at offset %d: %s", d.Path, d.Offset, d.Cause)
}

const (
	causeMissing = "the file is missing"
	causeHeader  = "the header is not intact"
	causeRecord  = "a record is cut short or fails its checksum"
)

// reader goes through a log without changing it.
type reader struct {
	dir     Dir
	mark    mark
	numbers []uint32 // of the segment files, ascending
	data    []byte   // the file that was loaded last

	sealed []int64  // the lengths of the segments before the last
	end    Position // after the last intact record, or 0 if the log has no segment yet
	torn   *Damage
}

func newReader(dir Dir) (*reader, error) {
	names, err := dir.List()
	if err != nil {
		return nil, err
	}
	r := &reader{dir: dir}
	for _, name := range names {
		if number, ok := segmentNumber(name); ok {
			r.numbers = append(r.numbers, number)
		}
	}
	slices.Sort(r.numbers)
	if slices.Contains(names, markName) {
		data, err := dir.Read(markName, nil)
		if err != nil {
			return nil, err
		}
		r.mark, err = parseMark(dir.Path(markName), data)
		return r, err
	}
	return r, nil
}

func (r *reader) oldest() uint32 {
	switch {
	case r.mark.oldest != 0:
		return r.mark.oldest
	case len(r.numbers) > 0:
		return r.numbers[0]
	}
	return 1
}

func (r *reader) damage(at Position, cause string) *Damage {
	return &Damage{Path: r.dir.Path(segmentName(at.Segment())), Offset: at.Offset(), Cause: cause}
}

// load reads a segment into r.data, and returns what is wrong with its start.
func (r *reader) load(number uint32) (cause string, err error) {
	if _, found := slices.BinarySearch(r.numbers, number); !found {
		r.data = r.data[:0]
		return causeMissing, nil
	}
	name := segmentName(number)
	if r.data, err = r.dir.Read(name, r.data); err != nil {
		return "", err
	}
	if stated, err := parseHeader(r.dir.Path(name), r.data); stated != number {
		return causeHeader, err
	}
	return "", nil
}

// run visits the intact records of the loaded segment from a position on, and returns where they end.
func (r *reader) run(at Position, visit Visitor) (end Position, sealed bool, err error) {
	if len(r.data) == hollowSize {
		return position(at.Segment(), hollowSize), true, nil
	}
	for {
		record, ok := parseFrame(r.data[at.Offset():], at)
		if !ok {
			return at, false, nil
		}
		if len(record) == 0 {
			return at + FrameSize, true, nil
		}
		if err := visit(at.Segment(), record); err != nil {
			return at, false, r.damage(at, err.Error())
		}
		at += Position(FrameSize + len(record))
	}
}

// replay visits the records up to the first that is not intact, which must lie in the part that was never synced.
func (r *reader) replay(visit Visitor) error {
	for number := r.oldest(); ; number++ {
		cause, err := r.load(number)
		if err != nil {
			return err
		}
		if cause != "" {
			if number == 1 && r.mark.synced == 0 && len(r.numbers) <= 1 && r.written(headerSize) == 0 {
				return nil // the log is new, or its creation was cut short
			}
			return r.damage(position(number, 0), cause)
		}
		end, sealed, err := r.run(position(number, headerSize), visit)
		if err != nil {
			return err
		}
		if !sealed {
			r.end = end
			return r.checkTail()
		}
		r.sealed = append(r.sealed, end.Offset())
	}
}

// checkTail looks at what follows the last intact record.
func (r *reader) checkTail() error {
	tail := r.damage(r.end, causeRecord)
	if r.end < r.mark.synced {
		return tail
	}
	tail.Bytes = r.written(r.end.Offset())
	later := reader{dir: r.dir, numbers: r.numbers}
	for _, number := range r.numbers {
		if number <= r.end.Segment() {
			continue
		}
		if _, err := later.load(number); err != nil {
			return err
		}
		written := later.written(headerSize)
		if written > 0 && r.mark.oldest == 0 {
			return tail // without the mark, nothing shows that those records were never synced
		}
		tail.Bytes += written
	}
	if tail.Bytes > 0 {
		r.torn = tail
	}
	return nil
}

// written counts the bytes of the loaded segment from an offset to the last one that is not zero.
func (r *reader) written(from int64) int64 {
	rest := r.data[min(from, int64(len(r.data))):]
	for len(rest) >= len(zeros) && bytes.Equal(rest[len(rest)-len(zeros):], zeros[:]) {
		rest = rest[:len(rest)-len(zeros)]
	}
	return int64(len(bytes.TrimRight(rest, "\x00")))
}

// Exists reports whether a directory has a segment, or a mark that says it had one.
func Exists(dir Dir) (bool, error) {
	r, err := newReader(dir)
	if err != nil {
		return false, err
	}
	return len(r.numbers) > 0 || r.mark.oldest != 0, nil
}

// Read visits the records that Open would, and changes nothing.
func Read(dir Dir, visit Visitor) error {
	r, err := newReader(dir)
	if err != nil {
		return err
	}
	return r.replay(visit)
}
