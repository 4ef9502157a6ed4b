package server

import (
	"bytes"
	"errors"

	"github.com/beanrow/beanrow/queue"
)

func (c *conn) put(r *request) error {
	size := int64(r.numbers[3])
	if size > c.queue.MaxJobSize() {
		return c.refuse(size, queue.ErrTooBig)
	}
	if !c.producer {
		c.producer = true
		c.producers.Add(1)
	}
	body, refused, err := c.body(int(size))
	if refused != nil {
		return c.refuse(size-int64(len(body)), refused)
	}
	if err != nil {
		return err
	}
	ended := bytes.HasPrefix(c.in, crlf)
	c.in = c.in[len(crlf):]
	if !ended {
		c.out.word("EXPECTED_CRLF")
		return nil
	}
	id, err := c.session.Put(body, r.numbers[0], seconds(r.numbers[1]), r.numbers[2])
	if err != nil {
		c.out.word(refusal(err))
		return nil
	}
	from := len(c.out.text)
	c.out.numbers("INSERTED", id)
	c.out.promise(from, true)
	return nil
}

// body reads a body, and waits for the two bytes that end it. Its memory grows as the bytes arrive, and
// the queue may refuse it on the way.
func (c *conn) body(size int) (body []byte, refused, err error) {
	if err := c.need(min(size, largeBuffer)); err != nil {
		return nil, nil, err
	}
	taken := min(size, len(c.in))
	body, c.in = bytes.Clone(c.in[:taken]), c.in[taken:]
	if taken == size {
		return body, nil, c.need(len(crlf))
	}

	defer func() { refused = errors.Join(refused, c.session.Claim(0)) }()
	room := len(body)
	for err = c.flush(); err == nil && len(body) < size; {
		if len(body) == room {
			room = min(size, 4*len(body))
			if refused = c.session.Claim(room); refused != nil {
				return body, refused, nil
			}
			body = append(make([]byte, 0, room), body...)
		}
		var n int
		n, err = c.socket.Read(body[len(body):room])
		body = body[:len(body)+n]
	}
	if err == nil {
		err = c.need(len(crlf))
	}
	return body, nil, err
}

// need waits until so many bytes of input are at hand.
func (c *conn) need(size int) (err error) {
	for err == nil && len(c.in) < size {
		err = c.fill()
	}
	return err
}

// refuse reads past the rest of a body before it answers, since clients listen only once they have sent it all.
func (c *conn) refuse(rest int64, cause error) error {
	for rest += int64(len(crlf)); rest > int64(len(c.in)); {
		rest -= int64(len(c.in))
		c.in = nil
		if err := c.fill(); err != nil {
			return err
		}
	}
	c.in = c.in[rest:]
	c.out.word(refusal(cause))
	return nil
}
