// Package shards joins several beanstalkd servers into one queue.Queue. All are consumed, puts are spread over them,
// and one that is down stops none of the others. A job stays on its server, which its id names: 42@10.0.0.1:11300.
package shards

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/beanrow/beanrow/queue"
	"github.com/beanrow/beanrow/queue/beanstalkd"
)

// Queue is a set of beanstalkd servers.
type Queue struct {
	shards  []*shard
	nextPut atomic.Uint32
	lobbies sync.Map // from a list of tubes to its *lobby
}

var _ queue.Queue = (*Queue)(nil)

// New returns the queue on the servers at these URLs; see beanstalkd.New. It connects when it is first used.
func New(rawURLs []string, logger *slog.Logger) (*Queue, error) {
	if len(rawURLs) == 0 {
		return nil, errors.New("list at least one beanstalkd server")
	}
	q := &Queue{}
	for _, rawURL := range rawURLs {
		server, err := beanstalkd.New(rawURL, logger)
		if err != nil {
			return nil, err
		}
		s := newShard(server, logger)
		if slices.ContainsFunc(q.shards, func(other *shard) bool { return other.suffix == s.suffix }) {
			return nil, fmt.Errorf("beanstalkd at %s is listed twice; list each server once", server.Address())
		}
		q.shards = append(q.shards, s)
	}
	// Each run of a command that puts one job must not pick the same server.
	q.nextPut.Store(rand.Uint32N(uint32(len(q.shards))))
	return q, nil
}

// KeepReasonsIn calls that method of each server.
func (q *Queue) KeepReasonsIn(dir string) {
	for _, s := range q.shards {
		s.server.KeepReasonsIn(dir)
	}
}

// Close implements queue.Broker.
func (q *Queue) Close() error {
	var errs []error
	for _, s := range q.shards {
		errs = append(errs, s.close())
	}
	return errors.Join(errs...)
}

// Stats adds up the counts of the shards. While some are down, it returns those of the others along with an error
// that names them.
func (q *Queue) Stats(ctx context.Context, tubes []string) ([]queue.Stats, error) {
	if err := queue.CheckPatterns(tubes); err != nil {
		return nil, err
	}
	parts := make([][]queue.Stats, len(q.shards))
	errs := make([]error, len(q.shards))
	var asking sync.WaitGroup
	for i, s := range q.shards {
		asking.Go(func() {
			errs[i] = s.call(ctx, func() (err error) {
				parts[i], err = s.server.Stats(ctx, tubes)
				return err
			})
		})
	}
	asking.Wait()

	var sums []queue.Stats
	index := map[string]int{}
	for _, part := range slices.Concat(parts...) {
		if _, ok := index[part.Tube]; !ok {
			index[part.Tube] = len(sums)
			sums = append(sums, queue.Stats{Tube: part.Tube})
		}
		sum := &sums[index[part.Tube]]
		sum.Ready += part.Ready
		sum.Delayed += part.Delayed
		sum.Reserved += part.Reserved
		sum.Buried += part.Buried
		sum.Deleted += part.Deleted
		sum.Oldest = max(sum.Oldest, part.Oldest)
	}
	return sums, join(errs)
}

// join is errors.Join on one line, as a status or a log needs it.
func join(errs []error) (joined error) {
	for _, err := range errs {
		if joined == nil {
			joined = err
		} else if err != nil {
			joined = fmt.Errorf("%w; %w", joined, err)
		}
	}
	return joined
}
