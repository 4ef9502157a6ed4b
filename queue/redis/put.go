package redis

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/beanrow/beanrow/queue"
)

// Bounds on one script's share of a Put, so that other clients get their turn.
const (
	batchJobs  = 256
	batchBytes = 1 << 20
)

// Put implements queue.Broker. A job's TTR is not stored: the queue's lease takes its place.
func (q *Queue) Put(ctx context.Context, jobs []queue.NewJob) ([]string, error) {
	ids := make([]string, 0, len(jobs))
	for len(ids) < len(jobs) {
		rest := jobs[len(ids):]
		if err := q.checkJob(rest[0]); err != nil {
			return ids, err
		}
		n, size := 1, len(rest[0].Body)
		for n < min(len(rest), batchJobs) && size < batchBytes && rest[n].Tube == rest[0].Tube && q.checkJob(rest[n]) == nil {
			n, size = n+1, size+len(rest[n].Body)
		}
		batch, err := q.putBatch(ctx, rest[:n])
		if ids = append(ids, batch...); err != nil {
			return ids, err
		}
	}
	return ids, nil
}

func (q *Queue) checkJob(job queue.NewJob) error {
	switch {
	case job.Priority != queue.DefaultPriority:
		return fmt.Errorf("a Redis queue has no priorities, and this job has priority %d; leave it at %d, and put "+
			"urgent jobs in a tube that the pool lists first", job.Priority, queue.DefaultPriority)
	case int64(len(job.Body)) > q.maxJobSize:
		return fmt.Errorf("%w: it has %d bytes, and the limit is %d", queue.ErrTooBig, len(job.Body), q.maxJobSize)
	}
	return q.checkTube(job.Tube)
}

func (q *Queue) putBatch(ctx context.Context, jobs []queue.NewJob) (ids []string, err error) {
	tube := jobs[0].Tube
	args := make([]any, 0, 5*len(jobs))
	for _, job := range jobs {
		var failure queue.Failure
		if job.Buried != nil {
			failure = *job.Buried
		}
		args = append(args, job.Body, max(job.Delay, 0).Seconds(), job.Buried != nil, failure.Reason, failure.Stderr)
	}
	result, err := q.run(ctx, q.scripts.put, q.keysAndReceipt(tube), args...)
	if err != nil {
		return nil, err
	}
	prefix := idPrefix(tube)
	soonest := map[bool]time.Duration{}
	for i := 1; i < len(result); i++ {
		ids = append(ids, prefix+result.text(i))
		delay := jobs[i-1].Delay
		if known, found := soonest[delay > 0]; !found || delay < known {
			soonest[delay > 0] = delay
		}
	}
	for _, delay := range soonest {
		q.lookout.expect(tube, delay)
	}
	if refusal := result.text(0); refusal != "" {
		return ids, errors.New(refusal)
	}
	return ids, nil
}
