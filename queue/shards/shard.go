package shards

import (
	"context"
	"errors"
	"log/slog"
	"net/url"
	"sync"
	"sync/atomic"
	"time"

	"github.com/beanrow/beanrow/internal/wait"
	"github.com/beanrow/beanrow/queue/beanstalkd"
)

const probeEvery = 250 * time.Millisecond

// shard is one server and its health. A frozen server costs each caller seconds, so once it has failed, only a probe
// in the background talks to it, along with the holders of its jobs.
type shard struct {
	server *beanstalkd.Queue
	suffix string // of its ids
	logger *slog.Logger

	outage atomic.Pointer[error]

	mu        sync.Mutex
	stopProbe func()
	closed    bool
}

func newShard(server *beanstalkd.Queue, logger *slog.Logger) *shard {
	// The address is a name that survives a change to the list. A socket's path may need escaping to be one word.
	name := (&url.URL{Path: server.Address()}).EscapedPath()
	return &shard{server: server, suffix: "@" + name, logger: logger, stopProbe: func() {}}
}

// down returns why the shard is down, or nil.
func (s *shard) down() error {
	if err := s.outage.Load(); err != nil {
		return *err
	}
	return nil
}

// call runs work unless the shard is down, and takes a failure of the connection for an outage.
func (s *shard) call(ctx context.Context, work func() error) error {
	if err := s.down(); err != nil {
		return err
	}
	err := work()
	if ctx.Err() == nil {
		s.observe(err)
	}
	return err
}

func (s *shard) observe(err error) {
	if !errors.Is(err, beanstalkd.ErrUnreachable) {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed || s.down() != nil {
		return
	}
	s.logger.Warn("a shard is down; the others carry on", "error", err)
	// Only the text is kept: a Put that is turned away later must not pass for unconfirmed.
	outage := errors.New(err.Error())
	s.outage.Store(&outage)
	ctx, cancel := context.WithCancel(context.Background())
	var probing sync.WaitGroup
	probing.Go(func() {
		defer cancel()
		s.probe(ctx)
	})
	s.stopProbe = func() {
		cancel()
		probing.Wait()
	}
}

func (s *shard) probe(ctx context.Context) {
	for {
		_, err := s.server.Stats(ctx, nil)
		switch {
		case ctx.Err() != nil:
			return
		case err == nil:
			s.logger.Info("a shard is back", "queue", s.server.Address())
			s.outage.Store(nil)
			return
		}
		s.outage.Store(&err)
		wait.For(ctx, probeEvery)
	}
}

func (s *shard) close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	s.stopProbe()
	return s.server.Close()
}
