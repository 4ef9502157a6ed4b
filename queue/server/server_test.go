package server

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/beanrow/beanrow/internal/testenv"
	"github.com/beanrow/beanrow/queue/bundled"
	"github.com/beanrow/beanrow/queue/queuetest"
)

func TestMain(m *testing.M) {
	goleak.VerifyTestMain(m)
}

var must = queuetest.Must

type fixture struct {
	t     testing.TB
	queue *bundled.Queue
	addr  net.Addr
	stop  func()
}

func start(t testing.TB, o bundled.Options) *fixture {
	return startOn(t, "127.0.0.1:0", o)
}

func startOn(t testing.TB, addr string, o bundled.Options) *fixture {
	o.Dir, o.SegmentSize = t.TempDir(), 256<<10
	q, err := bundled.Open(o)
	must(t, err)
	l, err := Listen(addr)
	must(t, err)
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan error)
	go func() { done <- Serve(ctx, q, []net.Listener{l}, Options{Version: "1.0"}) }()
	f := &fixture{t: t, queue: q, addr: l.Addr(), stop: sync.OnceFunc(func() {
		cancel()
		must(t, <-done)
	})}
	t.Cleanup(func() {
		f.stop()
		must(t, q.Close())
	})
	return f
}

type client struct {
	net.Conn
	t testing.TB
	r *bufio.Reader
}

func (f *fixture) dial() *client {
	socket, err := net.Dial(f.addr.Network(), f.addr.String())
	must(f.t, err)
	f.t.Cleanup(func() { _ = socket.Close() })
	must(f.t, socket.SetDeadline(time.Now().Add(testenv.Patience)))
	return &client{socket, f.t, bufio.NewReader(socket)}
}

func (f *fixture) awaitStat(key string, want int) {
	f.t.Helper()
	c := f.dial()
	defer c.Close()
	testenv.Eventually(f.t, fmt.Sprint(key, " is ", want), func() bool {
		return c.stat("stats", key) == strconv.Itoa(want)
	})
}

// say sends lines that are separated by "|".
func (c *client) say(lines string) *client {
	c.t.Helper()
	_, err := io.WriteString(c, strings.ReplaceAll(lines, "|", "\r\n")+"\r\n")
	must(c.t, err)
	return c
}

func (c *client) hear(lines string) *client {
	c.t.Helper()
	for want := range strings.SplitSeq(lines, "|") {
		if got, err := c.r.ReadString('\n'); got != want+"\r\n" {
			c.t.Fatalf("got %.80q, %v; want %.80q", got, err, want)
		}
	}
	return c
}

func (c *client) hearEnd() {
	c.t.Helper()
	if rest, _ := io.ReadAll(c.r); len(rest) > 0 {
		c.t.Fatalf("got %.80q, want the end", rest)
	}
}

func (c *client) document(command string) string {
	c.t.Helper()
	var size int
	_, err := fmt.Fscanf(c.say(command).r, "OK %d\r\n", &size)
	must(c.t, err)
	text := make([]byte, size+2)
	_, err = io.ReadFull(c.r, text)
	must(c.t, err)
	return string(text[:size])
}

func (c *client) stat(command, key string) string {
	c.t.Helper()
	_, rest, _ := strings.Cut(c.document(command), "\n"+key+": ")
	value, _, _ := strings.Cut(rest, "\n")
	return value
}
