package redis_test

import (
	"errors"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/beanrow/beanrow/internal/testenv"
	"github.com/beanrow/beanrow/queue"
	"github.com/beanrow/beanrow/queue/queuetest"
	"github.com/beanrow/beanrow/queue/redis"
)

// setting is a server of a test's own, and the layout to use on it.
type setting struct {
	*testenv.Server
	layout redis.Layout
}

func (s setting) open(t *testing.T, url string) queue.Queue {
	q := open(t, url, redis.Options{Layout: s.layout})
	if s.layout == redis.Laravel {
		return payloads{q}
	}
	return q
}

func inBothLayouts(t *testing.T, check func(t *testing.T, s setting), flags ...string) {
	t.Parallel()
	var running sync.WaitGroup
	for _, layout := range []redis.Layout{redis.List, redis.Laravel} {
		running.Go(func() {
			t.Run(string(layout), func(t *testing.T) { check(t, setting{testenv.Redis(t, flags...), layout}) })
		})
	}
	running.Wait()
}

// persist repeats a call after errors, as the supervisor does, and returns its final word.
func persist(t *testing.T, call func() error) (err error) {
	t.Helper()
	defer func() {
		if t.Failed() {
			t.Logf("the last answer: %v", err)
		}
	}()
	testenv.Eventually(t, "the queue answers", func() bool {
		err = call()
		return err == nil || errors.Is(err, queue.ErrLeaseLost)
	})
	return err
}

func touch(c queue.Consumer) func() error {
	return func() error {
		_, err := c.Touch()
		return err
	}
}

func expectError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Fatalf("got %v, want an error with %q", err, part)
		}
	}
}

func TestLostRepliesRepeatNothing(t *testing.T) {
	inBothLayouts(t, func(t *testing.T, s setting) {
		const request = "receipt:"
		p := testenv.NewLink(t, s.Addr)
		q := s.open(t, "redis://"+p.Addr)
		c := queuetest.Consume(t, q, "a")
		// Once the scripts are loaded, each request that loses its reply has really run.
		queuetest.Put(t, q, "a", "first")
		queuetest.Reserve(t, c)
		queuetest.Settle(t, c, queue.Delete)
		_, err := q.Remove(t.Context(), queuetest.Put(t, q, "a", "second"))
		queuetest.Must(t, err)

		// The client hides one loss by sending again. A second one reaches the caller.
		for _, losses := range []int{1, 2} {
			lose := func() {
				if p.RepliesToLose() != 0 {
					t.Fatal("the last step lost no reply")
				}
				p.LoseReplies(losses, request)
			}
			p.LoseReplies(1, request)
			queuetest.Put(t, q, "a", "1", "2", "3", "4")
			queuetest.ExpectStats(t, q, queue.Stats{Tube: "a", Ready: 4})

			lose()
			queuetest.ExpectBody(t, queuetest.Await(t.Context(), t, c), "1")
			queuetest.ExpectStats(t, q, queue.Stats{Tube: "a", Ready: 3, Reserved: 1})

			lose()
			var job queue.Job
			queuetest.Must(t, persist(t, func() (err error) {
				job, _, err = c.Advance()
				return err
			}))
			if info, _ := c.Info(); string(job.Body) != "2" || info.Attempt != 1 {
				t.Fatalf("Advance gave %q, %+v", job.Body, info)
			}

			lose()
			queuetest.Must(t, persist(t, func() error { return c.Settle(queue.Outcome{Action: queue.Return}) }))
			queuetest.ExpectStats(t, q, queue.Stats{Tube: "a", Ready: 3})

			p.LoseReplies(1, request)
			var ids []string
			for _, r := range queuetest.Scan(t, q, "a", queue.Ready) {
				ids = append(ids, r.ID)
			}
			if n, err := q.Remove(t.Context(), ids); n != 3 || err != nil {
				t.Fatalf("Remove gave %d, %v", n, err)
			}
		}

		// A job that was taken unbeknown goes back unspent, whether the consumer settles or closes.
		queuetest.Put(t, q, "a", "1", "2")
		queuetest.Expect(t, c, "1", 1)
		p.LoseReplies(2, request)
		_, _, err = c.Advance()
		expectError(t, err, "EOF")
		queuetest.Settle(t, c, queue.Delete)
		p.LoseReplies(2, request)
		_, err = c.Reserve(t.Context())
		expectError(t, err, "EOF")
		queuetest.ExpectStats(t, q, queue.Stats{Tube: "a", Reserved: 1})
		queuetest.Must(t, c.Close())
		queuetest.Expect(t, queuetest.Consume(t, s.open(t, urlOf(s.Server)), "a"), "2", 1)
	})
}

