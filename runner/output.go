package runner

import (
	"errors"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
)

// Output receives what a process and its descendants print. It must not keep a chunk.
type Output interface {
	Stdout(chunk []byte)
	Stderr(chunk []byte)
	// Joined asks for both streams through Stdout, in one pipe, which alone keeps the order between them.
	Joined() bool
	// Close is called when the last writer has gone, which a background child can put off past the process's end.
	Close()
}

// SyncOutput returns once all that has been printed so far has reached the Output.
func (p *Process) SyncOutput() {
	for _, pump := range p.pumps {
		pump.sync()
	}
}

func startOutput(output Output, stdout, stderr *os.File) []*pump {
	if stderr == nil {
		return []*pump{startPump(stdout, output.Stdout, output.Close)}
	}
	var closed atomic.Int32
	onClose := func() {
		if closed.Add(1) == 2 {
			output.Close()
		}
	}
	return []*pump{startPump(stdout, output.Stdout, onClose), startPump(stderr, output.Stderr, onClose)}
}

// A chunk holds all that a pipe of the default size can. Pumps borrow one only while there is something to read.
type chunk [64 << 10]byte

var chunks = sync.Pool{New: func() any { return new(chunk) }}

// pump passes on what arrives in a pipe.
type pump struct {
	mu   sync.Mutex // held from a read until its bytes are passed on, which keeps them in order
	fd   int        // -1 once the pipe is closed
	sink func([]byte)
}

func startPump(pipe *os.File, sink func([]byte), onClose func()) *pump {
	p := &pump{sink: sink}
	raw, _ := pipe.SyscallConn() // fails only for a nil file
	_ = raw.Control(func(fd uintptr) { p.fd = int(fd) })
	go func() {
		_ = raw.Read(func(uintptr) (ended bool) {
			for {
				if n, err := p.move(); n <= 0 {
					return !errors.Is(err, syscall.EAGAIN)
				}
			}
		})
		p.mu.Lock()
		p.fd = -1
		p.mu.Unlock()
		_ = pipe.Close()
		onClose()
	}()
	return p
}

// move passes on one chunk without waiting for it.
func (p *pump) move() (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.fd < 0 {
		return 0, nil
	}
	buffer := chunks.Get().(*chunk)
	defer chunks.Put(buffer)
	n, err := syscall.Read(p.fd, buffer[:])
	if n > 0 {
		p.sink(buffer[:n])
	}
	return n, err
}

// sync empties the pipe. It is bounded by the largest size of a pipe, because a background child may print for ever.
func (p *pump) sync() {
	for range 16 {
		if n, _ := p.move(); n < len(chunk{}) {
			return
		}
	}
}
