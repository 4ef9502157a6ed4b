package beanstalkd_test

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/beanstalkd/go-beanstalk"

	"github.com/beanrow/beanrow/internal/testenv"
	"github.com/beanrow/beanrow/queue"
	"github.com/beanrow/beanrow/queue/queuetest"
)

// filled starts a server with a binlog, and deals n jobs of 256 bytes to the tubes t-0, t-1 and so on.
func filled(b *testing.B, n, tubes int) (queue.Queue, string) {
	addr := testenv.Beanstalkd(b, "-b", b.TempDir()).Addr
	q := open(b, addr)
	for tube := range tubes {
		bodies := slices.Repeat([]string{strings.Repeat("x", 256)}, (n+tube)/tubes)
		queuetest.Put(b, q, fmt.Sprint("t-", tube), bodies...)
	}
	return q, addr
}

// share times b.N jobs, which some consumers work at once.
func share(b *testing.B, consumers int, work func(jobs int) error) {
	b.ResetTimer()
	var working sync.WaitGroup
	for i := range consumers {
		working.Go(func() {
			if err := work((b.N + i) / consumers); err != nil {
				b.Error(err)
			}
		})
	}
	working.Wait()
	b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "jobs/s")
}

// BenchmarkPlainLoop is the peer of BenchmarkAdvance.
func BenchmarkPlainLoop(b *testing.B) {
	for _, consumers := range []int{1, 4} {
		b.Run(fmt.Sprint("consumers=", consumers), func(b *testing.B) {
			_, addr := filled(b, b.N, 1)
			share(b, consumers, func(jobs int) error {
				c, err := beanstalk.Dial("tcp", addr)
				if err != nil {
					return err
				}
				defer c.Close()
				tubes := beanstalk.NewTubeSet(c, "t-0")
				for ; jobs > 0 && err == nil; jobs-- {
					var id uint64
					if id, _, err = tubes.Reserve(time.Second); err == nil {
						err = c.Delete(id)
					}
				}
				return err
			})
		})
	}
}

func BenchmarkAdvance(b *testing.B) {
	for _, test := range []struct {
		entries          string
		tubes, consumers int
	}{
		{"t-0", 1, 1}, {"t-0", 1, 4}, {"high,t-0", 1, 4}, {"t-*", 10, 4}, {"t-*", 1000, 4},
	} {
		b.Run(fmt.Sprintf("%s/tubes=%d/consumers=%d", test.entries, test.tubes, test.consumers), func(b *testing.B) {
			q, _ := filled(b, b.N+test.consumers, test.tubes)
			share(b, test.consumers, func(jobs int) (err error) {
				c := q.Consume(strings.Split(test.entries, ","))
				defer c.Close()
				for held := false; jobs > 0 && err == nil; {
					if held {
						_, held, err = c.Advance()
						jobs--
					} else {
						_, err = c.Reserve(b.Context())
						held = true
					}
				}
				return err
			})
		})
	}
}

func BenchmarkPut(b *testing.B) {
	filled(b, b.N, 1)
	b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "jobs/s")
}

func BenchmarkScan(b *testing.B) {
	q, _ := filled(b, b.N, 1)
	b.ResetTimer()
	var first time.Duration
	seen := 0
	queuetest.Must(b, q.Scan(b.Context(), "t-0", queue.States, func(queue.Record) bool {
		if seen++; seen <= 100 {
			first = b.Elapsed()
		}
		return true
	}))
	b.ReportMetric(float64(seen)/b.Elapsed().Seconds(), "jobs/s")
	b.ReportMetric(first.Seconds()*1000, "ms/first-100")
}
