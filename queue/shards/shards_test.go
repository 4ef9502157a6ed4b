package shards_test

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/beanstalkd/go-beanstalk"
	"go.uber.org/goleak"

	"github.com/beanrow/beanrow/internal/testenv"
	"github.com/beanrow/beanrow/queue"
	"github.com/beanrow/beanrow/queue/queuetest"
	"github.com/beanrow/beanrow/queue/shards"
)

func TestMain(m *testing.M) {
	goleak.VerifyTestMain(m)
}

var quiet = slog.New(slog.DiscardHandler)

func start(t testing.TB, n int) (*shards.Queue, []*testenv.Server) {
	t.Helper()
	servers := make([]*testenv.Server, n)
	for i := range servers {
		servers[i] = testenv.Beanstalkd(t)
	}
	return open(t, servers...), servers
}

func open(t testing.TB, servers ...*testenv.Server) *shards.Queue {
	t.Helper()
	var urls []string
	for _, s := range servers {
		urls = append(urls, "beanstalkd://"+s.Addr)
	}
	q, err := shards.New(urls, quiet)
	queuetest.Must(t, err)
	t.Cleanup(func() { _ = q.Close() })
	return q
}

func serverStat(t *testing.T, s *testenv.Server, key string) string {
	t.Helper()
	c, err := beanstalk.Dial("tcp", s.Addr)
	queuetest.Must(t, err)
	defer c.Close()
	stats, err := c.Stats()
	queuetest.Must(t, err)
	return stats[key]
}

func countOn(ids []string, s *testenv.Server) int {
	return len(slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return !strings.HasSuffix(id, "@"+s.Addr) }))
}

func TestContract(t *testing.T) {
	t.Parallel()
	queuetest.Run(t, func(t *testing.T) queuetest.Queue {
		q, _ := start(t, 3)
		return queuetest.Queue{Queue: q, MaxJobSize: 65535, NoOrder: true}
	})
}

func TestWrongListsAreRefused(t *testing.T) {
	for want, urls := range map[string][]string{
		"at least one": nil,
		"listed twice": {"beanstalkd://127.0.0.1", "beanstalkd://127.0.0.1:11300"},
		"HOST:PORT":    {"beanstalkd://127.0.0.1", "redis://127.0.0.1"},
	} {
		if _, err := shards.New(urls, quiet); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, want %q", urls, err, want)
		}
	}
}

func TestPutsAreSpreadAndIDsNameTheirShard(t *testing.T) {
	t.Parallel()
	q, servers := start(t, 3)
	ids := queuetest.Put(t, q, "a", slices.Repeat([]string{"batch"}, 30)...)
	for range 30 {
		ids = append(ids, queuetest.Put(t, q, "a", "single")...)
	}
	for _, s := range servers {
		if got := serverStat(t, s, "current-jobs-ready"); got != "20" || countOn(ids, s) != 20 {
			t.Errorf("a shard has %s of 60 jobs, and %d ids name it", got, countOn(ids, s))
		}
	}
	reordered := open(t, servers[2], servers[0], servers[1])
	if r, err := reordered.Peek(t.Context(), ids[0]); err != nil || r.ID != ids[0] || string(r.Body) != "batch" {
		t.Errorf("after the list was reordered, Peek gave %+v, %v", r, err)
	}
}

func TestBusyShardStarvesNoOther(t *testing.T) {
	t.Parallel()
	q, servers := start(t, 2)
	queuetest.Put(t, open(t, servers[0]), "a", slices.Repeat([]string{"busy"}, 50)...)
	queuetest.Put(t, open(t, servers[1]), "a", "quiet")
	c := queuetest.Consume(t, q, "a")
	first := string(queuetest.Reserve(t, c).Body)
	if second, _, err := c.Advance(); err != nil || string(second.Body) == first {
		t.Fatalf("got %q, then %q, %v; want a job of each shard", first, second.Body, err)
	}
}

// The servers' own counts show that no job was reserved without being run, however the consumers wait.
func TestEachReserveIsARun(t *testing.T) {
	t.Parallel()
	for _, consumers := range []int{1, 2, 8} {
		q, servers := start(t, 2)
		ctx, cancel := context.WithCancel(t.Context())
		var results []<-chan queuetest.Reserved
		for range consumers {
			results = append(results, queuetest.Await(ctx, t, queuetest.Consume(t, q, "a", "b")))
		}
		if consumers == 8 {
			testenv.Eventually(t, "a consumer waits on each shard", func() bool {
				return serverStat(t, servers[0], "current-waiting") == "1" && serverStat(t, servers[1], "current-waiting") == "1"
			})
		}
		queuetest.Put(t, q, "b", slices.Repeat([]string{"x"}, 20)...)
		for _, result := range results {
			queuetest.ExpectBody(t, result, "x")
		}
		cancel()
		queuetest.ExpectStats(t, q, queue.Stats{Tube: "b", Ready: 20 - consumers, Reserved: consumers})
		reserves := 0
		// A second queue has no ledger, so its attempts are the servers' reserves.
		for _, r := range queuetest.Scan(t, open(t, servers...), "b", queue.States...) {
			reserves += r.Attempts
		}
		if reserves != consumers {
			t.Errorf("%d runs took %d reserves", consumers, reserves)
		}
	}
}

