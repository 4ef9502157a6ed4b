package redis_test

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/beanrow/beanrow/internal/testenv"
	"github.com/beanrow/beanrow/queue"
	"github.com/beanrow/beanrow/queue/queuetest"
	"github.com/beanrow/beanrow/queue/redis"
)

func TestProducersNeedOnlyPlainCommands(t *testing.T) {
	t.Parallel()
	server := testenv.Redis(t)
	for _, test := range []struct{ options, tube, list, delaySet string }{
		{"", "mail:1", "mail:1", "{mail:1}:delayed"},
		{"?prefix=app[1]:&delay_set=later:*", "mail:2", "app[1]:mail:2", "later:app[1]:mail:2"},
		{"?delay_set.mail:3=scheduled", "mail:3", "mail:3", "scheduled"},
	} {
		tube := test.tube
		q := open(t, urlOf(server)+test.options, redis.Options{})
		due := time.Now().Add(300 * time.Millisecond)
		testenv.RedisCLI(t, server, "zadd", test.delaySet, strconv.FormatFloat(float64(due.UnixMicro())/1e6, 'f', 6, 64),
			"soon", "9999999999", "far")
		c := queuetest.Consume(t, q, tube+"*")
		if info := queuetest.Expect(t, c, "soon", 1); time.Now().Before(due) || info.Tube != tube {
			t.Fatalf("got %+v, %s before it was due", info, time.Until(due))
		}
		queuetest.Settle(t, c, queue.Delete)

		testenv.RedisCLI(t, server, "lpush", test.list, "1", "2")
		far := queuetest.Scan(t, q, tube, queue.Delayed)
		if n, err := q.Kick(t.Context(), []string{far[0].ID}); n != 1 || err != nil {
			t.Fatalf("Kick gave %d, %v", n, err)
		}
		for _, body := range []string{"1", "2", "far"} {
			queuetest.Expect(t, c, body, 1)
			queuetest.Settle(t, c, queue.Delete)
		}
		queuetest.Must(t, c.Close())
	}
	for key := range strings.FieldsSeq(testenv.RedisCLI(t, server, "keys", "*")) {
		if testenv.RedisCLI(t, server, "ttl", key) == "-1" {
			t.Errorf("the finished jobs left %s for ever", key)
		}
	}
}

func figure(t *testing.T, server *testenv.Server, name string) int {
	match := regexp.MustCompile(name + `(\d+)`).FindStringSubmatch(testenv.RedisCLI(t, server, "info", "all"))
	if match == nil {
		return 0
	}
	n, _ := strconv.Atoi(match[1])
	return n
}

func TestIdleConsumersBlockOnFewConnections(t *testing.T) {
	t.Parallel()
	const consumers = 1000
	server := testenv.Redis(t)
	q := open(t, urlOf(server), redis.Options{})
	var results []<-chan queuetest.Reserved
	for range consumers {
		results = append(results, queuetest.Await(t.Context(), t, queuetest.Consume(t, q, "a", "b")))
	}
	testenv.Eventually(t, "each tube is blocked on", func() bool { return figure(t, server, "blocked_clients:") == 2 })
	// Only a take runs GETDEL, and only a sweep or a take EVALSHA.
	takes, scripts := -1, 0
	testenv.Eventually(t, "two sweeps pass without a take", func() bool {
		if now := figure(t, server, "cmdstat_getdel:calls="); now != takes {
			takes, scripts = now, figure(t, server, "cmdstat_evalsha:calls=")
		}
		return figure(t, server, "cmdstat_evalsha:calls=") >= scripts+4
	})
	if connections := figure(t, server, "connected_clients:"); connections > 20 {
		t.Fatalf("there are %d connections", connections)
	}
	testenv.RedisCLI(t, server, append([]string{"lpush", "b"}, slices.Repeat([]string{"x"}, consumers)...)...)
	for _, result := range results {
		queuetest.ExpectBody(t, result, "x")
	}
}

