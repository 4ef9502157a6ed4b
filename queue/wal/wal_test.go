package wal

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"slices"
	"sync"
	"testing"
)

const testSegment = 256

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func collect(records *[]string) Visitor {
	return func(_ uint32, record []byte) error {
		*records = append(*records, string(record))
		return nil
	}
}

// written returns a closed log of several segments, and its records.
func written(t testing.TB) (dir OSDir, records []string) {
	dir = OSDir(t.TempDir())
	l, _, err := Open(dir, testSegment, nil)
	must(t, err)
	for i := range 20 {
		records = append(records, fmt.Sprintf("record number %d", i))
		must(t, l.Prepare(0))
		l.Append([]byte("record "), []byte(records[i][len("record "):]))
	}
	must(t, l.Close())
	return dir, records
}

func TestConcurrentRecordsComeBackInOrder(t *testing.T) {
	dir := OSDir(t.TempDir())
	l, _, err := Open(dir, 4096, nil)
	must(t, err)
	var running sync.WaitGroup
	for writer := range 4 {
		running.Go(func() {
			for i := range 50 {
				body := make([]byte, []int{0, 10, 300, largeBody}[i%4])
				if err := errors.Join(l.Prepare(0), l.Sync(l.Append([]byte{byte(writer), byte(i)}, body))); err != nil {
					t.Error(err)
				}
			}
		})
	}
	running.Wait()
	must(t, l.Close())
	var next [4]byte
	must(t, Read(dir, func(_ uint32, record []byte) error {
		if record[1] != next[record[0]] {
			return fmt.Errorf("got record %d, want %d", record[1], next[record[0]])
		}
		next[record[0]]++
		return nil
	}))
	if next != [4]byte{50, 50, 50, 50} {
		t.Fatalf("got %v records", next)
	}
}

func TestEachFlippedByteIsNoticedAndCostsOneRecordAtMost(t *testing.T) {
	dir, want := written(t)
	for number := uint32(1); number <= 3; number++ {
		path := dir.Path(segmentName(number))
		data, err := os.ReadFile(path)
		must(t, err)
		file, err := os.OpenFile(path, os.O_WRONLY, 0)
		must(t, err)
		for offset := range int64(len(bytes.TrimRight(data, "\x00"))) {
			_, err := file.WriteAt([]byte{data[offset] ^ 0x10}, offset)
			must(t, err)
			var saved []string
			damage, ok := errors.AsType[*Damage](Read(dir, collect(new([]string))))
			if !ok || damage.Path != path || damage.Offset > offset || damage.Offset < offset-30 {
				t.Fatalf("a flip at %d of %s gave %v", offset, path, damage)
			}
			lost, err := Salvage(dir, collect(&saved))
			if err != nil || len(lost) != 1 || len(saved) < len(want)-1 {
				t.Fatalf("a flip at %d of %s: saved %d records, lost %v, %v", offset, path, len(saved), lost, err)
			}
			_, err = file.WriteAt(data[offset:offset+1], offset)
			must(t, err)
		}
		must(t, file.Close())
	}
}

func TestMissingSegmentIsDamage(t *testing.T) {
	for number := uint32(1); number <= 3; number++ {
		dir, _ := written(t)
		must(t, dir.Remove(segmentName(number)))
		_, _, err := Open(dir, testSegment, collect(new([]string)))
		if damage, ok := errors.AsType[*Damage](err); !ok || damage.Cause != causeMissing {
			t.Fatalf("without segment %d: got %v", number, err)
		}
		if lost, err := Salvage(dir, collect(new([]string))); err != nil || len(lost) == 0 {
			t.Fatalf("without segment %d: got %v, %v", number, lost, err)
		}
	}
}

func TestLogOpensWithoutItsMark(t *testing.T) {
	dir, want := written(t)
	must(t, dir.Remove(markName))
	var got []string
	l, torn, err := Open(dir, testSegment, collect(&got))
	if err != nil || torn != nil || !slices.Equal(got, want) {
		t.Fatalf("got %q, %v, %v", got, torn, err)
	}
	must(t, l.Close())
}

func TestHollowSegmentIsPassedOver(t *testing.T) {
	dir, _ := written(t)
	var want, got []string
	l, _, err := Open(dir, testSegment, func(segment uint32, record []byte) error {
		if segment != 2 {
			want = append(want, string(record))
		}
		return nil
	})
	must(t, err)
	must(t, errors.Join(l.Hollow(2), l.Close(), Read(dir, collect(&got))))
	if lost, err := Salvage(dir, collect(new([]string))); !slices.Equal(got, want) || len(lost) > 0 || err != nil {
		t.Fatalf("got %q, want %q; lost %v, %v", got, want, lost, err)
	}
}

func TestNewerFormatIsRefused(t *testing.T) {
	for _, name := range []string{markName, segmentName(2)} {
		dir, _ := written(t)
		data, err := dir.Read(name, nil)
		must(t, err)
		binary.LittleEndian.PutUint32(data[8:], Version+1)
		binary.LittleEndian.PutUint32(data[16:], crc32.Checksum(data[:16], castagnoli))
		must(t, os.WriteFile(dir.Path(name), data, 0o600))
		_, _, openErr := Open(dir, testSegment, collect(new([]string)))
		_, salvageErr := Salvage(dir, collect(new([]string)))
		if !errors.Is(openErr, ErrNewerFormat) || !errors.Is(salvageErr, ErrNewerFormat) {
			t.Fatalf("got %v and %v", openErr, salvageErr)
		}
	}
}

// files is a Dir that can only be read.
type files struct {
	Dir
	data map[string][]byte
}

func (f files) Path(name string) string { return name }

func (f files) List() (names []string, _ error) {
	for name := range f.data {
		names = append(names, name)
	}
	return names, nil
}

func (f files) Read(name string, _ []byte) ([]byte, error) { return slices.Clone(f.data[name]), nil }

func FuzzReader(f *testing.F) {
	dir, _ := written(f)
	names := []string{markName, segmentName(1), segmentName(2)}
	var seed [3][]byte
	for i, name := range names {
		seed[i], _ = dir.Read(name, nil)
	}
	f.Add(seed[0], seed[1], seed[2])
	f.Add([]byte{}, seed[1], seed[2][:100])
	f.Fuzz(func(t *testing.T, mark, first, second []byte) {
		dir := files{data: map[string][]byte{names[0]: mark, names[1]: first, names[2]: second}}
		var read, saved []string
		readErr := Read(dir, collect(&read))
		lost, err := Salvage(dir, collect(&saved))
		if err != nil {
			return
		}
		if len(saved) < len(read) || !slices.Equal(saved[:len(read)], read) {
			t.Fatalf("a start reads %q, but a repair saves %q", read, saved)
		}
		if readErr != nil && len(lost) == 0 {
			t.Fatalf("a start fails with %q, but a repair finds nothing wrong", readErr)
		}
	})
}
