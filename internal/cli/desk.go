package cli

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"os"

	"github.com/spf13/cobra"

	"github.com/beanrow/beanrow/config"
	"github.com/beanrow/beanrow/internal/app"
	"github.com/beanrow/beanrow/internal/control"
	"github.com/beanrow/beanrow/internal/jobs"
	"github.com/beanrow/beanrow/internal/state"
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
	Export(context.Context, jobs.Selection, func(jobs.Progress), io.Writer) (jobs.Progress, error)
	Kick(context.Context, jobs.Selection, func(jobs.Progress)) (jobs.Progress, error)
	Delete(context.Context, jobs.Selection, func(jobs.Progress)) (jobs.Progress, error)
	Purge(context.Context, jobs.Selection, func(jobs.Progress)) (jobs.Progress, error)
}

// desk is where a job command does its work.
type desk struct {
	operations
	place jobs.Place // as the flags chose it
	local bool
	feeds []supervisor.Feed // if it is local
	close func()

	maxBundled int64 // the largest job that the bundled queue takes; 0 if that does not run
}

// openDesk goes through the running instance, which knows the queue of each tube. An external queue needs none.
func openDesk(cmd *cobra.Command) (*desk, error) {
	cfg, unreadable := globals(cmd)
	place := jobs.Place{Pool: cmd.Flag("pool").Value.String()}
	byFlag := cmd.Flag("queue").Changed
	named := byFlag || os.Getenv("BEANROW_QUEUE") != ""
	switch {
	case named && unreadable != nil:
		return nil, unreadable
	case cmd.Flag("pool").Changed && place.Pool == "":
		return nil, control.Usagef("--pool is empty; give it a value, or leave it out")
	case byFlag && place.Pool != "":
		return nil, control.Usagef("give --queue or --pool, not both")
	case byFlag && !cfg.Queue.IsBundled():
		cfg.Pools = nil // the flag has become the queue of pools that really work elsewhere
		return localDesk(cfg, place, nil)
	}
	client, absent := connect(cmd)
	switch {
	case absent != nil && (unreadable != nil || byFlag):
		return nil, absent
	case absent != nil:
		return localDesk(cfg, place, absent)
	case byFlag || named && client.Instance.Queue != cfg.Queue.String() && cfg.Queue.IsBundled():
		place.Queue = config.Bundled
	case named && client.Instance.Queue != cfg.Queue.String():
		// The variable is this command's own, and not the one that the instance runs with.
		client.Close()
		return localDesk(cfg, place, errors.New("BEANROW_QUEUE names another queue than the running beanrow's; unset it"))
	}
	return &desk{operations: client, place: place, close: client.Close, maxBundled: client.Instance.MaxJobSize}, nil
}

// withDesk makes a command of work on a desk.
func withDesk(cmd *cobra.Command, work func(cmd *cobra.Command, d *desk, args []string) error) *cobra.Command {
	addSettings(cmd.Flags(), "queue")
	cmd.Flags().String("pool", "", "use the queue of this `pool`, where pools have different ones")
	_ = cmd.RegisterFlagCompletionFunc("pool", completePools)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		d, err := openDesk(cmd)
		if err != nil {
			return err
		}
		defer d.close()
		return work(cmd, d, args)
	}
	return cmd
}

// localDesk opens the external queues of a configuration. Whatever needs the bundled one fails with absent.
func localDesk(cfg *config.Config, place jobs.Place, absent error) (*desk, error) {
	dir, _ := state.Of(cfg) // without one, only the reasons for buried jobs are missing
	log := slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn}))
	queues, away := app.NewQueues(log, dir), &stoppedQueue{absent}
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
	return &desk{operations: local, place: place, local: true, feeds: feeds, close: func() { _ = queues.Close() }}, nil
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
