package queuetest

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/beanrow/beanrow/internal/testenv"
	"github.com/beanrow/beanrow/queue"
)

var putPromises = map[string]promise{
	"BodiesArriveUnchanged":         bodiesArriveUnchanged,
	"JobsComeInOrder":               jobsComeInOrder,
	"PriorityIsKeptOrRefused":       priorityIsKeptOrRefused,
	"DelayedJobIsNeverEarly":        delayedJobIsNeverEarly,
	"PutStopsAtAJobThatIsTooBig":    putStopsAtAJobThatIsTooBig,
	"IllegalTubeNamesAreRefused":    illegalTubeNamesAreRefused,
	"UnusualTubeNamesWork":          unusualTubeNamesWork,
	"StatsCountEachStateOfEachTube": statsCountEachState,
	"StatsShowWaitAndThroughput":    statsShowWaitAndThroughput,
	"JobPutBuriedReachesNoWorker":   jobPutBuriedReachesNoWorker,
}

func numbers(n int) []string {
	bodies := make([]string, n)
	for i := range bodies {
		bodies[i] = strconv.Itoa(i)
	}
	return bodies
}

func expectBodies(t *testing.T, q Queue, got, want []string) {
	t.Helper()
	if q.NoOrder {
		got, want = slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))
	}
	if !slices.Equal(got, want) {
		t.Fatalf("got %.30q, want %.30q", got, want)
	}
}

func bodiesArriveUnchanged(t *testing.T, q Queue) {
	everyByte := make([]byte, 256)
	for i := range everyByte {
		everyByte[i] = byte(i)
	}
	c := Consume(t, q, "a")
	for _, body := range []string{"", string(everyByte), "\r\ndelete 1\r\n", "1:2 3|", strings.Repeat("é", 30000)} {
		Put(t, q, "a", body)
		Expect(t, c, body, 1)
		Settle(t, c, queue.Defer)
		Expect(t, c, body, 1)
		Settle(t, c, queue.Delete)
	}
	put(t, q, queue.NewJob{Tube: "a", Priority: queue.DefaultPriority})
	Expect(t, c, "", 1)
}

func jobsComeInOrder(t *testing.T, q Queue) {
	bodies := append(numbers(600), "same", "same")
	ids := Put(t, q, "a", bodies...)
	word := regexp.MustCompile(`^[!-~]+$`)
	for _, id := range ids {
		if !word.MatchString(id) {
			t.Fatalf("id %q is not one printable word", id)
		}
	}
	if distinct := slices.Compact(slices.Sorted(slices.Values(ids))); len(distinct) != len(ids) {
		t.Fatalf("%d jobs have %d distinct ids", len(ids), len(distinct))
	}
	expectBodies(t, q, drain(t, Consume(t, q, "a"), len(bodies)), bodies)
	ExpectStats(t, q, queue.Stats{Tube: "a"})
}

func priorityIsKeptOrRefused(t *testing.T, q Queue) {
	urgent := Job("a", "urgent")
	urgent.Priority = 7
	if q.NoPriorities {
		if _, err := q.Put(t.Context(), []queue.NewJob{urgent}); err == nil || !strings.Contains(err.Error(), "priorit") {
			t.Fatalf("got %v, want an error about priorities", err)
		}
		ExpectStats(t, q, queue.Stats{Tube: "a"})
		return
	}
	c := Consume(t, q, "a")
	if !q.NoOrder {
		put(t, q, Job("a", "usual"), urgent)
		expectBodies(t, q, drain(t, c, 2), []string{"urgent", "usual"})
	}
	put(t, q, urgent)
	for _, action := range []queue.Action{queue.Retry, queue.Defer, queue.Return, queue.Bury, queue.Delete} {
		Reserve(t, c)
		if info, err := c.Info(); err != nil || info.Priority != urgent.Priority {
			t.Fatalf("before %s: got %+v, %v; want priority %d", action, info, err, urgent.Priority)
		}
		Settle(t, c, action)
		if action == queue.Bury {
			KickBuried(t, q, "a")
		}
	}
}

func delayedJobIsNeverEarly(t *testing.T, q Queue) {
	late := Job("a", "late")
	late.Delay = 900 * time.Millisecond
	start := time.Now()
	put(t, q, late)
	Expect(t, Consume(t, q, "a"), "late", 1)
	expectWaited(t, start, late.Delay)
}

func expectWaited(t *testing.T, start time.Time, delay time.Duration) {
	t.Helper()
	const clockGrain = 2 * time.Millisecond
	if waited := time.Since(start); waited < delay-clockGrain {
		t.Fatalf("a job delayed by %s came after %s", delay, waited)
	}
}

func putStopsAtAJobThatIsTooBig(t *testing.T, q Queue) {
	largest := strings.Repeat("x", q.MaxJobSize)
	ids, err := q.Put(t.Context(), []queue.NewJob{Job("a", largest), Job("a", largest+"x"), Job("a", "after")})
	if len(ids) != 1 || !errors.Is(err, queue.ErrTooBig) {
		t.Fatalf("got %q, %v; want one id and ErrTooBig", ids, err)
	}
	ExpectStats(t, q, queue.Stats{Tube: "a", Ready: 1})
	Put(t, q, "a", "next")
	expectBodies(t, q, drain(t, Consume(t, q, "a"), 2), []string{largest, "next"})
}

