package bundled

import (
	"testing"

	"go.uber.org/goleak"

	"github.com/beanrow/beanrow/queue/queuetest"
)

func TestMain(m *testing.M) {
	goleak.VerifyTestMain(m)
}

const smallSegment = 16 << 10

// mustOpen opens a queue, by default in a new directory and with segments so small that each test fills a few.
func mustOpen(t testing.TB, o Options) *Queue {
	t.Helper()
	if o.Dir == "" {
		o.Dir = t.TempDir()
	}
	if o.SegmentSize == 0 {
		o.SegmentSize = smallSegment
	}
	q, err := Open(o)
	queuetest.Must(t, err)
	t.Cleanup(func() { _ = q.Close() })
	return q
}

func TestContract(t *testing.T) {
	t.Parallel()
	queuetest.Run(t, func(t *testing.T) queuetest.Queue {
		return queuetest.Queue{Queue: mustOpen(t, Options{MaxJobSize: 100_000}), MaxJobSize: 100_000}
	})
}
