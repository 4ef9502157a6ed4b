package beanstalkd_test

import (
	"context"
	"log/slog"
	"net"
	"testing"

	"github.com/beanrow/beanrow/queue/bundled"
	"github.com/beanrow/beanrow/queue/queuetest"
	"github.com/beanrow/beanrow/queue/server"
)

// Workers on other hosts reach a bundled queue through this package.
func TestContractOnTheBundledServer(t *testing.T) {
	t.Parallel()
	queuetest.Run(t, func(t *testing.T) queuetest.Queue {
		const maxJobSize = 100_000
		backing, err := bundled.Open(bundled.Options{
			Dir: t.TempDir(), Fsync: -1, MaxJobSize: maxJobSize, SegmentSize: 1 << 20, Logger: slog.New(slog.DiscardHandler),
		})
		queuetest.Must(t, err)
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		queuetest.Must(t, err)
		ctx, cancel := context.WithCancel(context.Background())
		served := make(chan error)
		go func() {
			served <- server.Serve(ctx, backing, []net.Listener{listener}, server.Options{Version: "test"})
		}()
		t.Cleanup(func() {
			cancel()
			queuetest.Must(t, <-served)
			queuetest.Must(t, backing.Close())
		})
		return queuetest.Queue{Queue: open(t, listener.Addr().String()), MaxJobSize: maxJobSize}
	})
}
