// Package eager reads an answer that is only microseconds away without going to sleep for it. Waking a core that has
// gone idle takes longer than a quick job or a loopback round trip does.
package eager

import (
	"io"
	"net"
	"runtime"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// A Reader stays awake this long, and only if its last answer came as quickly. Slower peers cost no CPU.
	patience = 200 * time.Microsecond
	// A peer that answers within this time is taken to be using a core.
	brisk = time.Millisecond
	// After it has found the cores taken, a Reader sleeps for so many answers.
	respite = 256
)

var (
	// Each exchange that stays awake needs a core for either side.
	room      = int32(runtime.GOMAXPROCS(0) / 2)
	exchanges atomic.Int32 // Readers that are waiting for a brisk peer
)

// Source is a pipe or a socket.
type Source interface {
	io.Reader
	syscall.Conn
}

// Reader reads answers from a Source. One goroutine uses it at a time.
type Reader struct {
	source Source
	raw    syscall.RawConn
	took   time.Duration // for the last answer
	asleep int           // answers left of a respite
}

// NewReader returns a Reader of a Source that is not nil.
func NewReader(source Source) *Reader {
	raw, _ := source.SyscallConn()
	return &Reader{source: source, raw: raw, took: brisk}
}

func (r *Reader) Read(p []byte) (int, error) {
	began := time.Now()
	if r.took < brisk {
		defer exchanges.Add(-1)
		switch {
		case exchanges.Add(1) > room:
			r.asleep = respite
		case r.asleep > 0:
			r.asleep--
		case r.took < patience:
			r.watch(began)
		}
	}
	n, err := r.source.Read(p)
	r.took = time.Since(began)
	return n, err
}

// watch leaves each error for the read to find.
func (r *Reader) watch(began time.Time) {
	_ = r.raw.Control(func(fd uintptr) {
		fds := []unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}
		for ready := 0; ready == 0 && time.Since(began) < patience; ready, _ = unix.Poll(fds, 0) {
			yield() // the peer may have been woken on this core
		}
	})
}

// conn is a socket that is read through a Reader.
type conn struct {
	net.Conn
	answers *Reader
}

// NewConn wraps a TCP or unix connection. The result is a syscall.Conn too.
func NewConn(socket net.Conn) net.Conn { return conn{socket, NewReader(socket.(Source))} }

func (c conn) Read(p []byte) (int, error)            { return c.answers.Read(p) }
func (c conn) SyscallConn() (syscall.RawConn, error) { return c.answers.raw, nil }
