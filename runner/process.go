// Package runner runs one program in a process group of its own: it spawns, feeds, measures and stops it.
// It knows no queue.
package runner

import (
	"fmt"
	"os"
	"sync/atomic"
	"syscall"

	"golang.org/x/sys/unix"
)

// Spec says how to start a process.
type Spec struct {
	Argv  []string
	Dir   string
	Env   []string // the whole environment; its PATH finds Argv[0]
	User  *User    // nil for our own
	Umask *int     // nil to inherit

	Talk    Talk
	Input   []byte       // for Feed and Script; it must stay untouched until Done
	Replies func([]byte) // for Feed: receives what is written to descriptor 3. Nil leaves it closed. See Script
	Output  Output
	OnExit  func() // optional; called once Done is closed
}

// Talk is how a process is spoken to.
type Talk uint8

const (
	// Silent gives the process an empty stdin.
	Silent Talk = iota
	// Hold keeps stdin open and writes nothing, as supervisord does. Some programs exit when their input ends.
	Hold
	// Feed writes Spec.Input to stdin and closes it.
	Feed
	// Converse keeps stdin and descriptor 3 open as a Channel.
	Converse
	// Script is for an interpreter that reads its program, Spec.Input, from stdin. The Channel writes to descriptor 4
	// in place of stdin, and Spec.Replies receives what is written to descriptor 5.
	Script
)

// Process is a running or finished program and its process group.
type Process struct {
	Pid     int
	Channel *Channel // nil unless the Spec said Converse or Script

	pumps       []*pump
	stopFeed    func()
	stopping    atomic.Bool
	interrupted atomic.Bool
	exit        Exit
	done        chan struct{}
}

// Start spawns a process. Spec.Output is closed in the end, also if Start fails.
func Start(spec Spec) (*Process, error) {
	child, pipes, err := launch(spec)
	if err != nil {
		spec.Output.Close()
		return nil, err
	}
	p := &Process{Pid: child.Pid, done: make(chan struct{}), stopFeed: func() {}}
	p.pumps = startOutput(spec.Output, pipes[1], pipes[2])
	switch spec.Talk {
	case Silent:
		_ = pipes[0].Close()
	case Hold:
		p.stopFeed = func() { _ = pipes[0].Close() }
	case Feed:
		p.stopFeed = feed(pipes[0], spec.Input)
		if spec.Replies != nil {
			p.pumps = append(p.pumps, startPump(pipes[3], spec.Replies, func() {}))
		}
	case Converse:
		p.Channel = newChannel(p, pipes[0], pipes[3])
	case Script:
		p.stopFeed = feed(pipes[0], spec.Input)
		p.Channel = newChannel(p, pipes[4], pipes[3])
		p.pumps = append(p.pumps, startPump(pipes[5], spec.Replies, func() {}))
	}
	go p.wait(child, spec.OnExit)
	return p, nil
}

// feed writes input to a pipe and closes it. The returned function gives up on a reader that never finishes.
func feed(pipe *os.File, input []byte) (stop func()) {
	const alwaysFits = 4096
	write := func() {
		_, _ = pipe.Write(input) // a process need not read its input
		_ = pipe.Close()
	}
	if len(input) <= alwaysFits {
		write()
		return func() {}
	}
	written := make(chan struct{})
	go func() {
		defer close(written)
		write()
	}()
	return func() {
		_ = pipe.Close()
		<-written
	}
}

// wait waits on the process and not on its pipes, which its background children may hold for ever.
func (p *Process) wait(child *os.Process, onExit func()) {
	_ = child.Release() // its Wait would take a thread for as long as the process runs
	p.exit = Exit{Code: -1}
	if status, err := collect(p.Pid); err == nil {
		p.exit = exitOf(status)
	}
	forget(p.Pid, child)
	if p.exit.Signal != 0 && !p.stopping.Load() {
		// If this was a wrapper such as sh -c, the real worker would carry on with a job that is about to run again.
		p.signalGroup(syscall.SIGKILL)
	}
	p.stopFeed()
	p.SyncOutput()
	close(p.done)
	if p.Channel != nil {
		p.Channel.interrupt()
	}
	if onExit != nil {
		onExit()
	}
}

// Done is closed once the process has exited and all that it wrote has been passed on.
func (p *Process) Done() <-chan struct{} { return p.done }

// Exited reports whether Done is closed.
func (p *Process) Exited() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

// Exit waits for the process and says how it ended.
func (p *Process) Exit() Exit {
	<-p.done
	return p.exit
}

// Exit is how a process ended: by a signal, or else with a code.
type Exit struct {
	Code   int // -1 after a signal
	Signal syscall.Signal
}

func exitOf(status syscall.WaitStatus) Exit {
	if status.Signaled() {
		return Exit{Code: -1, Signal: status.Signal()}
	}
	return Exit{Code: status.ExitStatus()}
}

func (e Exit) String() string {
	if e.Signal != 0 {
		return fmt.Sprintf("signal %d (%s)", e.Signal, unix.SignalName(e.Signal))
	}
	return fmt.Sprintf("exit code %d", e.Code)
}
