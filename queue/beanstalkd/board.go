package beanstalkd

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/beanrow/beanrow/queue"
)

// The bundled queue has a command for notes. beanstalkd can store only jobs, so there a topic is a tube with one job in
// it, the sheet, which is delayed out of any worker's reach. A writer reserves the sheet, puts a new one and deletes
// the old. A crash or a race can leave several, so only a writer that holds them all may go on, and it merges them.
const (
	boardPrefix = "beanrow.fleet."
	// sheetTTR is how long a writer that froze keeps the others out.
	sheetTTR     = 3 * time.Second
	largestSheet = 4 << 20 // unpacked
	replyUnknown = "UNKNOWN_COMMAND"
)

var errContended = errors.New("other hosts keep the notes busy")

func isBoard(tube string) bool { return strings.HasPrefix(tube, boardPrefix) }

// sheet is the body of that job, before it is compressed.
type sheet struct {
	Uptime time.Duration `json:"uptime"` // the server's, when it was written
	Notes  queue.Notes   `json:"notes"`
}

// Pin implements queue.Board.
func (q *Queue) Pin(ctx context.Context, topic string, notes queue.Notes) (all queue.Notes, err error) {
	if err := queue.CheckTube(boardPrefix + topic); err != nil {
		return nil, err
	}
	err = q.borrow(ctx, func(c *conn) error {
		return c.until(ctx, func() (err error) {
			if !c.boardless {
				// Only a command without a body is safe to send to a server that may not know it.
				if all, err = c.pin(topic, nil); err == nil && !c.boardless && len(notes) > 0 {
					all, err = c.pin(topic, notes)
				}
			}
			if c.boardless {
				all, err = c.pinOnSheet(boardPrefix+topic, notes)
			}
			return err
		})
	})
	return all, err
}

func (c *conn) pin(topic string, notes queue.Notes) (all queue.Notes, err error) {
	if notes == nil {
		c.send("pin "+topic, 0)
	} else {
		body, _ := json.Marshal(notes) // it holds only text and numbers
		c.send("pin "+topic, uint64(len(body)))
		c.out = append(append(c.out, body...), "\r\n"...)
	}
	r, err := c.exchange(replyOK, replyUnknown)
	if c.boardless = r.word == replyUnknown; err != nil || c.boardless {
		return nil, err
	}
	return all, json.Unmarshal(r.body, &all)
}

func (c *conn) pinOnSheet(tube string, notes queue.Notes) (queue.Notes, error) {
	for began := time.Now(); ; time.Sleep(rand.N(10*time.Millisecond + time.Since(began)/4)) {
		all, err := c.tryPin(tube, notes)
		if !errors.Is(err, errContended) || time.Since(began) > 2*sheetTTR {
			return all, err
		}
	}
}

func (c *conn) tryPin(tube string, notes queue.Notes) (queue.Notes, error) {
	stats, err := c.tubeStats(tube)
	if err != nil {
		return nil, err
	}
	switch counts := stats[0]; {
	case counts.Reserved > 0:
		return nil, errContended
	case counts.jobs() == 0:
		if all, changed := queue.Notes(nil).With(notes); !changed {
			return all, nil
		}
		return nil, cmp.Or(c.putSheet(tube, sheet{}), errContended)
	case counts.jobs() == 1 && counts.Delayed == 1:
		// Most calls change nothing, and need not keep others out.
		c.use(tube)
		c.send("peek-delayed")
		head, err := c.exchange(replyFound, replyNotFound)
		if err != nil {
			return nil, err
		}
		current, err := c.readSheets(head)
		if all, changed := current.Notes.With(notes); err != nil || !changed && len(all) > 0 {
			return all, err
		}
	}
	return c.rewrite(tube, notes)
}

// rewrite replaces the sheets of a tube by one, or by none when no note is left.
func (c *conn) rewrite(tube string, notes queue.Notes) (queue.Notes, error) {
	held, err := c.holdSheets(tube)
	var next sheet
	if err == nil {
		next, err = c.readSheets(held...)
	}
	if next.Notes, _ = next.Notes.With(notes); err == nil && len(next.Notes) > 0 {
		err = c.putSheet(tube, next)
	}
	for _, job := range held {
		if err != nil {
			_ = c.release(job.id, queue.DefaultPriority, outOfReach) // or else its TTR frees it
		} else if c.delete(job.id) != nil {
			err = cmp.Or(c.err, errContended)
		}
	}
	return next.Notes, err
}

// holdSheets reserves the jobs of a tube, oldest first, and fails unless that is all of them. One is ready if its
// writer died.
func (c *conn) holdSheets(tube string) (held []reply, err error) {
	c.use(tube)
	for _, state := range []queue.State{queue.Delayed, queue.Ready, queue.Buried} {
		for len(held) < batchSize {
			c.send("peek-" + string(state))
			job, err := c.exchange(replyFound, replyNotFound)
			if err != nil {
				return held, err
			} else if job.id == 0 {
				break
			}
			c.send("reserve-job", job.id)
			if job, err = c.exchange(replyReserved, replyNotFound); job.id == 0 {
				return held, cmp.Or(err, errContended)
			}
			held = append(held, job)
		}
	}
	slices.SortFunc(held, func(a, b reply) int { return cmp.Compare(a.id, b.id) })
	stats, err := c.tubeStats(tube)
	if err == nil && (len(held) == 0 || stats[0].jobs() != len(held)) {
		err = errContended
	}
	return held, err
}

// readSheets merges sheets into one for this moment. A job that is no sheet counts as a blank one.
func (c *conn) readSheets(jobs ...reply) (merged sheet, err error) {
	server, err := c.serverStats()
	if err != nil {
		return merged, err
	}
	for _, job := range jobs {
		stats, err := c.jobStats(job.id)
		if err != nil || stats[0].state == "" {
			return merged, cmp.Or(err, errContended)
		}
		var s sheet
		if text, err := gzip.NewReader(bytes.NewReader(job.body)); err == nil {
			_ = json.NewDecoder(io.LimitReader(text, largestSheet)).Decode(&s)
		}
		// A job's age is rounded down, so by it alone a sheet that is often rewritten would never age. The uptime has no
		// such flaw, but starts again with the server.
		merged.Notes, _ = merged.Notes.With(s.Notes.After(max(server.uptime-s.Uptime, stats[0].age)))
	}
	merged.Uptime = server.uptime
	return merged, nil
}

func (c *conn) putSheet(tube string, s sheet) error {
	var body bytes.Buffer
	packer := gzip.NewWriter(&body)
	if err := errors.Join(json.NewEncoder(packer).Encode(s), packer.Close()); err != nil {
		return err
	}
	_, err := c.put([]queue.NewJob{
		{Tube: tube, Body: body.Bytes(), Priority: queue.DefaultPriority, Delay: outOfReach, TTR: sheetTTR},
	})
	if err != nil {
		return fmt.Errorf("cannot store the notes between hosts: %w", err)
	}
	return nil
}

func (s tubeStats) jobs() int { return s.Ready + s.Delayed + s.Reserved + s.Buried }
