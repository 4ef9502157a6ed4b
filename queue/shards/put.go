package shards

import (
	"context"
	"errors"

	"github.com/beanrow/beanrow/queue"
	"github.com/beanrow/beanrow/queue/beanstalkd"
)

// maxRun is how many jobs in a row go to one shard.
const maxRun = 512

// Put deals the jobs out in runs, one shard after the other. What a shard does not take goes to the next, unless it
// may have been stored: putting that again could make a job run twice, which is the caller's to decide.
func (q *Queue) Put(ctx context.Context, jobs []queue.NewJob) ([]string, error) {
	ids := make([]string, 0, len(jobs))
	run := min(maxRun, (len(jobs)+len(q.shards)-1)/len(q.shards))
	refusals := make([]error, len(q.shards))
	for refusing, turn := 0, q.takeTurn(); len(ids) < len(jobs); turn = (turn + 1) % len(q.shards) {
		if refusals[turn] != nil {
			continue
		}
		s, rest := q.shards[turn], jobs[len(ids):]
		err := s.call(ctx, func() error {
			stored, err := s.server.Put(ctx, rest[:min(run, len(rest))])
			for _, id := range stored {
				ids = append(ids, id+s.suffix)
			}
			return err
		})
		if err == nil {
			continue
		}
		if ctx.Err() != nil || errors.Is(err, beanstalkd.ErrUnconfirmed) || queue.CheckTube(jobs[len(ids)].Tube) != nil {
			return ids, err
		}
		refusals[turn] = err
		if refusing++; refusing == len(q.shards) {
			return ids, join(refusals)
		}
	}
	return ids, nil
}

// takeTurn returns the next shard that is up, so that the one behind an outage does not get a double share.
func (q *Queue) takeTurn() (turn int) {
	for range q.shards {
		turn = int(q.nextPut.Add(1) % uint32(len(q.shards)))
		if q.shards[turn].down() == nil {
			break
		}
	}
	return turn
}
