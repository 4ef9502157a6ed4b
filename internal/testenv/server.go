package testenv

import (
	"bufio"
	"bytes"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/shirou/gopsutil/v3/process"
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

// Server is a server process that a test can kill, freeze and start again on the same port. One that ends in any
// other way fails the test, with its exit status and output.
type Server struct {
	Addr string
	t    testing.TB
	argv []string

	cmd    *exec.Cmd
	output bytes.Buffer  // stdout too, where Redis logs
	ended  chan struct{} // closed once cmd has its exit status and output is complete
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

// Start runs the server and waits until it answers. An open port is too early a sign: both servers listen before they
// read their files, beanstalkd before it handles signals, and Redis before it opens its other ports.
func (s *Server) Start() {
	s.t.Helper()
	cmd, ended := exec.Command(s.argv[0], s.argv[1:]...), make(chan struct{})
	s.output.Reset()
	cmd.Stdout, cmd.Stderr = &s.output, &s.output
	cmd.WaitDelay = time.Second // a child that Redis has forked may keep the pipe open
	if err := cmd.Start(); err != nil {
		s.t.Fatal(err)
	}
	s.cmd, s.ended = cmd, ended
	go func() {
		_ = cmd.Wait()
		close(ended)
	}()
	s.await("answers", s.answers)
}

// answers takes any reply but Redis's "not yet", so beanstalkd's refusal of the command will do.
func (s *Server) answers() bool {
	conn, err := net.Dial("tcp", s.Addr)
	if err != nil {
		return false
	}
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(Patience))
	fmt.Fprint(conn, "PING\r\n")
	reply, err := bufio.NewReader(conn).ReadString('\n')
	return err == nil && !strings.HasPrefix(reply, "-LOADING")
}

func (s *Server) await(what string, holds func() bool) {
	s.t.Helper()
	Eventually(s.t, s.argv[0]+" "+what, func() bool {
		if s.hasEnded() {
			s.t.Fatalf("%s has ended; the clean-up says how", s.argv[0])
		}
		return holds()
	})
}

func (s *Server) hasEnded() bool {
	select {
	case <-s.ended:
		return true
	default:
		return false
	}
}

// Kill ends the server with SIGKILL and waits for it.
func (s *Server) Kill() {
	if s.cmd == nil {
		return
	}
	untold := s.hasEnded()
	_ = s.cmd.Process.Kill()
	<-s.ended
	if state := s.cmd.ProcessState; untold || state.Sys().(syscall.WaitStatus).Signal() != syscall.SIGKILL {
		output := s.output.Bytes()
		s.t.Errorf("%s at %s ended without being told to (%s). Its last output:\n%s",
			s.argv[0], s.Addr, state, output[max(0, len(output)-6000):])
	}
	s.cmd = nil
}

// Pid returns the id of the running server.
func (s *Server) Pid() int { return s.cmd.Process.Pid }

// Signal sends the running server a signal. After SIGSTOP, it waits until the server is frozen.
func (s *Server) Signal(sig os.Signal) {
	s.t.Helper()
	if err := s.cmd.Process.Signal(sig); err != nil {
		s.t.Fatal(err)
	}
	if sig == syscall.SIGSTOP {
		s.await("is frozen", func() bool { return Frozen(s.Pid()) })
	}
}

// Frozen reports whether a SIGSTOP has taken effect on a process.
func Frozen(pid int) bool {
	state, _ := (&process.Process{Pid: int32(pid)}).Status()
	return slices.Contains(state, process.Stop)
}

// Listening reports whether a TCP address accepts connections.
func Listening(addr string) bool {
	conn, err := net.Dial("tcp", addr)
	if err == nil {
		_ = conn.Close()
	}
	return err == nil
}
