package beanstalkd_test

import (
	"log/slog"
	"testing"

	"github.com/beanrow/beanrow/internal/testenv"
	"github.com/beanrow/beanrow/queue/beanstalkd"
	"github.com/beanrow/beanrow/queue/queuetest"
)

func open(t testing.TB, addr string) *beanstalkd.Queue {
	t.Helper()
	q, err := beanstalkd.New("beanstalkd://"+addr, slog.New(slog.DiscardHandler))
	queuetest.Must(t, err)
	t.Cleanup(func() { _ = q.Close() })
	return q
}

func TestContract(t *testing.T) {
	t.Parallel()
	queuetest.Run(t, func(t *testing.T) queuetest.Queue {
		return queuetest.Queue{Queue: open(t, testenv.Beanstalkd(t).Addr), MaxJobSize: 65535}
	})
}
