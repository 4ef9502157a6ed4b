package wal

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"strconv"
	"strings"
)

// Version is the format that this package reads and writes. It covers the callers' records too.
const Version = 1

// FrameSize is what the log adds to each record, in bytes.
const FrameSize = 12

const (
	magic      = "beanrow\n"
	headerSize = 20
	hollowSize = headerSize + 4 // no frame ends there, so only Hollow makes a file of this size
	markName   = "mark"
)

// ErrNewerFormat refuses a log that a later release has written.
var ErrNewerFormat = errors.New("the log has a newer format")

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Position is a place in the log. A later place is a greater number.
type Position uint64

func position(segment uint32, offset int64) Position {
	return Position(segment)<<32 | Position(offset)
}

// Segment returns the number of the segment. The first is 1.
func (p Position) Segment() uint32 { return uint32(p >> 32) }

// Offset returns the distance from the start of the segment's file.
func (p Position) Offset() int64 { return int64(uint32(p)) }

func segmentName(number uint32) string {
	return fmt.Sprintf("%010d.wal", number)
}

func segmentNumber(name string) (uint32, bool) {
	number, err := strconv.ParseUint(strings.TrimSuffix(name, ".wal"), 10, 32)
	return uint32(number), err == nil && number > 0 && name == segmentName(uint32(number))
}

func header(number uint32) []byte {
	b := binary.LittleEndian.AppendUint32([]byte(magic), Version)
	b = binary.LittleEndian.AppendUint32(b, number)
	return binary.LittleEndian.AppendUint32(b, crc32.Checksum(b, castagnoli))
}

// parseHeader returns the number in an intact header, or else 0.
func parseHeader(path string, data []byte) (uint32, error) {
	if len(data) < headerSize || string(data[:len(magic)]) != magic ||
		crc32.Checksum(data[:16], castagnoli) != binary.LittleEndian.Uint32(data[16:]) {
		return 0, nil
	}
	if version := binary.LittleEndian.Uint32(data[8:]); version > Version {
		return 0, fmt.Errorf("%w: %s has version %d, and this beanrow reads version %d; upgrade beanrow",
			ErrNewerFormat, path, version, Version)
	}
	return binary.LittleEndian.Uint32(data[12:]), nil
}

// tag ties a frame to its length and its place. So zeros are never a frame, nor is a copy of one inside a record,
// and a search for the next intact frame needs no checksum at each byte.
func tag(at Position, length uint32) uint32 {
	const golden = 0x9E3779B97F4A7C15
	return uint32((uint64(at)*golden+uint64(length))*golden>>32) | 1
}

// appendFrame appends what precedes a record that is made of head and body.
func appendFrame(b []byte, at Position, head, body []byte) []byte {
	length := uint32(len(head) + len(body))
	t := tag(at, length)
	sum := crc32.Update(t, castagnoli, head)
	if len(body) > 0 {
		sum = crc32.Update(sum, castagnoli, body)
	}
	b = binary.LittleEndian.AppendUint32(b, length)
	b = binary.LittleEndian.AppendUint32(b, t)
	return binary.LittleEndian.AppendUint32(b, sum)
}

// parseFrame returns the record at the start of data, if it is intact. An empty record seals its segment.
func parseFrame(data []byte, at Position) (record []byte, ok bool) {
	if len(data) < FrameSize {
		return nil, false
	}
	length, t := binary.LittleEndian.Uint32(data), binary.LittleEndian.Uint32(data[4:])
	if t != tag(at, length) || int64(length) > int64(len(data)-FrameSize) {
		return nil, false
	}
	record = data[FrameSize : FrameSize+int(length)]
	return record, crc32.Update(t, castagnoli, record) == binary.LittleEndian.Uint32(data[8:])
}

// mark says which part of the log must be intact. It has a file of its own, because damage that zeroes the last
// records would take a mark among them along. It may lag behind the truth, but is never ahead of it.
type mark struct {
	oldest uint32 // 0 if the mark is missing or damaged
	synced Position
}

func (m mark) encode() []byte {
	record := binary.LittleEndian.AppendUint64(nil, uint64(m.synced))
	return append(appendFrame(header(m.oldest), headerSize, record, nil), record...)
}

func parseMark(path string, data []byte) (mark, error) {
	oldest, err := parseHeader(path, data)
	if oldest == 0 {
		return mark{}, err
	}
	record, ok := parseFrame(data[headerSize:], headerSize)
	if !ok || len(record) != 8 {
		return mark{}, nil
	}
	return mark{oldest: oldest, synced: Position(binary.LittleEndian.Uint64(record))}, nil
}
