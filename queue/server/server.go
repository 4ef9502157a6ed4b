// Package server speaks the beanstalkd protocol, version 1.13, for a bundled queue.
//
// Each connection has one goroutine. It runs all the commands that have arrived, commits them together and only then
// sends their replies, so a client that pipelines pays for one write to the log and one sync.
package server

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"net"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/time/rate"

	"github.com/beanrow/beanrow/queue/bundled"
)

const (
	maxConnections = 100_000
	// At shutdown a client has this long to take the replies to what it has done.
	farewell = time.Second
)

// Options configure Serve.
type Options struct {
	Version string
	Logger  *slog.Logger
}

type server struct {
	Options
	queue   *bundled.Queue
	id      string
	started time.Time
	limit   int64 // on connections

	counts                        [verbs]atomic.Uint64
	connections, producers, total atomic.Int64
	running                       sync.WaitGroup
	warnings                      rate.Sometimes
}

// Serve answers clients until ctx ends. Then it closes the listeners and the connections, and returns nil.
func Serve(ctx context.Context, q *bundled.Queue, listeners []net.Listener, o Options) error {
	o.Logger = cmp.Or(o.Logger, slog.New(slog.DiscardHandler))
	s := &server{Options: o, queue: q, id: rand.Text()[:16], started: time.Now(), limit: connectionLimit()}
	s.warnings.Interval = 10 * time.Second
	defer s.running.Wait()
	group, ctx := errgroup.WithContext(ctx)
	for _, l := range listeners {
		group.Go(func() error { return s.accept(ctx, l) })
		group.Go(func() error {
			<-ctx.Done()
			_ = l.Close()
			return nil
		})
	}
	return group.Wait()
}

// connectionLimit leaves a quarter of the descriptors to the log and the workers.
func connectionLimit() int64 {
	var files syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_NOFILE, &files) != nil {
		return maxConnections
	}
	return int64(min(maxConnections, files.Cur/4*3))
}

func (s *server) accept(ctx context.Context, l net.Listener) error {
	for {
		socket, err := l.Accept()
		switch {
		case err == nil && s.connections.Load() >= s.limit:
			_ = socket.Close()
			s.warn("the queue turns clients away, because it has all the connections that it can; raise the limit on "+
				"open files, or look for a client that leaks them", "connections", s.limit)
		case err == nil:
			s.connections.Add(1)
			s.total.Add(1)
			c := s.admit(ctx, socket)
			s.running.Go(func() {
				defer s.connections.Add(-1)
				c.serve()
			})
		case ctx.Err() != nil:
			return nil
		case errors.Is(err, net.ErrClosed):
			return err
		default:
			s.warn("the queue cannot accept a connection, and will try again", "error", err)
			time.Sleep(20 * time.Millisecond)
		}
	}
}

// warn reports what clients can cause at any rate.
func (s *server) warn(message string, args ...any) {
	s.warnings.Do(func() { s.Logger.Warn(message, args...) })
}
