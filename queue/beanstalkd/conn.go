package beanstalkd

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/beanstalkd/go-beanstalk"

	"github.com/beanrow/beanrow/internal/eager"
)

// patience is how long the server may stay silent, beyond the wait that a reserve asks for.
const patience = 4 * time.Second

var (
	// ErrUnreachable matches each error that leaves the server in doubt, as opposed to its refusal of one request.
	ErrUnreachable = errors.New("the server is unreachable")

	errSilent   = fmt.Errorf("no answer within %s; the server is frozen, or the network drops packets", patience)
	errHungUp   = errors.New("the server closed the connection")
	errProtocol = errors.New("the answer is not beanstalkd's; check the address")
)

type unreachableError struct{ error }

func (e unreachableError) Unwrap() []error {
	return []error{e.error, ErrUnreachable}
}

// conn is the one wrapper around go-beanstalk. The library sends the commands that travel alone. It flushes and waits
// after each command and refuses the longest legal tube names, so batches and tube names go through pipeline.go.
// The two take turns on one socket, and each reads all of its replies before the other speaks.
//
// Any failure but a refusal by the server closes the conn for good.
type conn struct {
	socket *socket
	client *beanstalk.Conn
	in     *bufio.Reader
	out    []byte
	spare  []byte // the body of a deleted job, for the next reserve to read into
	err    error  // why it is closed

	instance   string // differs after each restart of the server
	maxJobSize int
	cleared    bool // see holds.secure
	boardless  bool // it has turned out not to be the bundled queue

	used    string
	watched []string // sorted
	rider   rider
}

func (q *Queue) dial(ctx context.Context) (*conn, error) {
	// The dialer would act on ctx's deadline just before ctx does, and the caller's haste would pass for an outage.
	dialing, cancel := context.WithCancel(context.Background())
	defer cancel()
	defer context.AfterFunc(ctx, cancel)()
	dialer := net.Dialer{Timeout: patience}
	raw, err := dialer.DialContext(dialing, q.network, q.address)
	if err != nil {
		return nil, cmp.Or[error](ctx.Err(), unreachableError{err})
	}
	s := &socket{Conn: eager.NewConn(raw)}
	c := &conn{
		socket: s, client: beanstalk.NewConn(s), in: bufio.NewReader(s), used: "default", watched: []string{"default"},
	}
	err = c.until(ctx, func() error {
		server, err := c.serverStats()
		c.instance, c.maxJobSize = server.instance, server.maxJobSize
		return err
	})
	if err != nil {
		c.close()
		return nil, err
	}
	return c, nil
}

// until runs an exchange that is safe to abandon, and cuts it short when ctx ends.
func (c *conn) until(ctx context.Context, exchange func() error) error {
	stop := context.AfterFunc(ctx, func() { _ = c.socket.Close() })
	err := exchange()
	if !stop() {
		c.close()
		return ctx.Err()
	}
	return err
}

func (c *conn) close() {
	_ = c.fail(net.ErrClosed)
}

// fail closes the conn, and returns the first reason that it was given.
func (c *conn) fail(err error) error {
	if c.err != nil {
		return c.err
	}
	_ = c.socket.Close()
	switch {
	case errors.Is(err, os.ErrDeadlineExceeded):
		err = errSilent
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		err = errHungUp
	}
	c.err = unreachableError{err}
	return c.err
}

// call sends one command through the library. It leaves the conn open after beanstalk.ErrNotFound only.
func (c *conn) call(command func(*beanstalk.Conn) error) (err error) {
	if c.err != nil {
		return c.err
	}
	defer func() {
		// The library panics at a negative size.
		if recover() != nil {
			err = c.fail(errProtocol)
		}
	}()
	var lost *net.OpError
	switch err = command(c.client); {
	case err == nil, errors.Is(err, beanstalk.ErrNotFound):
		return err
	case errors.As(err, &lost), errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return c.fail(err)
	case errors.Is(err, beanstalk.ErrOOM), errors.Is(err, beanstalk.ErrInternal), errors.Is(err, beanstalk.ErrBuried):
		return c.fail(fmt.Errorf("%w; check the server's memory and the disk of its binlog", err))
	}
	return c.fail(fmt.Errorf("%w (%.80q)", errProtocol, err.Error()))
}

func (c *conn) touch(id uint64) error {
	return c.call(func(b *beanstalk.Conn) error { return b.Touch(id) })
}

func (c *conn) delete(id uint64) error {
	return c.call(func(b *beanstalk.Conn) error { return b.Delete(id) })
}

func (c *conn) release(id uint64, priority uint32, delay time.Duration) error {
	return c.call(func(b *beanstalk.Conn) error {
		return b.Release(id, priority, time.Duration(wholeSeconds(delay))*time.Second)
	})
}

func (c *conn) bury(id uint64, priority uint32) error {
	return c.call(func(b *beanstalk.Conn) error { return b.Bury(id, priority) })
}

func (c *conn) peek(id uint64) (body []byte, err error) {
	err = c.call(func(b *beanstalk.Conn) (err error) {
		body, err = b.Peek(id)
		return err
	})
	return body, err
}

func (c *conn) listTubes() (tubes []string, err error) {
	if err := c.flush(); err != nil {
		return nil, err
	}
	err = c.call(func(b *beanstalk.Conn) (err error) {
		tubes, err = b.ListTubes()
		return err
	})
	slices.Sort(tubes)
	return slices.DeleteFunc(tubes, isBoard), err
}

type serverStats struct {
	instance   string
	maxJobSize int
	uptime     time.Duration
	puts       uint64 // since it started
}

func (c *conn) serverStats() (serverStats, error) {
	var values map[string]string
	err := c.call(func(b *beanstalk.Conn) (err error) {
		values, err = b.Stats()
		return err
	})
	if err != nil {
		return serverStats{}, err
	}
	s := serverStats{instance: strings.Trim(values["id"], `"`)}
	if s.maxJobSize, err = strconv.Atoi(values["max-job-size"]); err != nil || s.instance == "" {
		return s, c.fail(errProtocol)
	}
	s.uptime, s.puts = seconds(values["uptime"]), uint64(number(values["total-jobs"]))
	return s, nil
}