func illegalTubeNamesAreRefused(t *testing.T, q Queue) {
	names := []string{"", "a\r\nstats", strings.Repeat("x", queue.MaxTubeName+1)}
	if !q.FreeNames {
		names = append(names, "-x", `a\b`, "a b", "a:b", "é")
	}
	for _, name := range names {
		ids, err := q.Put(t.Context(), []queue.NewJob{Job("a", "before"), Job(name, "x"), Job("a", "after")})
		if len(ids) != 1 || err == nil || !strings.Contains(err.Error(), "tube name") {
			t.Fatalf("put in %q: got %q, %v; want one id and an error about the name", name, ids, err)
		}
		if _, err := q.Stats(t.Context(), []string{name}); err == nil {
			t.Fatalf("stats of %q gave no error", name)
		}
		if _, err := Consume(t, q, "a", name).Reserve(t.Context()); err == nil {
			t.Fatalf("reserve from %q gave no error", name)
		}
	}
	if _, err := q.Put(t.Context(), []queue.NewJob{Job("a*", "x")}); err == nil {
		t.Fatal("a put in a pattern gave no error")
	}
	ExpectStats(t, q, queue.Stats{Tube: "a", Ready: len(names)})
	ExpectStats(t, q, queue.Stats{Tube: "default"})
}

func unusualTubeNamesWork(t *testing.T, q Queue) {
	for _, name := range []string{strings.Repeat("x", queue.MaxTubeName), "a-+/;.$_()", "007", "default"} {
		Put(t, q, name, "x")
		ExpectStats(t, q, queue.Stats{Tube: name, Ready: 1})
		if info := Expect(t, Consume(t, q, name), "x", 1); info.Tube != name {
			t.Fatalf("got tube %q, want %q", info.Tube, name)
		}
	}
}

func statsCountEachState(t *testing.T, q Queue) {
	late := Job("t-a", "late")
	late.Delay = time.Hour
	put(t, q, late, late, late)
	Put(t, q, "t-a", numbers(7)...)
	Put(t, q, "t-b", "x")
	Put(t, q, "other", "x")
	c := Consume(t, q, "t-a")
	for range 2 {
		Reserve(t, c)
		Settle(t, c, queue.Bury)
	}
	Reserve(t, c)

	got, err := q.Stats(t.Context(), []string{"t-b", "missing", "t-*", "none-*"})
	Must(t, err)
	for i := range got {
		got[i] = counts(got[i])
	}
	slices.SortFunc(got, func(a, b queue.Stats) int { return strings.Compare(a.Tube, b.Tube) })
	want := []queue.Stats{
		{Tube: "missing"}, {Tube: "t-a", Ready: 4, Delayed: 3, Reserved: 1, Buried: 2}, {Tube: "t-b", Ready: 1},
	}
	if !slices.Equal(got, want) {
		t.Fatalf("got %+v, want %+v", got, want)
	}
}

func statsShowWaitAndThroughput(t *testing.T, q Queue) {
	read := func() queue.Stats {
		stats, err := q.Stats(t.Context(), []string{"a"})
		Must(t, err)
		return stats[0]
	}
	// The delayed jobs keep the tube from being forgotten.
	late := Job("a", "late")
	late.Delay = time.Hour
	start := time.Now()
	put(t, q, late, late, late, late)
	Put(t, q, "a", numbers(5)...)
	if !q.NoAges {
		testenv.Eventually(t, "the oldest job has waited", func() bool { return read().Oldest > 0 })
	}
	before := read()
	if before.Oldest < 0 || before.Oldest > time.Since(start)+time.Second {
		t.Fatalf("a job has waited %s after %s", before.Oldest, time.Since(start))
	}
	drain(t, Consume(t, q, "a"), 5)
	if after := read(); after.Oldest != 0 || after.Deleted-before.Deleted != 5 {
		t.Fatalf("working all 5 ready jobs turned %+v into %+v", before, after)
	}
}

func jobPutBuriedReachesNoWorker(t *testing.T, q Queue) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	c := Consume(t, q, "a")
	result := Await(ctx, t, c)
	pause()
	put(t, q, slices.Repeat([]queue.NewJob{buried("buried")}, 20)...)
	Put(t, q, "a", "ready")
	ExpectBody(t, result, "ready")
	Settle(t, c, queue.Delete)
	ExpectStats(t, q, queue.Stats{Tube: "a", Buried: 20})
	for _, r := range Scan(t, q, "a", queue.Buried) {
		if string(r.Body) != "buried" || r.Failure != failure || r.Delay != 0 {
			t.Fatalf("got %+v, want the body and the failure that were put", r)
		}
	}
	KickBuried(t, q, "a")
	Expect(t, c, "buried", 1)
}

func buried(body string) queue.NewJob {
	job := Job("a", body)
	job.Buried = &failure
	return job
}
