package beanstalkd

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/beanrow/beanrow/queue"
)

const (
	// batchBytes ends a batch of puts.
	batchBytes = 1 << 20
	// outOfReach delays a job that is put buried, until it has been buried.
	outOfReach = 10 * 365 * 24 * time.Hour
)

// ErrUnconfirmed marks a failed Put whose next jobs were sent and may have been stored.
var ErrUnconfirmed = errors.New("jobs that were not confirmed may have been stored all the same")

// Put implements queue.Broker.
func (q *Queue) Put(ctx context.Context, jobs []queue.NewJob) ([]string, error) {
	var illegal error
	for i, job := range jobs {
		if illegal = queue.CheckTube(job.Tube); illegal != nil {
			jobs = jobs[:i]
			break
		}
	}
	if len(jobs) == 0 {
		return nil, illegal
	}
	ids := make([]string, 0, len(jobs))
	err := q.borrow(ctx, func(c *conn) error {
		for len(ids) < len(jobs) {
			// A batch that is under way is not cut short, so that its ids are known.
			if err := ctx.Err(); err != nil {
				return err
			}
			stored, err := q.putBatch(c, jobs[len(ids):])
			for _, id := range stored {
				ids = append(ids, strconv.FormatUint(id, 10))
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return ids, err
	}
	return ids, illegal
}

// putBatch puts as many of the first jobs as belong in one write.
func (q *Queue) putBatch(c *conn, jobs []queue.NewJob) ([]uint64, error) {
	buried := jobs[0].Buried != nil
	count, size := 0, 0
	for _, job := range jobs[:min(len(jobs), batchSize)] {
		// The server would refuse a large job but take those behind it.
		if len(job.Body) > c.maxJobSize || size > batchBytes || (job.Buried != nil) != buried {
			break
		}
		count, size = count+1, size+len(job.Body)
	}
	if count == 0 {
		return nil, c.refusal(replyTooBig, jobs[0])
	}
	ids, err := c.put(jobs[:count])
	if buried && len(ids) > 0 {
		if err := q.buryNew(c, ids, jobs); err != nil {
			return nil, fmt.Errorf("%w; %w, as delayed jobs", err, ErrUnconfirmed)
		}
	}
	return ids, err
}

// put sends the jobs in one write, and returns the ids of those before the first that is refused.
func (c *conn) put(jobs []queue.NewJob) (ids []uint64, refused error) {
	for _, job := range jobs {
		if job.Buried != nil {
			job.Delay = outOfReach
		}
		c.use(job.Tube)
		c.send("put", uint64(job.Priority), wholeSeconds(job.Delay), wholeSeconds(job.TTR), uint64(len(job.Body)))
		c.out = append(append(c.out, job.Body...), "\r\n"...)
	}
	_ = c.flush() // read reports the failure
	var strays []uint64
	for _, job := range jobs {
		r, err := c.read(replyInserted, replyBuried, replyTooBig, replyDraining, replyNoMemory)
		if err != nil {
			return ids, fmt.Errorf("%w; %w", err, ErrUnconfirmed)
		}
		if refused == nil && r.word != replyInserted {
			refused = c.refusal(r.word, job)
		}
		if refused == nil {
			ids = append(ids, r.id)
		} else if r.id != 0 {
			strays = append(strays, r.id)
		}
	}
	// The caller will put the rest again, so what the server kept of it has to go.
	if deleted, _ := c.deleteAll(strays); len(deleted) < len(strays) {
		refused = fmt.Errorf("%w; %w", refused, ErrUnconfirmed)
	}
	return ids, refused
}

func (c *conn) refusal(word string, job queue.NewJob) error {
	switch word {
	case replyTooBig:
		return fmt.Errorf("%w: it has %d bytes and the server takes %d; raise that with beanstalkd's -z flag",
			queue.ErrTooBig, len(job.Body), c.maxJobSize)
	case replyDraining:
		return fmt.Errorf("%w: the server is draining since it got SIGUSR1; restart it to end that", queue.ErrFull)
	}
	return fmt.Errorf("%w: the server answered %s, so it is out of memory or its binlog is out of disk; "+
		"free some, or let the workers catch up", queue.ErrFull, word)
}

// buryNew buries jobs that were just put with a delay. The protocol buries reserved jobs only.
func (q *Queue) buryNew(c *conn, ids []uint64, jobs []queue.NewJob) error {
	if _, err := c.reserveJobs(ids...); err != nil {
		return err
	}
	for i, id := range ids {
		c.send("bury", id, uint64(jobs[i].Priority))
	}
	replies, err := c.collect(len(ids), replyBuried)
	for i, r := range replies {
		if r.word != replyBuried {
			return fmt.Errorf("job %d was taken before it could be buried", ids[i])
		}
		job := sighting{c.instance, jobStats{id: ids[i], tube: jobs[i].Tube, reserves: 1}, jobs[i].Body}
		q.ledger.setAttempts(job, 0)
		q.noteBurial(job, *jobs[i].Buried)
	}
	return err
}