func TestScanKeepsItsPlaceWhileTheListMoves(t *testing.T) {
	inBothLayouts(t, func(t *testing.T, s setting) {
		q := s.open(t, urlOf(s.Server))
		bodies := make([]string, 600)
		for i := range bodies {
			bodies[i] = strconv.Itoa(i)
		}
		queuetest.Put(t, q, "a", bodies...)
		c := queuetest.Consume(t, q, "a")
		var seen []string
		queuetest.Must(t, q.Scan(t.Context(), "a", []queue.State{queue.Ready}, func(r queue.Record) bool {
			if seen = append(seen, string(r.Body)); len(seen)%5 == 0 {
				queuetest.Reserve(t, c)
				queuetest.Settle(t, c, queue.Delete)
				queuetest.Put(t, q, "a", "new")
			}
			return len(seen) < len(bodies)
		}))
		if !slices.Equal(seen, bodies) {
			t.Fatalf("saw %q", seen)
		}
	})
}

func TestEqualBareBodiesArePurgedOneByOne(t *testing.T) {
	t.Parallel()
	server := testenv.Redis(t)
	q := open(t, urlOf(server), redis.Options{})
	same := slices.Repeat([]string{"same"}, 150)
	put := queuetest.Put(t, q, "a", same...)
	testenv.RedisCLI(t, server, append([]string{"lpush", "a"}, same...)...)
	testenv.RedisCLI(t, server, "zadd", "{a}:delayed", "9999999999", "same")

	var ids []string
	for _, r := range queuetest.Scan(t, q, "a", queue.Ready) {
		ids = append(ids, r.ID)
	}
	if !slices.Equal(ids[:len(put)], put) || len(slices.Compact(slices.Sorted(slices.Values(ids)))) != 300 {
		t.Fatalf("the ids are not those of the puts, and distinct: %q", ids)
	}
	for _, want := range []int{1, 0} {
		if n, err := q.Remove(t.Context(), put[:1]); n != want || err != nil {
			t.Fatalf("Remove gave %d, %v; want %d", n, err, want)
		}
	}
	queuetest.Must(t, q.Scan(t.Context(), "a", []queue.State{queue.Ready}, func(r queue.Record) bool {
		n, err := q.Remove(t.Context(), []string{r.ID})
		return n == 1 && err == nil
	}))
	if n, err := q.Remove(t.Context(), ids); n != 0 || err != nil {
		t.Fatalf("Remove of jobs that are gone gave %d, %v", n, err)
	}
	queuetest.ExpectStats(t, q, queue.Stats{Tube: "a", Delayed: 1})
}

func TestJobsAreFoundOnAnyPageOfALongList(t *testing.T) {
	inBothLayouts(t, func(t *testing.T, s setting) {
		q, bodies := open(t, urlOf(s.Server), redis.Options{Layout: s.layout}), samplePayloads(5000)
		bodies[4000] = `{"attempts":0}` // it has no id of its own
		ids := queuetest.Put(t, q, "a", bodies...)
		for _, i := range []int{0, 31, 32, 4000, 4999} {
			if job, err := q.Peek(t.Context(), ids[i]); err != nil || string(job.Body) != bodies[i] {
				t.Fatalf("job %d is %q, %v", i, job.Body, err)
			}
		}
		if n, err := q.Remove(t.Context(), []string{ids[4999], ids[7], ids[2500]}); n != 3 || err != nil {
			t.Fatalf("Remove gave %d, %v", n, err)
		}
	})
}

func TestBracesMakeAnotherTube(t *testing.T) {
	t.Parallel()
	q := open(t, urlOf(testenv.Redis(t)), redis.Options{})
	for _, tube := range []string{"a", "{a}"} {
		queuetest.Put(t, q, tube, "for "+tube)
		c := queuetest.Consume(t, q, tube)
		queuetest.Expect(t, c, "for "+tube, 1)
		queuetest.Settle(t, c, queue.Bury)
	}
	stats, err := q.Stats(t.Context(), []string{"*"})
	if err != nil || len(stats) != 2 || stats[0].Buried != 1 || stats[1].Buried != 1 {
		t.Fatalf("%+v, %v", stats, err)
	}
}
