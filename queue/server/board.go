package server

import (
	"bytes"
	"encoding/json"

	"github.com/beanrow/beanrow/queue"
	"github.com/beanrow/beanrow/queue/bundled"
)

// pin is beanrow's one addition to the protocol, through which other hosts reach the queue's board. "pin TOPIC 0" reads
// a topic. With any other size, notes in JSON follow like a job's body. The reply is OK with the topic's notes.
func (c *conn) pin(r *request) error {
	var notes queue.Notes
	if size := int64(r.numbers[0]); size > bundled.MaxTopicSize {
		return c.refuse(size, queue.ErrTooBig)
	} else if size > 0 {
		body, refused, err := c.body(int(size))
		if refused != nil {
			return c.refuse(size-int64(len(body)), refused)
		}
		if err != nil {
			return err
		}
		ended := bytes.HasPrefix(c.in, crlf)
		if c.in = c.in[len(crlf):]; !ended || json.Unmarshal(body, &notes) != nil {
			c.out.word(badFormat)
			return nil
		}
	}
	notes, err := c.queue.Pin(c.ctx, r.tube, notes)
	if err != nil {
		c.out.word(refusal(err))
		return nil
	}
	text, err := json.Marshal(notes)
	c.out.document(text)
	return err
}
