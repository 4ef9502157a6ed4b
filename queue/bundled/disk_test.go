package bundled

import (
	"bytes"
	"io/fs"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"syscall"
	"testing"

	"github.com/beanrow/beanrow/queue/queuetest"
	"github.com/beanrow/beanrow/queue/wal"
)

// A power cut tears a write at multiples of this, which is far finer than a real disk does.
const sector = 64

// disk is a simulated wal.Dir that knows what has been synced.
type disk struct {
	mu       sync.Mutex
	names    map[string]*file
	durable  map[string]*file
	capacity int   // 0 is endless
	noWrites bool  // even overwriting needs space, as on a copy-on-write file system
	syncErr  error // the next sync of a file fails with it, and loses that file's unsynced writes
	syncs    int
	observe  func() // runs before each change, with the lock held
}

type file struct {
	disk          *disk
	data, durable []byte
	unsynced      []edit
}

// edit writes data at an offset, or cuts the file there if data is nil.
type edit struct {
	offset int
	data   []byte
}

func (e edit) apply(data []byte) []byte {
	if end := e.offset + len(e.data); end > len(data) {
		data = append(data, make([]byte, end-len(data))...)
	}
	if e.data == nil {
		return data[:e.offset]
	}
	copy(data[e.offset:], e.data)
	return data
}

func newDisk() *disk {
	return &disk{names: map[string]*file{}, durable: map[string]*file{}}
}

func (d *disk) open(t testing.TB, o Options) *Queue {
	t.Helper()
	if o.SegmentSize == 0 {
		o.SegmentSize = smallSegment
	}
	q, err := open(d, o, func() {})
	queuetest.Must(t, err)
	t.Cleanup(func() { _ = q.Close() })
	return q
}

func (d *disk) with(f func()) {
	d.mu.Lock()
	defer d.mu.Unlock()
	f()
}

func (d *disk) change() func() {
	d.mu.Lock()
	if d.observe != nil {
		d.observe()
	}
	return d.mu.Unlock
}

func (d *disk) used() (n int) {
	for _, f := range d.names {
		n += len(f.data)
	}
	return n
}

// afterKill returns the disk as the next process finds it: all writes are there, and still not synced.
func (d *disk) afterKill() *disk {
	image := newDisk()
	image.capacity, image.noWrites = d.capacity, d.noWrites
	copies := map[*file]*file{}
	for _, names := range [][2]map[string]*file{{d.names, image.names}, {d.durable, image.durable}} {
		for name, f := range names[0] {
			if copies[f] == nil {
				copies[f] = &file{image, bytes.Clone(f.data), bytes.Clone(f.durable), slices.Clone(f.unsynced)}
			}
			names[1][name] = copies[f]
		}
	}
	return image
}

// afterPowerCut returns a disk with what was synced, and any part of what was not.
func (d *disk) afterPowerCut(random *rand.Rand) *disk {
	image := newDisk()
	odds := []float64{0, 0.5, 0.9}[random.IntN(3)]
	all := maps.Clone(d.durable)
	maps.Copy(all, d.names)
	for _, name := range slices.Sorted(maps.Keys(all)) {
		f := d.durable[name]
		if random.IntN(2) == 0 {
			f = d.names[name]
		}
		if f == nil {
			continue
		}
		data := bytes.Clone(f.durable)
		for _, e := range f.unsynced {
			if random.Float64() < odds {
				data = e.apply(data)
			}
		}
		image.names[name] = &file{disk: image, data: data, durable: bytes.Clone(data)}
	}
	image.durable = maps.Clone(image.names)
	return image
}

func (d *disk) killed() (image *disk) {
	d.with(func() { image = d.afterKill() })
	return image
}

func (d *disk) Path(name string) string { return "disk/" + name }

func (d *disk) List() (names []string, _ error) {
	d.with(func() { names = slices.Collect(maps.Keys(d.names)) })
	return names, nil
}

func (d *disk) Read(name string, buffer []byte) ([]byte, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.names[name] == nil {
		return nil, fs.ErrNotExist
	}
	return append(buffer[:0], d.names[name].data...), nil
}

func (d *disk) Open(name string) (wal.File, error) {
	defer d.change()()
	if d.names[name] == nil {
		d.names[name] = &file{disk: d}
	}
	return d.names[name], nil
}

func (d *disk) Remove(name string) error {
	defer d.change()()
	delete(d.names, name)
	return nil
}

func (d *disk) Sync() error {
	defer d.change()()
	d.durable = maps.Clone(d.names)
	return nil
}

func (f *file) WriteAt(data []byte, offset int64) (n int, _ error) {
	d := f.disk
	defer d.change()()
	room := len(data)
	if d.capacity > 0 {
		room = max(0, len(f.data)+max(0, d.capacity-d.used())-int(offset))
	}
	for n < len(data) {
		at := int(offset) + n
		part := bytes.Clone(data[n:min(len(data), n+sector-at%sector)])
		if d.noWrites || n+len(part) > room {
			return n, syscall.ENOSPC
		}
		f.edit(edit{at, part})
		n += len(part)
	}
	return n, nil
}

func (f *file) edit(e edit) {
	f.data, f.unsynced = e.apply(f.data), append(f.unsynced, e)
}

func (f *file) Truncate(size int64) error {
	defer f.disk.change()()
	f.edit(edit{offset: int(size)})
	return nil
}

func (f *file) Sync() error {
	defer f.disk.change()()
	f.disk.syncs++
	edits := f.unsynced
	f.unsynced = nil
	if err := f.disk.syncErr; err != nil {
		f.disk.syncErr = nil
		return err
	}
	for _, e := range edits {
		f.durable = e.apply(f.durable)
	}
	return nil
}

func (f *file) Close() error { return nil }
