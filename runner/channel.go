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

	input   syscall.RawConn // of to
	unsent  [][]byte        // of the message, in parts
	parts   [4][]byte       // room for unsent
	sent    int             // bytes of the last message that entered the pipe
	widened bool

	answers *eager.Reader // of from
	buffer  []byte        // read from the pipe; the part from start on is still to be returned
	start   int
}

func newChannel(process *Process, to, from *os.File) *Channel {
	c := &Channel{process: process, to: to, from: from, answers: eager.NewReader(from), buffer: make([]byte, 0, 256)}
	c.input, _ = to.SyscallConn() // fails only for a nil file
	c.interrupt()                 // so that the first wait asks its Ticker for a deadline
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

// Send writes a message: a line, then the body and a newline unless the body is nil. It goes in one write if the pipe
// has room, so that the process wakes once.
func (c *Channel) Send(ticker Ticker, line, body []byte) error {
	const roomy = 16 << 10
	if len(body) > roomy && !c.widened {
		c.widened = true
		widen(c.to)
	}
	c.sent, c.unsent = 0, append(c.parts[:0], line, newline)
	if body != nil {
		c.unsent = append(c.unsent, body, newline)
	}
	defer clear(c.parts[:])
	for {
		err := c.input.Write(c.write)
		if len(c.unsent) == 0 {
			return nil
		}
		if !c.resume(c.to, err, ticker) {
			return ErrExited
		}
	}
}

var newline = []byte{'\n'}

// write reports false if it has to wait for room. Any other failure leaves something unsent.
func (c *Channel) write(fd uintptr) (over bool) {
	for len(c.unsent) > 0 {
		n, err := unix.Writev(int(fd), c.unsent)
		if errors.Is(err, unix.EINTR) {
			continue
		} else if err != nil {
			return !errors.Is(err, unix.EAGAIN)
		}
		for c.sent += n; len(c.unsent) > 0 && n >= len(c.unsent[0]); {
			n, c.unsent = n-len(c.unsent[0]), c.unsent[1:]
		}
		if n > 0 {
			c.unsent[0] = c.unsent[0][n:]
		}
	}
	return true
}

// Unread reports whether the process has read nothing of the last message.
func (c *Channel) Unread() bool {
	waiting := 0
	_ = c.input.Control(func(fd uintptr) { waiting, _ = unix.IoctlGetInt(int(fd), pendingBytes) })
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
