package app

import (
	"context"
	"fmt"
	"net"

	"github.com/beanrow/beanrow/config"
	"github.com/beanrow/beanrow/queue/bundled"
	"github.com/beanrow/beanrow/queue/server"
)

// hosted is the bundled queue while it runs, with the server through which producers reach it.
type hosted struct {
	queue     *bundled.Queue
	settings  config.Queue
	listeners []net.Listener
	stop      func()
}

// host starts the bundled queue, if a configuration needs it and it does not run yet.
func (a *app) host(cfg *config.Config) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.hosted != nil || !cfg.UsesBundled() {
		return nil
	}
	h := &hosted{settings: cfg.Queue, listeners: a.Listeners}
	// Listening first lets producers wait in the backlog while a large log is read.
	if h.listeners == nil && cfg.Queue.Listen != "" {
		listener, err := server.Listen(cfg.Queue.Listen)
		if err != nil {
			return err
		}
		h.listeners = []net.Listener{listener}
	}
	var err error
	h.queue, err = bundled.Open(bundled.Options{
		Dir: a.dir.Queue(), Fsync: cfg.Queue.Fsync, MaxJobSize: cfg.Queue.MaxJobSize, MaxMemory: cfg.Queue.MaxMemory,
		SegmentSize: a.SegmentSize, Logger: a.log,
	})
	if err != nil {
		for _, listener := range h.listeners {
			_ = listener.Close()
		}
		return err
	}

	h.stop = background(func(ctx context.Context) {
		if err := server.Serve(ctx, h.queue, h.listeners, server.Options{Version: a.Version, Logger: a.log}); err != nil {
			a.stop(fatal{fmt.Errorf("the bundled queue stopped serving: %w", err)})
		}
	})
	a.hosted = h
	a.queues.addBundled(h.queue, h.listeners)
	return nil
}

// bundled returns nil unless the bundled queue runs.
func (a *app) bundled() *hosted {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.hosted
}

func (h *hosted) address() string {
	if len(h.listeners) == 0 {
		return ""
	}
	address := h.listeners[0].Addr()
	if address.Network() == "unix" {
		return "unix:" + address.String()
	}
	return address.String()
}

func (a *app) drain() {
	if h := a.bundled(); h != nil {
		h.queue.Drain()
		a.log.Warn("the bundled queue is draining: it refuses puts until beanrow is started again")
	}
}

func (a *app) closeQueues() error {
	if h := a.bundled(); h != nil {
		h.stop()
	}
	return a.queues.Close()
}
