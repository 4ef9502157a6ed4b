package cli

import (
	"context"
	"log/slog"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/beanrow/beanrow/config"
	"github.com/beanrow/beanrow/internal/app"
	"github.com/beanrow/beanrow/internal/jobs"
	"github.com/beanrow/beanrow/queue"
	"github.com/beanrow/beanrow/supervisor"
)

// operations are those of a jobs.Desk, which is here or in the running instance.
type operations interface {
	Put(context.Context, jobs.Place, []queue.NewJob) ([]string, error)
	Tubes(context.Context, jobs.Place) (jobs.Census, error)
	Reasons(context.Context, jobs.Place, string) (jobs.Reasons, error)
	Show(context.Context, jobs.Selection) (jobs.Job, error)
	List(context.Context, jobs.Selection, func(jobs.Progress), func(*jobs.Job) error) (jobs.Progress, error)
	Kick(context.Context, jobs.Selection, func(jobs.Progress)) (jobs.Progress, error)
	Delete(context.Context, jobs.Selection, func(jobs.Progress)) (jobs.Progress, error)
	Purge(context.Context, jobs.Selection, func(jobs.Progress)) (jobs.Progress, error)
}

// desk is where a job command does its work.
type desk struct {
	operations
	place jobs.Place // as the flags chose it
	local bool
	close func()
}

func addPlaceFlags(cmd *cobra.Command) {
	addSettings(cmd.Flags(), "queue")
	cmd.Flags().String("pool", "", "use the queue of this `pool`, where pools have different ones")
	cmd.MarkFlagsMutuallyExclusive("queue", "pool")
}

// openDesk goes through the running instance, which knows the queue of each tube. An external queue needs none.
func openDesk(cmd *cobra.Command) (*desk, error) {
	cfg, unreadable := globals(cmd)
	place := jobs.Place{Pool: cmd.Flag("pool").Value.String()}
	named := cmd.Flag("queue").Changed || os.Getenv("BEANROW_QUEUE") != "" && place.Pool == ""
	if named && unreadable != nil {
		return nil, unreadable
	}
	if named && !cfg.Queue.IsBundled() {
		cfg.Pools = slices.DeleteFunc(cfg.Pools, func(p config.Pool) bool { return !slices.Equal(p.Queue.URLs, cfg.Queue.URLs) })
		return localDesk(cfg, place, nil)
	}
	client, absent := connect(cmd)
	switch {
	case absent == nil:
		if named {
			place.Queue = config.Bundled
		}
		return &desk{operations: client, place: place, close: client.Close}, nil
	case unreadable != nil || named:
		return nil, absent
	}
	return localDesk(cfg, place, absent)
}

// localDesk opens the external queues of a configuration. Whatever needs the bundled one fails with absent.
func localDesk(cfg *config.Config, place jobs.Place, absent error) (*desk, error) {
	queues, away := app.NewQueues(slog.New(slog.DiscardHandler)), &stoppedQueue{absent}
	var feeds []supervisor.Feed
	external := false
	var fallback config.Pool
	fallback.Queue = cfg.Queue.Source
	for _, pool := range append(cfg.Pools, fallback) {
		feed := supervisor.Feed{Pool: pool.Name, Queue: away, Name: pool.Queue.String(), Tubes: pool.Tubes}
		if pool.Name != "" && (len(pool.Tubes) == 0 || pool.Mode == config.Laravel) {
			continue
		}
		if !pool.Queue.IsBundled() {
			var err error
			if feed.Queue, err = queues.Open(pool.Queue); err != nil {
				return nil, err
			}
			external = true
		} else if !cfg.UsesBundled() {
			continue
		}
		feeds = append(feeds, feed)
	}
	if !external {
		return nil, absent
	}
	local := jobs.New(func() []supervisor.Feed { return feeds })
	return &desk{operations: local, place: place, local: true, close: func() { _ = queues.Close() }}, nil
}

// stoppedQueue is the bundled queue while no instance runs it. Its tubes must not be taken for another queue's.
type stoppedQueue struct{ err error }

func (*stoppedQueue) Consume([]string) queue.Consumer                          { return nil }
func (*stoppedQueue) Close() error                                             { return nil }
func (q *stoppedQueue) Put(context.Context, []queue.NewJob) ([]string, error)  { return nil, q.err }
func (q *stoppedQueue) Stats(context.Context, []string) ([]queue.Stats, error) { return nil, q.err }
func (q *stoppedQueue) Peek(context.Context, string) (queue.Record, error) {
	return queue.Record{}, q.err
}
func (q *stoppedQueue) Kick(context.Context, []string) (int, error)   { return 0, q.err }
func (q *stoppedQueue) Remove(context.Context, []string) (int, error) { return 0, q.err }

func (q *stoppedQueue) Scan(context.Context, string, []queue.State, func(queue.Record) bool) error {
	return q.err
}
