package testenv

import (
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"strconv"
	"syscall"
	"testing"
)

// FreePort returns a loopback port that stays the test's own until it ends, even while nothing listens on it.
//
// The port lies below the range that the kernel hands to outgoing connections, and other test processes are kept off
// it by a UDP socket on the same number.
func FreePort(t testing.TB) int {
	t.Helper()
	for range 1000 {
		port := 12000 + rand.IntN(10000)
		claim, err := net.ListenPacket("udp", Addr(port))
		if err != nil {
			continue
		}
		if !canBind(port) {
			_ = claim.Close()
			continue
		}
		t.Cleanup(func() { _ = claim.Close() })
		return port
	}
	t.Fatal("found no free port")
	return 0
}

// canBind holds off forks, since a child would share the probe until its exec and keep the port from the server.
func canBind(port int) bool {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	probe, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM, 0)
	if err != nil {
		return false
	}
	defer func() { _ = syscall.Close(probe) }()
	return syscall.Bind(probe, &syscall.SockaddrInet4{Port: port, Addr: [4]byte{127, 0, 0, 1}}) == nil
}

// Addr returns the loopback address of a port.
func Addr(port int) string {
	return fmt.Sprintf("127.0.0.1:%d", port)
}

// Server is a server process that a test can kill, freeze and start again on the same port.
type Server struct {
	Addr string
	t    testing.TB
	argv []string
	cmd  *exec.Cmd
}

// Serve starts a program that listens on port, and kills it when the test ends.
func Serve(t testing.TB, port int, program string, args ...string) *Server {
	t.Helper()
	s := &Server{Addr: Addr(port), t: t, argv: append([]string{Need(t, program)}, args...)}
	t.Cleanup(s.Kill)
	s.Start()
	return s
}

// Beanstalkd starts the real beanstalkd, with any further flags.
func Beanstalkd(t testing.TB, flags ...string) *Server {
	t.Helper()
	port := FreePort(t)
	return Serve(t, port, "beanstalkd", append([]string{"-l", "127.0.0.1", "-p", strconv.Itoa(port)}, flags...)...)
}

// Start runs the server and waits until it accepts connections.
func (s *Server) Start() {
	s.t.Helper()
	s.cmd = exec.Command(s.argv[0], s.argv[1:]...)
	if err := s.cmd.Start(); err != nil {
		s.t.Fatal(err)
	}
	Eventually(s.t, s.argv[0]+" listens", func() bool { return Listening(s.Addr) })
}

// Kill ends the server with SIGKILL and waits for it.
func (s *Server) Kill() {
	if s.cmd != nil && s.cmd.Process != nil {
		_ = s.cmd.Process.Kill()
		_ = s.cmd.Wait()
	}
	s.cmd = nil
}

// Pid returns the id of the running server.
func (s *Server) Pid() int { return s.cmd.Process.Pid }

// Signal sends the running server a signal.
func (s *Server) Signal(sig os.Signal) {
	s.t.Helper()
	if err := s.cmd.Process.Signal(sig); err != nil {
		s.t.Fatal(err)
	}
}

// Listening reports whether a TCP address accepts connections.
func Listening(addr string) bool {
	conn, err := net.Dial("tcp", addr)
	if err == nil {
		_ = conn.Close()
	}
	return err == nil
}
