package bundled

import (
	"fmt"
	"sync"
	"testing"

	"github.com/beanrow/beanrow/queue"
	"github.com/beanrow/beanrow/queue/queuetest"
)

func backlog(b *testing.B, jobs, tubes int) *Queue {
	q := mustOpen(b, Options{SegmentSize: DefaultSegmentSize})
	batch := make([]queue.NewJob, 1000)
	for i := range batch {
		batch[i] = queuetest.Job(fmt.Sprint("t-", i%tubes), string(make([]byte, 256)))
	}
	for ; jobs > 0; jobs -= len(batch) {
		_, err := q.Put(b.Context(), batch)
		queuetest.Must(b, err)
	}
	return q
}

func BenchmarkAdvance(b *testing.B) {
	for _, size := range [][2]int{{1, 1}, {4, 1}, {1000, 1}, {4, 1000}} {
		consumers, tubes := size[0], size[1]
		b.Run(fmt.Sprintf("consumers=%d/tubes=%d", consumers, tubes), func(b *testing.B) {
			q := backlog(b, b.N+2*consumers, tubes)
			var running sync.WaitGroup
			b.ReportAllocs()
			b.ResetTimer()
			for range consumers {
				c := queuetest.Consume(b, q, "t-*")
				running.Go(func() {
					queuetest.Reserve(b, c)
					for range b.N / consumers {
						if _, ok, err := c.Advance(); !ok {
							b.Error("no job:", err)
							return
						}
					}
				})
			}
			running.Wait()
			b.StopTimer()
		})
	}
}

func BenchmarkLookAtAMillionJobs(b *testing.B) {
	q := backlog(b, 1_000_000, 1000)
	b.Run("first page", func(b *testing.B) {
		for b.Loop() {
			seen := 0
			queuetest.Must(b, q.Scan(b.Context(), "t-1", queue.States, func(queue.Record) bool { seen++; return seen < 50 }))
		}
	})
	b.Run("stats of 1000 tubes", func(b *testing.B) {
		for b.Loop() {
			_, err := q.Stats(b.Context(), []string{"*"})
			queuetest.Must(b, err)
		}
	})
}
