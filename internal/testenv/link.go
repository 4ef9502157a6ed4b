package testenv

import (
	"bytes"
	"net"
	"slices"
	"sync"
	"testing"
)

// Link is a TCP proxy to a server, on which a test makes the network fail.
type Link struct {
	Addr string

	mu      sync.Mutex
	open    []*crossing
	dark    bool
	cutAt   []byte
	forgeAt []byte
	forged  []byte
	loseAt  []byte
	losses  int
}

// crossing is one connection over a Link.
type crossing struct {
	client, server net.Conn
	doomed         bool // its next reply is lost
}

func (c *crossing) cut() {
	_ = c.client.Close()
	_ = c.server.Close()
}

// NewLink starts a Link that lasts until the test ends.
func NewLink(t testing.TB, server string) *Link {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	l := &Link{Addr: listener.Addr().String()}
	var accepting, copying sync.WaitGroup
	accepting.Go(func() {
		for {
			c := new(crossing)
			if c.client, err = listener.Accept(); err != nil {
				return
			}
			if c.server, err = net.Dial("tcp", server); err != nil {
				_ = c.client.Close()
				continue
			}
			l.change(func() { l.open = append(l.open, c) })
			copying.Go(func() { l.copy(c, c.server, c.client) })
			copying.Go(func() { l.copy(c, c.client, c.server) })
		}
	})
	t.Cleanup(func() {
		_ = listener.Close()
		accepting.Wait()
		l.Cut()
		copying.Wait()
	})
	return l
}

func (l *Link) change(change func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	change()
}

func (l *Link) copy(c *crossing, to, from net.Conn) {
	buffer := make([]byte, 32<<10)
	for {
		n, err := from.Read(buffer)
		data, dark, cut := l.meddle(c, buffer[:n], from == c.client)
		switch {
		case dark && (cut || err != nil):
			_ = from.Close()
			return
		case cut || err != nil:
			c.cut()
			l.change(func() { l.open = slices.DeleteFunc(l.open, func(other *crossing) bool { return other == c }) })
			return
		case !dark:
			_, _ = to.Write(data)
		}
	}
}

func (l *Link) meddle(c *crossing, data []byte, request bool) (_ []byte, dark, cut bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	has := func(text []byte) bool { return text != nil && bytes.Contains(data, text) }
	if cut = has(l.cutAt) && l.losses == 0; cut {
		l.cutAt = nil
	}
	if request && !c.doomed && l.losses > 0 && has(l.loseAt) {
		c.doomed, l.losses = true, l.losses-1
	}
	if has(l.forgeAt) {
		data = l.forged
	}
	return data, l.dark, cut || c.doomed && !request
}

// Cut closes each connection at both ends.
func (l *Link) Cut() {
	l.change(func() {
		for _, c := range l.open {
			c.cut()
		}
	})
}

// CutFirst closes the oldest connection.
func (l *Link) CutFirst() { l.change(func() { l.open[0].cut() }) }

// DropPackets makes the link swallow everything, even the news that a connection was closed.
func (l *Link) DropPackets(dark bool) { l.change(func() { l.dark = dark }) }

// CutInsteadOf closes the next connection that carries the text, before that arrives. LoseReplies goes first.
func (l *Link) CutInsteadOf(text string) { l.change(func() { l.cutAt = []byte(text) }) }

// Forge replaces whatever carries the text.
func (l *Link) Forge(text, forgery string) {
	l.change(func() { l.forgeAt, l.forged = []byte(text), []byte(forgery) })
}

// LoseReplies lets the next n requests that contain the text run, and cuts the connection in place of each reply.
func (l *Link) LoseReplies(n int, text string) {
	l.change(func() { l.loseAt, l.losses = []byte(text), n })
}

// RepliesToLose counts what is left of LoseReplies.
func (l *Link) RepliesToLose() (n int) {
	l.change(func() { n = l.losses })
	return n
}
