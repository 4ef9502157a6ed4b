package beanstalkd

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/beanrow/beanrow/queue"
)

// kickBatch is small because the jobs of a batch are reserved until their copies are stored.
const kickBatch = 64

// Peek implements queue.Inspector.
func (q *Queue) Peek(ctx context.Context, id string) (queue.Record, error) {
	var records []queue.Record
	err := q.inBatches(ctx, []string{id}, 1, func(c *conn, ids []uint64) error {
		stats, err := c.jobStats(ids...)
		if err == nil && stats[0].state != "" && !isBoard(stats[0].tube) {
			records, err = q.records(c, stats)
		}
		return err
	})
	switch {
	case err != nil:
		return queue.Record{}, err
	case len(records) == 0:
		return queue.Record{}, fmt.Errorf("job %.40q: %w", id, queue.ErrNotFound)
	}
	return records[0], nil
}

// records fetches the bodies of jobs, and leaves out those that have gone meanwhile.
func (q *Queue) records(c *conn, stats []jobStats) ([]queue.Record, error) {
	replies, err := c.each("peek", idsOf(stats), replyFound)
	if err != nil {
		return nil, err
	}
	if q.reasons != nil && slices.ContainsFunc(stats, func(s jobStats) bool { return s.state == queue.Buried }) {
		q.reasons.refresh()
	}
	records := make([]queue.Record, 0, len(stats))
	for i, r := range replies {
		if r.word != replyFound {
			continue
		}
		job := sighting{c.instance, stats[i], r.body}
		record := queue.Record{
			ID: strconv.FormatUint(job.id, 10), Tube: job.tube, State: job.state, Body: job.body, Priority: job.priority,
			TTR: job.ttr, Age: job.age, Attempts: q.ledger.attempts(job), Failure: q.failureOf(job),
		}
		if job.state == queue.Delayed {
			// The server rounds down, and a job that is exported must not come early.
			record.Delay = job.left + time.Second
		}
		records = append(records, record)
	}
	return records, nil
}

func idsOf(stats []jobStats) []uint64 {
	ids := make([]uint64, len(stats))
	for i, job := range stats {
		ids[i] = job.id
	}
	return ids
}

// Kick implements queue.Inspector. Nothing resets the server's count of reserves, so it replaces each job by a copy.
func (q *Queue) Kick(ctx context.Context, ids []string) (kicked int, err error) {
	err = q.inBatches(ctx, ids, kickBatch, func(c *conn, ids []uint64) error {
		n, err := q.kick(c, ids)
		kicked += n
		return err
	})
	return kicked, err
}

func (q *Queue) kick(c *conn, ids []uint64) (int, error) {
	stats, err := c.jobStats(ids...)
	if err != nil {
		return 0, err
	}
	stats = slices.DeleteFunc(stats, func(s jobStats) bool { return s.state != queue.Buried && s.state != queue.Delayed })
	// While a job is reserved, neither a worker nor a second kick can get at it. If this process dies, it is ready.
	replies, err := c.reserveJobs(idsOf(stats)...)
	if err != nil {
		return 0, err
	}
	var jobs []sighting
	var copies []queue.NewJob
	var originals []uint64
	for i, r := range replies {
		if r.word == replyReserved {
			job := sighting{c.instance, stats[i], r.body}
			job.reserves++
			jobs, copies, originals = append(jobs, job), append(copies, job.copy()), append(originals, job.id)
		}
	}
	stored, err := c.put(copies)
	if c.err != nil {
		return len(stored), err
	}
	if _, err := q.remove(c, originals[:len(stored)]); err != nil {
		return len(stored), err
	}
	// A server that takes no copies, as when it drains, can still run the originals.
	for i, job := range jobs[len(stored):] {
		q.ledger.setAttempts(job, 0)
		if _ = c.release(job.id, job.priority, 0); c.err != nil {
			return len(stored) + i, c.err
		}
	}
	return len(jobs), nil
}

// Remove implements queue.Inspector.
func (q *Queue) Remove(ctx context.Context, ids []string) (removed int, err error) {
	err = q.inBatches(ctx, ids, batchSize, func(c *conn, ids []uint64) error {
		// A running job looks ready to the server from a restart until it is taken back.
		if err := q.holds.secure(c); err != nil {
			return err
		}
		n, err := q.remove(c, ids)
		removed += n
		return err
	})
	return removed, err
}

func (q *Queue) remove(c *conn, ids []uint64) (int, error) {
	deleted, err := c.deleteAll(ids)
	for _, id := range deleted {
		q.ledger.forget(id)
	}
	return len(deleted), err
}

// deleteAll returns the ids that the server deleted. It spares the jobs that other connections hold.
func (c *conn) deleteAll(ids []uint64) (deleted []uint64, err error) {
	replies, err := c.each("delete", ids, replyDeleted)
	for i, r := range replies {
		if r.word == replyDeleted {
			deleted = append(deleted, ids[i])
		}
	}
	return deleted, err
}

// inBatches passes over the words that are no ids. All batches go over one connection, so that a restart ends the
// work before an id can come to mean another job.
func (q *Queue) inBatches(ctx context.Context, words []string, size int, work func(*conn, []uint64) error) error {
	var ids []uint64
	for _, word := range words {
		if id, err := strconv.ParseUint(word, 10, 64); err == nil {
			ids = append(ids, id)
		}
	}
	if len(ids) == 0 {
		return nil
	}
	return q.borrow(ctx, func(c *conn) error {
		for batch := range slices.Chunk(ids, size) {
			if err := ctx.Err(); err != nil {
				return err
			}
			if err := work(c, batch); err != nil {
				return err
			}
		}
		return nil
	})
}
