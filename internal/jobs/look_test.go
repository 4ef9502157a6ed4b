package jobs

import (
	"log/slog"
	"slices"
	"testing"
	"time"

	"github.com/beanrow/beanrow/internal/testenv"
	"github.com/beanrow/beanrow/queue"
	"github.com/beanrow/beanrow/queue/beanstalkd"
	"github.com/beanrow/beanrow/queue/queuetest"
	"github.com/beanrow/beanrow/queue/redis"
	"github.com/beanrow/beanrow/supervisor"
)

// A job that an export misses is lost to the purge that follows, and one that it has twice runs twice.
func TestJobsThatFallDueDuringAListingAreListedOnce(t *testing.T) {
	for name, open := range map[string]func(*testing.T) (queue.Queue, error){
		"beanstalkd": func(t *testing.T) (queue.Queue, error) {
			return beanstalkd.New("beanstalkd://"+testenv.Beanstalkd(t).Addr, slog.New(slog.DiscardHandler))
		},
		"redis": func(t *testing.T) (queue.Queue, error) {
			return redis.New("redis://"+testenv.Redis(t).Addr, redis.Options{})
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			q, err := open(t)
			queuetest.Must(t, err)
			defer q.Close()
			job := queuetest.Job("q", "x")
			job.Delay = 2 * time.Second
			want, err := q.Put(t.Context(), slices.Repeat([]queue.NewJob{job}, 2000))
			queuetest.Must(t, err)

			var got []string
			desk := New(func() []supervisor.Feed { return []supervisor.Feed{{Queue: q}} })
			_, err = desk.List(t.Context(), Selection{Tube: "q"}, func(Progress) {}, func(job *Job) error {
				if got = append(got, job.ID); len(got) == 1 {
					testenv.Eventually(t, "all are due", func() bool {
						stats, _ := q.Stats(t.Context(), []string{"q"})
						return len(stats) == 1 && stats[0].Ready == len(want)
					})
				}
				return nil
			})
			slices.Sort(got)
			if slices.Sort(want); err != nil || !slices.Equal(got, want) {
				t.Fatalf("listed %d of %d jobs: %v", len(got), len(want), err)
			}
		})
	}
}
