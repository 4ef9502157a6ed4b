package server

import (
	"errors"
	"io"
	"time"

	"github.com/beanrow/beanrow/queue/core"
)

// reservation is a reserve in progress.
type reservation struct {
	*conn
	timeout time.Duration // below 0 for none
	until   core.Time     // 0 before the first try
	wait    time.Duration // how long to wait before the next try, or 0 once there is a reply
}

func (c *conn) reserve(r *request) error {
	v := reservation{conn: c, timeout: -1}
	if r.verb == reserveWithTimeout {
		v.timeout = seconds(r.numbers[0])
	}
	for {
		from := len(c.out.text)
		if err := c.session.Change(v.try); err != nil || v.wait == 0 {
			c.confirm(from, err)
			// A shutdown's wake may have been overwritten by the deadline of a wait.
			return c.ctx.Err()
		}
		err := c.flush()
		if err == nil && c.ctx.Err() == nil {
			err = c.await(v.wait)
		}
		if errors.Is(err, io.EOF) {
			v.until = 1 // a client that has closed its sending side is not kept waiting
		} else if err = errors.Join(err, c.ctx.Err()); err != nil {
			return err
		}
	}
}

// try answers the reserve, or puts the client in line. It runs under the queue's lock, as does wake, so the two cannot
// overwrite each other's read deadline.
func (v *reservation) try(q *core.Queue, now core.Time) {
	client := v.session.Client
	j := q.StopWaiting(client)
	if v.wait != 0 {
		v.wait = 0
		_ = v.socket.SetReadDeadline(time.Time{})
	} else if v.until = core.Never; v.timeout >= 0 {
		v.until = now.Add(v.timeout)
	}
	if j == nil {
		j = q.Reserve(client, now)
	}
	switch {
	case j != nil:
		v.out.job("RESERVED", j)
	case client.DeadlineSoon() <= now:
		v.out.word("DEADLINE_SOON")
	case v.until <= now:
		v.out.word("TIMED_OUT")
	default:
		until := min(v.until, client.DeadlineSoon())
		v.wait = now.Until(until)
		if until != core.Never {
			_ = v.socket.SetReadDeadline(time.Now().Add(v.wait))
		}
		q.Wait(client)
	}
}
