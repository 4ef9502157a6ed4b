package runner

import (
	"bytes"
	"errors"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/beanrow/beanrow/internal/eager"
)

// MaxLine is the longest line that ReadLine returns; the rest of a longer one is skipped.
const MaxLine = 8 << 10

// ErrExited ends a wait on a Channel whose process has gone.
var ErrExited = errors.New("the process has exited")

// A Ticker looks after whatever cannot rest during a long wait, and says how soon to call it again. It may be called
// early. Ticking costs a quick exchange nothing, where a timer for each exchange would.
type Ticker interface {
	Tick() time.Duration
}

// Await waits for a channel to close.
func Await(done <-chan struct{}, ticker Ticker) {
	timer := time.NewTimer(ticker.Tick())
	defer timer.Stop()
	for {
		select {
		case <-done:
			return
		case <-timer.C:
			timer.Reset(ticker.Tick())
		}
	}
}

// Channel writes to a process's stdin and reads lines from its descriptor 3. One goroutine uses it at a time.
type Channel struct {
	process  *Process
	to, from *os.File
	answers  *eager.Reader // of from
	sent     int           // bytes of the last message that entered the pipe
	message  []byte        // reused by Send
	buffer   []byte        // read from the pipe; the part from start on is still to be returned
	start    int
	widened  bool
}

func newChannel(process *Process, to, from *os.File) *Channel {
	c := &Channel{process: process, to: to, from: from, answers: eager.NewReader(from), buffer: make([]byte, 0, 256)}
	c.interrupt() // so that the first wait asks its Ticker for a deadline
	return c
}

func (c *Channel) interrupt() {
	_ = c.to.SetDeadline(time.Unix(1, 0))
	_ = c.from.SetDeadline(time.Unix(1, 0))
}

// resume is called after a read or write has failed, and reports whether to try again. If not, the process has exited.
func (c *Channel) resume(pipe *os.File, err error, ticker Ticker) bool {
	if !errors.Is(err, os.ErrDeadlineExceeded) {
		Await(c.process.done, ticker)
	}
	if c.process.Exited() {
		return false
	}
	_ = pipe.SetDeadline(time.Now().Add(ticker.Tick()))
	return !c.process.Exited() // an exit just now had its interruption overwritten
}

// Send writes a message: a line, then the body and a newline unless the body is nil.
func (c *Channel) Send(ticker Ticker, line, body []byte) error {
	const worthCopying = 16 << 10
	c.sent = 0
	c.message = append(append(c.message[:0], line...), '\n')
	if len(body) > worthCopying {
		if !c.widened {
			c.widened = true
			widen(c.to)
		}
		return c.write(ticker, c.message, body, []byte{'\n'})
	}
	if body != nil {
		c.message = append(append(c.message, body...), '\n')
	}
	return c.write(ticker, c.message)
}

func (c *Channel) write(ticker Ticker, parts ...[]byte) error {
	for _, part := range parts {
		for len(part) > 0 {
			n, err := c.to.Write(part)
			c.sent, part = c.sent+n, part[n:]
			if err != nil && !c.resume(c.to, err, ticker) {
				return ErrExited
			}
		}
	}
	return nil
}

// Unread reports whether the process has read nothing of the last message.
func (c *Channel) Unread() bool {
	waiting := 0
	if raw, err := c.to.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) {
			count, _ := unix.IoctlGetInt(int(fd), pendingBytes)
			waiting = count
		})
	}
	return waiting >= c.sent
}

// Buffered returns what has been read beyond the last line.
func (c *Channel) Buffered() []byte { return c.buffer[c.start:] }

// ReadLine returns the next line without its ending. It is valid until the next call. Lines that were written before
// the process exited come before ErrExited.
func (c *Channel) ReadLine(ticker Ticker) ([]byte, error) {
	for {
		if line, _, found := bytes.Cut(c.Buffered(), []byte{'\n'}); found {
			c.start += len(line) + 1
			return bytes.TrimSuffix(line[:min(len(line), MaxLine)], []byte{'\r'}), nil
		}
		room := c.makeRoom()
		n, err := c.answers.Read(room)
		if err != nil && !c.resume(c.from, err, ticker) {
			if n = c.readLeftover(room); n <= 0 {
				return nil, ErrExited
			}
		}
		c.buffer = c.buffer[:len(c.buffer)+n]
	}
}

// makeRoom returns the free space after the start of an unfinished line.
func (c *Channel) makeRoom() []byte {
	unfinished := c.Buffered()[:min(len(c.Buffered()), MaxLine)]
	if 2*len(unfinished) > cap(c.buffer) {
		c.buffer = make([]byte, 0, 2*MaxLine)
	}
	c.buffer, c.start = append(c.buffer[:0], unfinished...), 0
	return c.buffer[len(c.buffer):cap(c.buffer)]
}

// readLeftover reads without waiting, since a background child may hold the pipe open.
func (c *Channel) readLeftover(room []byte) (n int) {
	if raw, err := c.from.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { n, _ = syscall.Read(int(fd), room) })
	}
	return n
}

// CloseInput gives the process end of file.
func (c *Channel) CloseInput() { _ = c.to.Close() }

// Close frees the Channel.
func (c *Channel) Close() { closeAll([]*os.File{c.to, c.from}) }
