package beanstalkd

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"time"
)

const (
	// smallWrite fits in any socket's buffer. A larger batch is written while its replies are read, because the
	// server stops reading when nobody takes its replies.
	smallWrite = 4 << 10
	// batchSize bounds the jobs or tubes that one write asks about.
	batchSize = 512
	// largestBody is the most that beanstalkd's -z flag allows.
	largestBody = 1 << 30
)

// The first words of the replies that a batch can get.
const (
	replyReserved = "RESERVED"
	replyDeleted  = "DELETED"
	replyTimedOut = "TIMED_OUT"
	replyWatching = "WATCHING"
	replyUsing    = "USING"
	replyOK       = "OK"
	replyFound    = "FOUND"
	replyNotFound = "NOT_FOUND"
	replyInserted = "INSERTED"
	replyBuried   = "BURIED"
	replyDeadline = "DEADLINE_SOON"
	replyTooBig   = "JOB_TOO_BIG"
	replyDraining = "DRAINING"
	replyNoMemory = "OUT_OF_MEMORY"
	replyInternal = "INTERNAL_ERROR"
)

var errOldServer = errors.New("this needs the command reserve-job; upgrade beanstalkd to 1.12 or later")

type reply struct {
	word string
	id   uint64
	body []byte
}

// rider is a delete that travels at the head of the next batch, whatever that is.
type rider struct {
	pending bool
	deleted bool
}

// send adds a command to the batch.
func (c *conn) send(command string, args ...uint64) {
	c.out = append(c.out, command...)
	for _, arg := range args {
		c.out = strconv.AppendUint(append(c.out, ' '), arg, 10)
	}
	c.out = append(c.out, "\r\n"...)
}

// use adds what makes the following puts and peeks go to a tube, whose name must have been checked.
func (c *conn) use(tube string) {
	if c.used != tube {
		c.used = tube
		c.send("use " + tube)
	}
}

// watch adds what makes the following reserve take from these tubes only. They are sorted, and at least one.
func (c *conn) watch(tubes []string) {
	if slices.Equal(c.watched, tubes) {
		return
	}
	sendMissing := func(command string, of, from []string) {
		for _, tube := range of {
			if _, found := slices.BinarySearch(from, tube); !found {
				c.send(command + tube)
			}
		}
	}
	sendMissing("watch ", tubes, c.watched)
	sendMissing("ignore ", c.watched, tubes)
	c.watched = slices.Clone(tubes)
}

// flush writes the batch. The caller then reads one reply for each command but use, watch, ignore and the rider.
func (c *conn) flush() error {
	batch := c.out
	c.out = c.out[:0]
	switch {
	case c.err != nil:
		return c.err
	case len(batch) > smallWrite:
		c.out = nil
		// The write is over when the last reply is in. If it fails, so does the reading.
		go func() { _, _ = c.socket.Write(batch) }()
	default:
		if _, err := c.socket.Write(batch); err != nil {
			return c.fail(err)
		}
	}
	if !c.rider.pending {
		return nil
	}
	r, err := c.read(replyDeleted, replyNotFound)
	c.rider = rider{deleted: r.word == replyDeleted}
	return err
}

// exchange writes the batch and reads its first reply.
func (c *conn) exchange(expected ...string) (reply, error) {
	if err := c.flush(); err != nil {
		return reply{}, err
	}
	return c.read(expected...)
}

// each sends one command for each id, and returns the replies. Each is the expected one or NOT_FOUND.
func (c *conn) each(command string, ids []uint64, expected string) ([]reply, error) {
	for _, id := range ids {
		c.send(command, id)
	}
	return c.collect(len(ids), expected)
}

func (c *conn) collect(count int, expected string) ([]reply, error) {
	replies := make([]reply, 0, count)
	err := c.flush()
	for err == nil && len(replies) < count {
		var r reply
		if r, err = c.read(expected, replyNotFound); err == nil {
			replies = append(replies, r)
		}
	}
	return replies, err
}

// reserveJobs reserves jobs by id, in any state but reserved.
func (c *conn) reserveJobs(ids ...uint64) ([]reply, error) {
	replies, err := c.each("reserve-job", ids, replyReserved)
	if errors.Is(err, errProtocol) {
		err = errOldServer
	}
	return replies, err
}

// read returns the next reply, which must start with one of the words.
func (c *conn) read(expected ...string) (reply, error) {
	for c.err == nil {
		line, err := c.in.ReadSlice('\n')
		if err != nil {
			return reply{}, c.fail(err)
		}
		line = bytes.TrimSuffix(line, []byte("\r\n"))
		word, args, _ := bytes.Cut(line, []byte(" "))
		for _, w := range expected {
			if string(word) == w {
				return c.finish(w, args)
			}
		}
		switch string(word) {
		case replyWatching, replyUsing:
		case replyNoMemory, replyInternal:
			return reply{}, c.fail(fmt.Errorf("the server answered %s; check its memory and the disk of its binlog", word))
		default:
			return reply{}, c.fail(fmt.Errorf("%w (%.80q)", errProtocol, line))
		}
	}
	return reply{}, c.err
}

// finish reads the id and the body of a reply that has them.
func (c *conn) finish(word string, args []byte) (reply, error) {
	r := reply{word: word}
	var err error
	if word == replyReserved || word == replyFound || word == replyInserted || word == replyBuried && len(args) > 0 {
		var id []byte
		id, args, _ = bytes.Cut(args, []byte(" "))
		if r.id, err = strconv.ParseUint(string(id), 10, 64); err != nil {
			return reply{}, c.fail(errProtocol)
		}
	}
	if word != replyReserved && word != replyFound && word != replyOK {
		return r, nil
	}
	size, err := strconv.Atoi(string(args))
	if err != nil || size < 0 || size > largestBody {
		return reply{}, c.fail(errProtocol)
	}
	var body []byte
	if word == replyReserved && cap(c.spare) <= 2*size {
		body, c.spare = c.spare, nil
	}
	body = slices.Grow(body[:0], size+len("\r\n"))[:size+len("\r\n")]
	if _, err := io.ReadFull(c.in, body); err != nil {
		return reply{}, c.fail(err)
	}
	if string(body[size:]) != "\r\n" {
		return reply{}, c.fail(errProtocol)
	}
	r.body = body[:size]
	return r, nil
}

// ping also lets go of the tube that the conn last used, which the server would otherwise keep.
func (c *conn) ping() error {
	c.used = "default"
	c.send("use default")
	_, err := c.exchange(replyUsing)
	return err
}

// reserve takes a job from the tubes, which are sorted. The reply's id is 0 if none came in time.
func (c *conn) reserve(tubes []string, wait time.Duration) (reply, error) {
	c.watch(tubes)
	c.send("reserve-with-timeout", wholeSeconds(wait))
	if c.rider.pending {
		// No reply to a watch, an ignore or a reserve is shorter than TIMED_OUT.
		const first, other = len("DELETED\r\n"), len("TIMED_OUT\r\n")
		c.socket.due = min(first+other*(bytes.Count(c.out, []byte("\n"))-1), smallWrite)
	}
	c.socket.wait = wait
	r, err := c.exchange(replyReserved, replyTimedOut, replyDeadline)
	c.socket.wait, c.spare = 0, nil
	return r, err
}

// wholeSeconds rounds up, so that no job is early and no lease is short.
func wholeSeconds(d time.Duration) uint64 {
	if d <= 0 {
		return 0
	}
	return min(uint64((d-1)/time.Second)+1, math.MaxUint32)
}
