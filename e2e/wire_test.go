package e2e

import (
	"bufio"
	"net"
	"strings"
	"time"

	"github.com/beanrow/beanrow/internal/testenv"
)

// wire is a connection to the site's queue in the beanstalkd protocol.
type wire struct {
	site *site
	net.Conn
	replies *bufio.Reader
}

func (s *site) dial() *wire {
	s.Helper()
	conn, err := net.Dial("tcp", s.addr)
	s.check(err)
	s.Cleanup(func() { _ = conn.Close() })
	return &wire{s, conn, bufio.NewReader(conn)}
}

// send writes a command, checks how its one line of reply starts, and returns that line.
func (w *wire) send(command, want string) string {
	w.site.Helper()
	w.site.check(w.SetDeadline(time.Now().Add(testenv.Patience)))
	_, err := w.Write([]byte(command + "\r\n"))
	w.site.check(err)
	reply, err := w.replies.ReadString('\n')
	w.site.check(err)
	if !strings.HasPrefix(reply, want) {
		w.site.Fatalf("%.40q was answered with %q, want %q", command, reply, want)
	}
	return strings.TrimSpace(reply)
}
