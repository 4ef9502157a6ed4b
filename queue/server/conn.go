package server

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"os"
	"regexp"
	"time"

	"github.com/beanrow/beanrow/internal/eager"
	"github.com/beanrow/beanrow/queue/bundled"
)

const (
	maxLine = 224 // with its CRLF
	// A connection's buffers start small, and grow only for a client that fills them.
	smallBuffer = 1 << 10
	largeBuffer = 64 << 10
)

var crlf = []byte("\r\n")

// A web page can make a browser send a request to any port, with a body of its choice.
var webRequest = regexp.MustCompile(`^([A-Z]+ (/|\*|https?://)|(?i:host):|\x16\x03)`)

// conn is one client's connection.
type conn struct {
	*server
	ctx     context.Context
	socket  net.Conn
	reader  io.Reader // of the socket, for commands
	session *bundled.Session

	buffer []byte
	in     []byte // the part of buffer that is read and not yet used
	filled bool   // the last read filled the buffer
	out    replies

	granted  chan struct{}
	producer bool
}

// admit is called in the order of arrival, so that a client's stats count each one that connected before it.
func (s *server) admit(ctx context.Context, socket net.Conn) *conn {
	c := &conn{server: s, ctx: ctx, socket: socket, buffer: make([]byte, smallBuffer), granted: make(chan struct{}, 1)}
	c.reader = socket
	if source, ok := socket.(eager.Source); ok {
		c.reader = eager.NewReader(source)
	}
	c.session = s.queue.Connect(c.wake)
	return c
}

func (c *conn) serve() {
	stop := context.AfterFunc(c.ctx, func() {
		_ = c.socket.SetWriteDeadline(time.Now().Add(farewell))
		c.wake()
	})
	c.trace("a client connected")
	for err := error(nil); err == nil; {
		err = c.step()
	}
	_ = c.flush()
	c.trace("a client left")
	stop()
	c.session.Close()
	_ = c.socket.Close()
	if c.producer {
		c.producers.Add(-1)
	}
}

func (c *conn) trace(message string) {
	c.Logger.DebugContext(c.ctx, message, "client", c.socket.RemoteAddr())
}

// wake ends a wait for a job, wherever the connection's goroutine is blocked in it.
func (c *conn) wake() {
	_ = c.socket.SetReadDeadline(time.Unix(1, 0))
	select {
	case c.granted <- struct{}{}:
	default:
	}
}

// step runs one command. An error ends the connection.
func (c *conn) step() error {
	line, err := c.line()
	if err != nil {
		return err
	}
	r, mistake := parse(line)
	if mistake == "" {
		c.counts[r.verb].Add(1)
		err = c.run(&r)
	} else {
		err = c.reject(line, mistake)
	}
	if err == nil && c.out.full() {
		err = c.flush()
	}
	return err
}

// line returns the next line without its CRLF, or the first maxLine bytes of one that is too long, which stays unread.
func (c *conn) line() ([]byte, error) {
	for {
		start := c.in[:min(len(c.in), maxLine)]
		if end := bytes.Index(start, crlf); end >= 0 {
			c.in = c.in[end+len(crlf):]
			return start[:end], nil
		}
		if len(start) == maxLine {
			return start, nil
		}
		if err := c.fill(); err != nil {
			return nil, err
		}
	}
}

func (c *conn) reject(line []byte, mistake string) error {
	if webRequest.Match(line) {
		c.warn("closed a connection that sent a web request to the queue's port", "client", c.socket.RemoteAddr())
		return io.EOF
	}
	for tooLong := len(line) == maxLine; tooLong; {
		if _, rest, found := bytes.Cut(c.in, crlf); found {
			c.in = rest
			break
		}
		c.in = c.in[len(c.in)-1:] // which may be the CR
		if err := c.fill(); err != nil {
			return err
		}
	}
	c.out.word(mistake)
	return nil
}

// fill sends the replies so far, and waits for more input.
func (c *conn) fill() error {
	if err := c.flush(); err != nil {
		return err
	}
	return c.read()
}

// read adds to the input, which must be shorter than largeBuffer.
func (c *conn) read() error {
	if c.filled && len(c.buffer) < largeBuffer {
		c.buffer = make([]byte, min(8*len(c.buffer), largeBuffer))
	}
	kept := copy(c.buffer, c.in)
	n, err := c.reader.Read(c.buffer[kept:])
	c.in = c.buffer[:kept+n]
	c.filled = len(c.in) == len(c.buffer)
	return err
}

// await blocks until the connection is woken or the read deadline passes. It goes on reading, which is the only way to
// notice that the client has gone.
func (c *conn) await(limit time.Duration) error {
	for len(c.in) < largeBuffer {
		if err := c.read(); errors.Is(err, os.ErrDeadlineExceeded) {
			return nil
		} else if err != nil {
			return err
		}
	}
	select {
	case <-c.granted:
	case <-time.After(limit):
	}
	return nil
}

// flush commits what the client has done, and then tells it.
func (c *conn) flush() error {
	if err := c.session.Commit(); err != nil {
		c.out.retract(err)
	}
	return c.out.send(c.socket)
}
