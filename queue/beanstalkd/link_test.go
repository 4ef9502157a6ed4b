package beanstalkd_test

import (
	"bytes"
	"net"
	"sync"
	"testing"

	"github.com/beanrow/beanrow/queue/queuetest"
)

// link is a TCP proxy to a server, on which a test makes the network fail.
type link struct {
	addr string

	mu     sync.Mutex
	near   []net.Conn // the sides that face the clients
	far    []net.Conn
	dark   bool
	cutAt  []byte
	forged []byte // unless nil, what clients get instead of a reserved job
}

func newLink(t *testing.T, server string) *link {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	queuetest.Must(t, err)
	l := &link{addr: listener.Addr().String()}
	var accepting, copying sync.WaitGroup
	accepting.Go(func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			far, err := net.Dial("tcp", server)
			if err != nil {
				_ = near.Close()
				continue
			}
			l.change(func() { l.near, l.far = append(l.near, near), append(l.far, far) })
			copying.Go(func() { l.copy(far, near) })
			copying.Go(func() { l.copy(near, far) })
		}
	})
	t.Cleanup(func() {
		_ = listener.Close()
		accepting.Wait()
		l.cut()
		copying.Wait()
	})
	return l
}

func (l *link) change(change func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	change()
}

func (l *link) copy(to, from net.Conn) {
	buffer := make([]byte, 32<<10)
	for {
		n, err := from.Read(buffer)
		data := buffer[:n]
		var dark, cut bool
		l.change(func() {
			dark = l.dark
			if cut = l.cutAt != nil && bytes.Contains(data, l.cutAt); cut {
				l.cutAt = nil
			}
			if l.forged != nil && bytes.Contains(data, []byte("RESERVED")) {
				data = l.forged
			}
		})
		if cut || err != nil {
			_ = from.Close()
			if !dark {
				_ = to.Close()
			}
			return
		}
		if !dark {
			_, _ = to.Write(data)
		}
	}
}

// cut closes each connection at both ends.
func (l *link) cut() {
	l.change(func() {
		closeAll(l.near)
		closeAll(l.far)
	})
}

// cutFirst closes the connection that was made first.
func (l *link) cutFirst() {
	l.change(func() { closeAll(l.near[:1]) })
}

func closeAll(conns []net.Conn) {
	for _, c := range conns {
		_ = c.Close()
	}
}

// dropPackets makes the link swallow everything, even the news that a connection was closed.
func (l *link) dropPackets(dark bool) {
	l.change(func() { l.dark = dark })
}

// cutInsteadOf closes the next connection that carries the text, before that arrives.
func (l *link) cutInsteadOf(text string) {
	l.change(func() { l.cutAt = []byte(text) })
}
