package app

import (
	"context"
	"os"
	"os/signal"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/beanrow/beanrow/internal/control"
)

// obey acts on signals until beanrow has stopped.
func (a *app) obey() {
	// A reader of the log that goes away must not end beanrow. Ignoring the signal instead would pass on to workers.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	for asked := false; ; {
		var sig os.Signal
		select {
		case sig = <-a.Signals:
		case <-a.stopped:
			return
		}
		switch sig {
		case syscall.SIGHUP:
			go a.reloadOnSignal()
		case syscall.SIGUSR1:
			a.drain()
		case syscall.SIGUSR2:
			a.logs.Reopen()
		default:
			a.shutdown(unix.SignalName(sig.(syscall.Signal)), asked)
			asked = true
		}
	}
}

func (a *app) reloadOnSignal() {
	err := a.Reload(context.Background(), false, func(e control.Event) {
		if e.Warning {
			a.log.Warn(e.Text)
		} else if e.Pool == "" {
			a.log.Info("reload: " + e.Text) // the pools log their own changes
		}
	})
	if err != nil {
		a.log.Error("the reload failed", "reason", err.Error())
	}
}

// reassure tells systemd that beanrow is ready, and then that it still answers.
func (a *app) reassure() {
	<-a.supervisor.Started()
	a.Notify("READY=1")
	for a.Watchdog > 0 {
		if _, err := a.supervisor.Status(context.Background(), nil); err == nil {
			a.Notify("WATCHDOG=1")
		}
		select {
		case <-time.After(a.Watchdog / 3):
		case <-a.stopped:
			return
		}
	}
}
