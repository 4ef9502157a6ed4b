// Package guardian keeps the promise that no process outlives beanrow. The process that the user starts becomes the
// guardian: it starts the supervisor as its child, relays signals to it, and ends as it does. Both are subreapers, so
// every descendant stays below them, and whichever survives a kill -9 of the other kills the rest.
package guardian

import (
	"bufio"
	"errors"
	"fmt"
	"net"
	"os"
	"os/signal"
	"syscall"

	"github.com/coreos/go-systemd/v22/daemon"

	"github.com/beanrow/beanrow/runner"
)

// The supervisor finds its end of the lifeline by these. Signals go down it as bytes, and systemd notifications come
// up as lines, because systemd listens only to the process that it started.
const (
	marker     = "BEANROW_GUARDED"
	lifelineFD = 3
)

// Relayed are the signals that mean something to the supervisor.
var Relayed = []os.Signal{
	syscall.SIGTERM, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGHUP, syscall.SIGUSR1, syscall.SIGUSR2,
}

// Guard runs this program again, with the same arguments, and returns its exit code.
func Guard() (int, error) {
	signals := make(chan os.Signal, 16)
	signal.Notify(signals, Relayed...)
	if err := runner.BecomeSubreaper(); err != nil {
		return 0, fmt.Errorf("cannot become a subreaper: %w", err)
	}
	runner.ReserveThreads(6)
	pid, lifeline, err := startWard()
	if err != nil {
		return 0, fmt.Errorf("cannot start the supervisor process: %w", err)
	}
	go func() {
		for sig := range signals {
			_, _ = lifeline.Write([]byte{byte(sig.(syscall.Signal))})
		}
	}()
	go func() {
		for lines := bufio.NewScanner(lifeline); lines.Scan(); {
			_, _ = daemon.SdNotify(false, lines.Text())
		}
	}()
	shedCode()
	status := reapUntil(pid)
	if status.Exited() && status.ExitStatus() == 0 {
		return 0, nil
	}
	runner.KillDescendants()
	if status.Signaled() {
		return 0, fmt.Errorf("the supervisor process ended with %s", runner.Exit{Signal: status.Signal()})
	}
	return status.ExitStatus(), nil
}

func startWard() (pid int, lifeline net.Conn, err error) {
	program, err := os.Executable()
	if err != nil {
		return 0, nil, err
	}
	ends, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err != nil {
		return 0, nil, err
	}
	defer syscall.Close(ends[1]) // the child has its own copy
	syscall.CloseOnExec(ends[1])
	if lifeline, err = connect(ends[0]); err != nil {
		return 0, nil, err
	}
	attr := &syscall.ProcAttr{
		Env:   append(os.Environ(), marker+"=1"),
		Files: []uintptr{0, 1, 2, lifelineFD: uintptr(ends[1])},
		// In a session of its own, neither it nor its workers hear the terminal's Ctrl-C or a kill of our group.
		Sys: &syscall.SysProcAttr{Setsid: true},
	}
	runner.WithSlack(func() { pid, err = syscall.ForkExec(program, os.Args, attr) })
	return pid, lifeline, err
}

// connect takes over a socket, in a descriptor that children do not inherit.
func connect(fd int) (net.Conn, error) {
	file := os.NewFile(uintptr(fd), "lifeline")
	defer file.Close() // FileConn has its own copy
	return net.FileConn(file)
}

// reapUntil collects every child, as process 1 of a container must, until the given one ends.
func reapUntil(pid int) (status syscall.WaitStatus) {
	for {
		ended, err := syscall.Wait4(-1, &status, 0, nil)
		if ended == pid || err != nil && !errors.Is(err, syscall.EINTR) {
			return status
		}
	}
}
