package runner

import (
	"syscall"
	"time"
)

// Signal sends a signal to the process alone.
func (p *Process) Signal(sig syscall.Signal) {
	if !p.Exited() {
		if sig == syscall.SIGTERM || sig == syscall.SIGINT || sig == syscall.SIGQUIT {
			p.interrupted.Store(true)
		}
		_ = syscall.Kill(p.Pid, sig)
	}
}

// Interrupted reports whether Signal has asked the process to end.
func (p *Process) Interrupted() bool { return p.interrupted.Load() }

// signalGroup reports whether the group has any member.
func (p *Process) signalGroup(sig syscall.Signal) bool {
	return syscall.Kill(-p.Pid, sig) == nil
}

// Stop sends sig to the whole group, and KILL if any of it outlasts grace. The result is closed when it is gone.
func (p *Process) Stop(sig syscall.Signal, grace time.Duration) <-chan struct{} {
	return p.stop(grace, func(<-chan struct{}) { p.signalGroup(sig) })
}

// StopLeaderFirst is Stop for a program that winds down its own children: they get sig only if they outlive it.
func (p *Process) StopLeaderFirst(sig syscall.Signal, grace time.Duration) <-chan struct{} {
	return p.stop(grace, func(expired <-chan struct{}) {
		p.Signal(sig)
		select {
		case <-p.done:
			p.signalGroup(sig)
		case <-expired:
		}
	})
}

// StopLeader is Stop for a program whose children are to finish undisturbed: they get no signal but the KILL.
func (p *Process) StopLeader(sig syscall.Signal, grace time.Duration) <-chan struct{} {
	return p.stop(grace, func(<-chan struct{}) { p.Signal(sig) })
}

func (p *Process) stop(grace time.Duration, ask func(expired <-chan struct{})) <-chan struct{} {
	p.stopping.Store(true)
	gone, expired := make(chan struct{}), make(chan struct{})
	timer := time.AfterFunc(grace, func() { close(expired) })
	go func() {
		defer close(gone)
		defer timer.Stop()
		ask(expired)
		if !p.awaitGroup(expired) {
			p.signalGroup(syscall.SIGKILL)
			p.Signal(syscall.SIGKILL) // it may have left its group
		}
		<-p.done
	}()
	return gone
}

// awaitGroup reports whether the process and the rest of its group ended in time.
func (p *Process) awaitGroup(expired <-chan struct{}) bool {
	select {
	case <-p.done:
	case <-expired:
		return false
	}
	for p.signalGroup(0) {
		select {
		case <-time.After(10 * time.Millisecond):
		case <-expired:
			return false
		}
	}
	return true
}