func TestSilentHostLosesItsJobAndTheAttempt(t *testing.T) {
	inBothLayouts(t, func(t *testing.T, s setting) {
		url := urlOf(s.Server) + "?lease=1"
		silent, other := s.open(t, url), s.open(t, url)
		queuetest.Put(t, silent, "a", "x", "x", "x")
		var late []queue.Consumer
		for range 3 {
			late = append(late, queuetest.Consume(t, silent, "a"))
			queuetest.Reserve(t, late[len(late)-1])
		}
		testenv.Eventually(t, "expired jobs count as ready, with no consumer to move them", func() bool {
			stats, err := other.Stats(t.Context(), []string{"a"})
			return err == nil && stats[0].Ready == 3
		})
		lasting := s.open(t, urlOf(s.Server))
		for range 3 {
			queuetest.Expect(t, queuetest.Consume(t, lasting, "a"), "x", 2)
		}
		_, _, advanced := late[0].Advance()
		for _, err := range []error{advanced, touch(late[1])(), late[2].Settle(queue.Outcome{Action: queue.Retry})} {
			if !errors.Is(err, queue.ErrLeaseLost) {
				t.Fatalf("got %v, want ErrLeaseLost", err)
			}
		}
		queuetest.ExpectStats(t, other, queue.Stats{Tube: "a", Reserved: 3})
	})
}

func TestOutageLongerThanTheLeaseRepeatsNoRunningJob(t *testing.T) {
	inBothLayouts(t, func(t *testing.T, s setting) {
		url := urlOf(s.Server) + "?lease=2"
		q, otherHost := s.open(t, url), s.open(t, url)
		holder := queuetest.Consume(t, q, "a")
		queuetest.Put(t, q, "a", "running")
		queuetest.Reserve(t, holder)
		expired := time.After(2500 * time.Millisecond)
		near := queuetest.Await(t.Context(), t, queuetest.Consume(t, q, "a"))
		far := queuetest.Await(t.Context(), t, queuetest.Consume(t, otherHost, "a"))
		s.Kill()
		<-expired
		s.Start()
		queuetest.Must(t, persist(t, func() error {
			_, err := otherHost.Put(t.Context(), []queue.NewJob{queuetest.Job("a", "new"), queuetest.Job("a", "new")})
			return err
		}))
		queuetest.ExpectBody(t, near, "new")
		queuetest.ExpectBody(t, far, "new")
		queuetest.Must(t, persist(t, touch(holder)))
		queuetest.Settle(t, holder, queue.Delete)
	}, "--appendonly", "yes", "--appendfsync", "always")
}

func TestEmptyRestartDeletesNoOtherJob(t *testing.T) {
	inBothLayouts(t, func(t *testing.T, s setting) {
		q := s.open(t, urlOf(s.Server))
		old, young := queuetest.Consume(t, q, "a"), queuetest.Consume(t, q, "a")
		queuetest.Put(t, q, "a", "same")
		queuetest.Reserve(t, old)
		s.Kill()
		_, err := young.Reserve(t.Context())
		expectError(t, err, s.Addr)
		result := queuetest.Await(t.Context(), t, young)
		s.Start()
		queuetest.Put(t, s.open(t, urlOf(s.Server)), "a", "same")
		queuetest.ExpectBody(t, result, "same")
		if err := persist(t, func() error { return old.Settle(queue.Outcome{}) }); err == nil {
			t.Fatal("a lease outlived the server's data")
		}
		queuetest.ExpectStats(t, q, queue.Stats{Tube: "a", Reserved: 1})
	})
}

func TestFrozenServerIsNoticed(t *testing.T) {
	t.Parallel()
	server := testenv.Redis(t)
	q := open(t, urlOf(server), redis.Options{})
	holder, idle := queuetest.Consume(t, q, "a"), queuetest.Consume(t, q, "a")
	queuetest.Put(t, q, "a", "held")
	queuetest.Reserve(t, holder)
	server.Signal(syscall.SIGSTOP)
	start, touched := time.Now(), make(chan error)
	go func() { touched <- touch(holder)() }()
	_, err := idle.Reserve(t.Context())
	expectError(t, err, server.Addr, "did not answer")
	expectError(t, <-touched, "did not answer")
	if waited := time.Since(start); waited > 10*time.Second {
		t.Fatalf("it took %s", waited)
	}
	server.Signal(syscall.SIGCONT)
	queuetest.Settle(t, holder, queue.Delete)
	queuetest.Put(t, q, "a", "next")
	queuetest.ExpectBody(t, queuetest.Await(t.Context(), t, idle), "next")
}

