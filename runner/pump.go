package runner

import (
	"errors"
	"os"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// A chunk holds all that a pipe of the default size can. Pumps borrow one only while there is something to read.
type chunk [64 << 10]byte

var chunks = sync.Pool{New: func() any { return new(chunk) }}

const (
	// nap is how long a pump leaves its pipe to the syncs, and so how late it may be for a sudden flood.
	nap = 2 * time.Millisecond
	// trickle is the most that may come between two syncs if the writer is not to miss the pump.
	trickle = 16 << 10
)

// pump passes on what arrives in a pipe.
//
// Each write to a watched pipe wakes this process, which costs the writer more than a quick job does. So while syncs
// come thick and fast and empty the pipe anyway, the pump stops watching it.
type pump struct {
	sink func([]byte)

	mu     sync.Mutex // held from a read until its bytes are passed on, which keeps them in order
	fd     int        // -1 once the pipe is closed
	synced time.Time
	tended bool // the last two syncs were less than a nap apart, with at most a trickle between them
	moved  int  // bytes since the last sync
}

func startPump(pipe *os.File, sink func([]byte), onClose func()) *pump {
	p := &pump{sink: sink}
	raw, _ := pipe.SyscallConn() // fails only for a nil file
	_ = raw.Control(func(fd uintptr) { p.fd = int(fd) })
	go func() {
		defer onClose()
		for {
			fd := p.watch(pipe)
			p.mu.Lock()
			p.fd = fd
			p.mu.Unlock()
			if _ = pipe.Close(); fd < 0 {
				return
			}
			for napping := true; napping; napping = p.needless() {
				time.Sleep(nap)
			}
			pipe = os.NewFile(uintptr(fd), "pipe")
		}
	}()
	return p
}

// watch moves output as it arrives, and returns -1 at its end. If the pump becomes needless first, or the kernel
// refuses to watch, it returns another descriptor for the pipe, since Go watches a File until it is closed.
func (p *pump) watch(pipe *os.File) (unwatched int) {
	unwatched = -1
	duplicate := func(fd uintptr) {
		if another, err := unix.FcntlInt(fd, unix.F_DUPFD_CLOEXEC, 0); err == nil {
			unwatched = another
		}
	}
	raw, _ := pipe.SyscallConn()
	refusal := raw.Read(func(fd uintptr) (over bool) {
		n, err := p.move()
		for n > 0 {
			n, err = p.move()
		}
		if !errors.Is(err, syscall.EAGAIN) {
			return true
		}
		if p.needless() {
			duplicate(fd)
		}
		return unwatched >= 0
	})
	if refusal != nil {
		_ = raw.Control(duplicate)
	}
	return unwatched
}

func (p *pump) needless() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.tended && p.moved <= trickle && time.Since(p.synced) < nap
}

func (p *pump) move() (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.read()
}

// read passes on one chunk without waiting for it. It needs the lock.
func (p *pump) read() (int, error) {
	if p.fd < 0 {
		return 0, nil
	}
	buffer := chunks.Get().(*chunk)
	defer chunks.Put(buffer)
	n, err := syscall.Read(p.fd, buffer[:])
	if n > 0 {
		p.moved += n
		p.sink(buffer[:n])
	}
	return n, err
}

// sync empties the pipe. It is bounded by the largest size of a pipe, because a background child may print for ever.
func (p *pump) sync(now time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for range 16 {
		if n, _ := p.read(); n < len(chunk{}) {
			break
		}
	}
	p.tended = now.Sub(p.synced) < nap && p.moved <= trickle
	p.synced, p.moved = now, 0
}
