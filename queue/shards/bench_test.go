package shards_test

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/beanrow/beanrow/queue"
	"github.com/beanrow/beanrow/queue/queuetest"
)

// BenchmarkPickup times a put to an idle consumer's job, with few consumers, who poll, and with enough to wait.
func BenchmarkPickup(b *testing.B) {
	for _, consumers := range []int{1, 6} {
		b.Run(fmt.Sprint("consumers=", consumers), func(b *testing.B) {
			q, _ := start(b, 2)
			ctx, cancel := context.WithCancel(b.Context())
			var working sync.WaitGroup
			defer working.Wait()
			defer cancel()
			picked := make(chan time.Time, 1)
			for range consumers {
				c := queuetest.Consume(b, q, "a")
				working.Go(func() {
					for _, err := c.Reserve(ctx); err == nil; _, err = c.Reserve(ctx) {
						picked <- time.Now()
						_ = c.Settle(queue.Outcome{Action: queue.Delete})
					}
				})
			}
			var waits []time.Duration
			for b.Loop() {
				time.Sleep(50 * time.Millisecond)
				put := time.Now()
				queuetest.Put(b, q, "a", "x")
				waits = append(waits, (<-picked).Sub(put))
			}
			slices.Sort(waits)
			b.ReportMetric(waits[len(waits)/2].Seconds()*1000, "median-ms")
			b.ReportMetric(waits[len(waits)-1].Seconds()*1000, "max-ms")
		})
	}
}