func TestFullServerRefusesPutsAndStillDrains(t *testing.T) {
	inBothLayouts(t, func(t *testing.T, s setting) {
		q := s.open(t, urlOf(s.Server))
		queuetest.Put(t, q, "a", "1", "2")
		testenv.RedisCLI(t, s.Server, "config", "set", "maxmemory", "1")
		if _, err := q.Put(t.Context(), []queue.NewJob{queuetest.Job("a", "3")}); !errors.Is(err, queue.ErrFull) {
			t.Fatalf("got %v, want ErrFull", err)
		}
		c := queuetest.Consume(t, q, "a")
		queuetest.Expect(t, c, "1", 1)
		queuetest.Must(t, touch(c)())
		queuetest.Settle(t, c, queue.Bury)
		queuetest.Expect(t, c, "2", 1)
		queuetest.Must(t, c.Settle(queue.Outcome{Action: queue.Retry, Delay: 50 * time.Millisecond}))
		queuetest.Expect(t, c, "2", 2)
		queuetest.Settle(t, c, queue.Delete)
		queuetest.KickBuried(t, q, "a")
		queuetest.Expect(t, c, "1", 1)
	})
}

func TestBrokenTubeStopsNoOther(t *testing.T) {
	t.Parallel()
	server := testenv.Redis(t)
	q := open(t, urlOf(server), redis.Options{})
	testenv.RedisCLI(t, server, "set", "broken", "text")
	c := queuetest.Consume(t, q, "broken", "a")
	_, err := c.Reserve(t.Context())
	expectError(t, err, "WRONGTYPE", "check the tube's name")
	testenv.RedisCLI(t, server, "lpush", "a", "x")
	queuetest.ExpectBody(t, queuetest.Await(t.Context(), t, c), "x")
}

func TestSentinelFailoverKeepsJobsAndLeases(t *testing.T) {
	t.Parallel()
	sentinel, master, replica := testenv.RedisSentinel(t)
	down := testenv.Addr(testenv.FreePort(t))
	q := open(t, "redis+sentinel://"+down+","+sentinel.Addr+"/jobs", redis.Options{})
	holder := queuetest.Consume(t, q, "a")
	queuetest.Put(t, q, "a", "held", "ready")
	queuetest.Reserve(t, holder)
	waiting := queuetest.Await(t.Context(), t, queuetest.Consume(t, q, "b"))
	testenv.Eventually(t, "the replica has the lease", func() bool {
		return testenv.RedisCLI(t, replica, "zcard", "{a}:beanrow:leases") == "1"
	})
	testenv.KillMaster(t, sentinel, master)
	queuetest.Must(t, persist(t, touch(holder)))
	if job, _, err := holder.Advance(); string(job.Body) != "ready" {
		t.Fatalf("Advance gave %q, %v", job.Body, err)
	}
	testenv.RedisCLI(t, replica, "lpush", "b", "after")
	queuetest.ExpectBody(t, waiting, "after")
}

func TestFrozenSentinelIsPassedOver(t *testing.T) {
	t.Parallel()
	first, master, _ := testenv.RedisSentinel(t)
	second := testenv.Sentinel(t, master)
	second.Kill()
	q := open(t, "redis+sentinel://"+first.Addr+","+second.Addr+"/jobs", redis.Options{})
	stats := func() error {
		_, err := q.Stats(t.Context(), []string{"a"})
		return err
	}
	queuetest.Must(t, persist(t, stats))
	second.Start()
	first.Signal(syscall.SIGSTOP)
	testenv.RedisCLI(t, master, "client", "kill", "type", "normal")
	queuetest.Must(t, persist(t, stats))
}

func TestClusterServesEachNodeAndOutlivesOne(t *testing.T) {
	t.Parallel()
	nodes := testenv.RedisCluster(t)
	url := "redis+cluster://" + nodes[0].Addr + "," + nodes[1].Addr
	tubes := []string{"b", "c", "a"} // one on each node
	c := queuetest.Consume(t, open(t, url, redis.Options{}), tubes...)
	pick := func(i int) {
		t.Helper()
		result := queuetest.Await(t.Context(), t, c)
		if reply := testenv.RedisCLI(t, nodes[i], "lpush", tubes[i], tubes[i]); reply != "1" {
			t.Fatal(reply)
		}
		queuetest.ExpectBody(t, result, tubes[i])
		queuetest.Settle(t, c, queue.Delete)
	}
	for i := range nodes {
		pick(i)
	}

	laravel := payloads{open(t, url, redis.Options{Layout: redis.Laravel, Prefix: "app_"})}
	queuetest.Put(t, laravel, "{default}", "x")
	worker := queuetest.Consume(t, laravel, "{default}")
	queuetest.Expect(t, worker, "x", 1)
	queuetest.Settle(t, worker, queue.Bury)
	_, err := laravel.Put(t.Context(), []queue.NewJob{queuetest.Job("default", "x")})
	expectError(t, err, "braces")
	_, err = open(t, urlOf(nodes[0]), redis.Options{}).Stats(t.Context(), []string{"a"})
	expectError(t, err, "redis+cluster://")

	nodes[0].Kill()
	_, err = c.Reserve(t.Context())
	expectError(t, err, nodes[0].Addr)
	pick(2)
	nodes[0].Start()
	testenv.Eventually(t, "the node is back", func() bool {
		return strings.Contains(testenv.RedisCLI(t, nodes[0], "cluster", "info"), "cluster_state:ok")
	})
	pick(0)
}
