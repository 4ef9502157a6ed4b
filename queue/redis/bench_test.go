package redis_test

import (
	"crypto/rand"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/beanrow/beanrow/internal/testenv"
	"github.com/beanrow/beanrow/queue"
	"github.com/beanrow/beanrow/queue/queuetest"
	"github.com/beanrow/beanrow/queue/redis"
)

// BenchmarkAdvance drains a backlog of 256-byte jobs.
func BenchmarkAdvance(b *testing.B) {
	for _, layout := range []redis.Layout{redis.List, redis.Laravel} {
		for _, size := range [][2]int{{1, 1}, {4, 1}, {1, 10}, {1, 1000}} {
			b.Run(fmt.Sprintf("%s/consumers=%d/tubes=%d", layout, size[0], size[1]), func(b *testing.B) {
				drain(b, open(b, urlOf(testenv.Redis(b)), redis.Options{Layout: layout}), size[0], size[1])
			})
		}
	}
}

func drain(b *testing.B, q queue.Queue, consumers, tubes int) {
	jobs := make([]queue.NewJob, b.N+consumers)
	for i, body := range samplePayloads(len(jobs)) {
		jobs[i] = queuetest.Job(fmt.Sprint("t", i*tubes/len(jobs)), body)
	}
	_, err := q.Put(b.Context(), jobs)
	queuetest.Must(b, err)
	entry := "t0"
	if tubes > 1 {
		entry = "t*"
	}
	var busy []queue.Consumer
	for range consumers {
		busy = append(busy, queuetest.Consume(b, q, entry))
		queuetest.Reserve(b, busy[len(busy)-1])
	}
	b.ResetTimer()
	var running sync.WaitGroup
	for _, c := range busy {
		running.Go(func() {
			var err error
			for ok := true; ok; {
				if _, ok, err = c.Advance(); err != nil {
					b.Error(err)
				}
			}
		})
	}
	running.Wait()
	b.StopTimer()
	b.ReportMetric(float64(len(jobs))/b.Elapsed().Seconds(), "jobs/s")
	if left, err := q.Stats(b.Context(), []string{entry}); err != nil || len(left) > 0 && left[0].Ready > 0 {
		b.Fatalf("left %+v, %v", left, err)
	}
}

// BenchmarkPeekDeep looks up the last of 200,000 ready jobs.
func BenchmarkPeekDeep(b *testing.B) {
	for _, layout := range []redis.Layout{redis.List, redis.Laravel} {
		b.Run(string(layout), func(b *testing.B) {
			q := open(b, urlOf(testenv.Redis(b)), redis.Options{Layout: layout})
			ids := queuetest.Put(b, q, "a", samplePayloads(200_000)...)
			for b.Loop() {
				_, err := q.Peek(b.Context(), ids[len(ids)-1])
				queuetest.Must(b, err)
			}
		})
	}
}

func samplePayloads(count int) []string {
	bodies := make([]string, count)
	for i := range bodies {
		bodies[i] = fmt.Sprintf(`{"uuid":%q,"data":%q,"attempts":0}`, rand.Text(), strings.Repeat("x", 196))
	}
	return bodies
}