func TestShardThatIsDownStopsNoOther(t *testing.T) {
	t.Parallel()
	for name, outage := range map[string]struct{ begin, end func(*testenv.Server) }{
		"killed": {(*testenv.Server).Kill, (*testenv.Server).Start},
		"frozen": {
			func(s *testenv.Server) { s.Signal(syscall.SIGSTOP) }, func(s *testenv.Server) { s.Signal(syscall.SIGCONT) },
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			q, servers := start(t, 3)
			c := queuetest.Consume(t, q, "a")
			queuetest.ExpectStats(t, q, queue.Stats{Tube: "a"})
			outage.begin(servers[1])

			ids := queuetest.Put(t, q, "a", slices.Repeat([]string{"x"}, 9)...)
			if n := countOn(ids, servers[1]); n != 0 {
				t.Fatalf("%d jobs went to the shard that is down", n)
			}
			stats, err := q.Stats(t.Context(), []string{"a"})
			if len(stats) != 1 || stats[0].Ready != 9 || err == nil || !strings.Contains(err.Error(), servers[1].Addr) {
				t.Fatalf("got %+v, %v; want 9 ready jobs and an error that names the shard", stats, err)
			}
			seen := 0
			err = q.Scan(t.Context(), "a", queue.States, func(queue.Record) bool { seen++; return true })
			if seen != 9 || err == nil {
				t.Fatalf("a scan showed %d jobs and gave %v; want 9 and an error", seen, err)
			}
			for range ids {
				queuetest.Expect(t, c, "x", 1)
				queuetest.Settle(t, c, queue.Delete)
			}

			result := queuetest.Await(t.Context(), t, c)
			outage.end(servers[1])
			queuetest.Put(t, open(t, servers[1]), "a", "back")
			queuetest.ExpectBody(t, result, "back")
			queuetest.ExpectStats(t, q, queue.Stats{Tube: "a", Reserved: 1})
		})
	}
}

func TestAllShardsDownIsAnError(t *testing.T) {
	t.Parallel()
	q, servers := start(t, 2)
	c := queuetest.Consume(t, q, "a")
	for _, s := range servers {
		s.Kill()
	}
	_, reserveErr := c.Reserve(t.Context())
	_, putErr := q.Put(t.Context(), []queue.NewJob{queuetest.Job("a", "x")})
	for _, err := range []error{reserveErr, putErr} {
		for _, s := range servers {
			if err == nil || !strings.Contains(err.Error(), s.Addr) {
				t.Fatalf("got %v, want an error that names %s", err, s.Addr)
			}
		}
	}
	result := queuetest.Await(t.Context(), t, c)
	servers[0].Start()
	queuetest.Put(t, open(t, servers[0]), "a", "x")
	queuetest.ExpectBody(t, result, "x")
}

func TestDrainingShardIsEmptiedAndGetsNoPuts(t *testing.T) {
	t.Parallel()
	q, servers := start(t, 2)
	queuetest.Put(t, open(t, servers[0]), "a", "old")
	drain := func(s *testenv.Server) {
		s.Signal(syscall.SIGUSR1)
		testenv.Eventually(t, "the server drains", func() bool { return serverStat(t, s, "draining") == "true" })
	}
	drain(servers[0])
	if ids := queuetest.Put(t, q, "b", "1", "2", "3", "4"); countOn(ids, servers[1]) != 4 {
		t.Fatalf("got %q, want all on %s", ids, servers[1].Addr)
	}
	queuetest.Expect(t, queuetest.Consume(t, q, "a"), "old", 1)
	drain(servers[1])
	if _, err := q.Put(t.Context(), []queue.NewJob{queuetest.Job("a", "x")}); !errors.Is(err, queue.ErrFull) {
		t.Fatalf("got %v, want ErrFull", err)
	}
}

func TestConsumerThatLeavesPassesItsDutyOn(t *testing.T) {
	t.Parallel()
	q, _ := start(t, 2)
	var results []<-chan queuetest.Reserved
	for i := range 5 {
		ctx, cancel := context.WithTimeout(t.Context(), time.Duration(i+1)*20*time.Millisecond)
		defer cancel()
		results = append(results, queuetest.Await(ctx, t, queuetest.Consume(t, q, "a")))
	}
	stayer := queuetest.Await(t.Context(), t, queuetest.Consume(t, q, "a"))
	for _, result := range results {
		if got := <-result; !errors.Is(got.Err, context.DeadlineExceeded) {
			t.Fatalf("got %v, want the context's error", got.Err)
		}
	}
	queuetest.Put(t, q, "a", "x")
	queuetest.ExpectBody(t, stayer, "x")
}
