package shards

import (
	"context"
	"fmt"
	"strings"

	"github.com/beanrow/beanrow/queue"
	"github.com/beanrow/beanrow/queue/beanstalkd"
)

// Scan takes the shards one after the other. It shows the jobs of those that are up before it reports the others.
func (q *Queue) Scan(ctx context.Context, tube string, states []queue.State, each func(queue.Record) bool) error {
	if err := queue.CheckTube(tube); err != nil {
		return err
	}
	var errs []error
	more := true
	for _, s := range q.shards {
		errs = append(errs, s.call(ctx, func() error {
			return s.server.Scan(ctx, tube, states, func(r queue.Record) bool {
				r.ID += s.suffix
				more = each(r)
				return more
			})
		}))
		if !more || ctx.Err() != nil {
			break
		}
	}
	return join(errs)
}

// Peek implements queue.Inspector.
func (q *Queue) Peek(ctx context.Context, id string) (record queue.Record, err error) {
	for _, s := range q.shards {
		if local, ok := strings.CutSuffix(id, s.suffix); ok {
			err = s.call(ctx, func() (err error) {
				if record, err = s.server.Peek(ctx, local); err == nil {
					record.ID += s.suffix
				}
				return err
			})
			return record, err
		}
	}
	return record, fmt.Errorf("job %.60q: %w; an id names its server, as in 42%s", id, queue.ErrNotFound,
		q.shards[0].suffix)
}

// Kick implements queue.Inspector.
func (q *Queue) Kick(ctx context.Context, ids []string) (int, error) {
	return q.mend(ctx, ids, (*beanstalkd.Queue).Kick)
}

// Remove implements queue.Inspector.
func (q *Queue) Remove(ctx context.Context, ids []string) (int, error) {
	return q.mend(ctx, ids, (*beanstalkd.Queue).Remove)
}

func (q *Queue) mend(
	ctx context.Context, ids []string, act func(*beanstalkd.Queue, context.Context, []string) (int, error),
) (total int, err error) {
	var errs []error
	for _, s := range q.shards {
		var own []string
		for _, id := range ids {
			if local, ok := strings.CutSuffix(id, s.suffix); ok {
				own = append(own, local)
			}
		}
		if len(own) > 0 {
			errs = append(errs, s.call(ctx, func() error {
				n, err := act(s.server, ctx, own)
				total += n
				return err
			}))
		}
	}
	return total, join(errs)
}
