package redis_test

import (
	"bytes"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/beanrow/beanrow/queue/queuetest"
)

// proxy stands before a server. It can let a request run, and then cut the connection in place of the reply.
type proxy struct {
	url string

	mu     sync.Mutex
	needle []byte
	losses int
}

func newProxy(t *testing.T, server string) *proxy {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	queuetest.Must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	p := &proxy{url: "redis://" + listener.Addr().String()}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go p.serve(client, server)
		}
	}()
	return p
}

// lose drops the replies to the next n requests that contain a text.
func (p *proxy) lose(n int, needle string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.needle, p.losses = []byte(needle), n
}

func (p *proxy) left() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.losses
}

func (p *proxy) dooms(request []byte) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.losses == 0 || !bytes.Contains(request, p.needle) {
		return false
	}
	p.losses--
	return true
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(b []byte) (int, error) { return f(b) }

func (p *proxy) serve(client net.Conn, addr string) {
	defer client.Close()
	server, err := net.Dial("tcp", addr)
	if err != nil {
		return
	}
	var doomed atomic.Bool
	go func() {
		defer server.Close()
		_, _ = io.Copy(writerFunc(func(request []byte) (int, error) {
			doomed.CompareAndSwap(false, p.dooms(request))
			return server.Write(request)
		}), client)
	}()
	_, _ = io.Copy(writerFunc(func(reply []byte) (int, error) {
		if doomed.Load() {
			return 0, io.EOF
		}
		return client.Write(reply)
	}), server)
}
