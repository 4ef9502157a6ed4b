package beanstalkd

import (
	"net"
	"syscall"
	"time"
)

// socket times out when nothing moves, so that a large body on a slow link does not.
type socket struct {
	net.Conn
	wait time.Duration // what the pending reserve may take

	// due is how many bytes are sure to come at once. The server writes each reply by itself, and being woken for
	// each costs both sides, so the next Read sleeps until all are in.
	due      int
	lowWater int
}

func (s *socket) Read(p []byte) (int, error) {
	if s.due != s.lowWater {
		s.setLowWater(s.due)
	}
	s.due = 0
	_ = s.SetReadDeadline(time.Now().Add(s.wait + patience)) // Read reports a closed socket
	return s.Conn.Read(p)
}

func (s *socket) Write(p []byte) (written int, err error) {
	const stride = 64 << 10
	for written < len(p) && err == nil {
		// This also puts off the deadline of a Read that awaits the reply.
		_ = s.SetDeadline(time.Now().Add(patience))
		var n int
		n, err = s.Conn.Write(p[written:min(written+stride, len(p))])
		written += n
	}
	return written, err
}

// setLowWater is only a hint, so its failure does not matter.
func (s *socket) setLowWater(bytes int) {
	s.lowWater = bytes
	if raw, err := s.Conn.(syscall.Conn).SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) {
			_ = syscall.SetsockoptInt(int(fd), syscall.SOL_SOCKET, syscall.SO_RCVLOWAT, max(1, bytes))
		})
	}
}
