// Package beanstalkd is a queue.Queue on an external beanstalkd server, version 1.12 or later.
//
// The protocol leaves three things to the client. Job ids are reused after a restart, so a held job is identified
// anew on each new connection (hold.go, takeback.go). The server counts reserves and not attempts, so the reserves
// that were no runs are remembered here (ledger.go). It ranks jobs by priority and not by tube, so a consumer with
// several tubes watches one at a time until all are empty (order.go, pattern.go).
package beanstalkd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/url"
	"sync"

	"github.com/beanrow/beanrow/queue"
)

const (
	defaultPort = "11300"
	// maxIdle bounds the connections that are kept for puts, stats and inspection.
	maxIdle = 4
)

// Queue is one beanstalkd server.
type Queue struct {
	network, address string
	logger           *slog.Logger

	holds    holds
	ledger   *ledger
	reasons  *reasonFile // nil until KeepReasonsIn
	patterns sync.Map    // from a pattern's text to its *pattern

	mu     sync.Mutex
	idle   []*conn
	closed bool
}

var _ queue.Queue = (*Queue)(nil)

// New returns the queue at beanstalkd://HOST:PORT or beanstalkd+unix:///PATH. It connects when it is first used.
func New(rawURL string, logger *slog.Logger) (*Queue, error) {
	q := &Queue{logger: logger, ledger: newLedger(), holds: holds{byJob: map[jobKey]*hold{}}}
	u, err := url.Parse(rawURL)
	switch {
	case err != nil || u.User != nil || u.RawQuery != "" || u.Fragment != "":
	case u.Scheme == "beanstalkd" && u.Hostname() != "" && (u.Path == "" || u.Path == "/"):
		q.network, q.address = "tcp", net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), defaultPort))
		return q, nil
	case u.Scheme == "beanstalkd+unix" && u.Host == "" && u.Path != "":
		q.network, q.address = "unix", u.Path
		return q, nil
	}
	// The URL is left out, as it may hold a password.
	return nil, errors.New("a beanstalkd URL is beanstalkd://HOST:PORT or beanstalkd+unix:///PATH, and nothing more")
}

// Address returns the server's HOST:PORT, or the path of its socket.
func (q *Queue) Address() string {
	return q.address
}

// Close frees the Queue's own connections. Each Consumer is closed by its owner.
func (q *Queue) Close() error {
	q.ledger.save()
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, c := range q.idle {
		c.close()
	}
	q.idle, q.closed = nil, true
	return nil
}

// explain names the server in an error.
func (q *Queue) explain(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("beanstalkd at %s: %w", q.address, err)
}

// borrow lends a connection that has just answered, so that work is not sent to a server that is gone.
func (q *Queue) borrow(ctx context.Context, work func(*conn) error) error {
	c, err := q.liveConn(ctx)
	if err != nil {
		return q.explain(err)
	}
	err = work(c)

	q.mu.Lock()
	defer q.mu.Unlock()
	// After an error it may still hold jobs, or owe replies.
	if err != nil || q.closed || len(q.idle) == maxIdle {
		c.close()
	} else {
		q.idle = append(q.idle, c)
	}
	return q.explain(err)
}

func (q *Queue) liveConn(ctx context.Context) (*conn, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	var c *conn
	q.mu.Lock()
	if last := len(q.idle) - 1; last >= 0 {
		c, q.idle = q.idle[last], q.idle[:last]
	}
	q.mu.Unlock()
	if c != nil {
		switch err := c.until(ctx, c.ping); {
		case err == nil:
			return c, nil
		case errors.Is(err, errSilent):
			return nil, err
		}
		c.close()
	}
	return q.dial(ctx)
}
