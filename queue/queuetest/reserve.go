package queuetest

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/beanrow/beanrow/internal/testenv"
	"github.com/beanrow/beanrow/queue"
)

var reservePromises = map[string]promise{
	"EarlierTubeIsEmptiedFirst":       earlierTubeIsEmptiedFirst,
	"EarlierTubeCutsIn":               earlierTubeCutsIn,
	"WaitingConsumerSeesEachTube":     waitingConsumerSeesEachTube,
	"PatternPicksUpNewTubes":          patternPicksUpNewTubes,
	"TubesOfAPatternTakeTurns":        tubesOfAPatternTakeTurns,
	"PatternKeepsItsPlaceInTheOrder":  patternKeepsItsPlace,
	"CancelledReserveSpendsNoAttempt": cancelledReserveSpendsNoAttempt,
	"AdvanceDeletesAndTakesTheNext":   advanceDeletesAndTakesTheNext,
	"ManyConsumersGetEachJobOnce":     manyConsumersGetEachJobOnce,
}

// pause gives another goroutine the chance to block. No promise depends on whether it did.
func pause() {
	time.Sleep(20 * time.Millisecond)
}

func earlierTubeIsEmptiedFirst(t *testing.T, q Queue) {
	Put(t, q, "unwatched", "x")
	Put(t, q, "low", "low", "low")
	Put(t, q, "mid", "mid", "mid")
	Put(t, q, "high", "high", "high")
	got := drain(t, Consume(t, q, "high", "empty", "mid", "low"), 6)
	if want := []string{"high", "high", "mid", "mid", "low", "low"}; !slices.Equal(got, want) {
		t.Fatalf("got %q, want %q", got, want)
	}
	ExpectStats(t, q, queue.Stats{Tube: "unwatched", Ready: 1})
}

func earlierTubeCutsIn(t *testing.T, q Queue) {
	Put(t, q, "low", "low", "low", "low", "low")
	c := Consume(t, q, "high", "low")
	Expect(t, c, "low", 1)
	expectAdvance(t, c, "low")
	Put(t, q, "high", "high")
	expectAdvance(t, c, "high")
	expectAdvance(t, c, "low")
	Settle(t, c, queue.Delete)
	Put(t, q, "high", "high")
	Expect(t, c, "high", 1)
}

func expectAdvance(t *testing.T, c queue.Consumer, body string) {
	t.Helper()
	if job, ok, err := c.Advance(); err != nil || !ok || string(job.Body) != body {
		t.Fatalf("Advance gave %q, %t, %v; want %q", job.Body, ok, err, body)
	}
}

func waitingConsumerSeesEachTube(t *testing.T, q Queue) {
	c := Consume(t, q, "a", "b", "c")
	for _, tube := range []string{"c", "a", "b", "c"} {
		result := Await(t.Context(), t, c)
		pause()
		Put(t, q, tube, tube)
		ExpectBody(t, result, tube)
		if info, err := c.Info(); err != nil || info.Tube != tube || info.Attempt != 1 {
			t.Fatalf("got %+v, %v; want the first attempt in %q", info, err, tube)
		}
		Settle(t, c, queue.Delete)
	}
}

func patternPicksUpNewTubes(t *testing.T, q Queue) {
	Put(t, q, "default", "x")
	c := Consume(t, q, "tenant-*")
	for _, tube := range []string{"tenant-1", "tenant-a/b", "tenant-1"} {
		result := Await(t.Context(), t, c)
		pause()
		Put(t, q, tube, tube)
		ExpectBody(t, result, tube)
		Settle(t, c, queue.Delete)
	}
	ExpectStats(t, q, queue.Stats{Tube: "default", Ready: 1})
}

func tubesOfAPatternTakeTurns(t *testing.T, q Queue) {
	tubes := []string{"t-a", "t-b", "t-c"}
	for _, tube := range tubes {
		Put(t, q, tube, slices.Repeat([]string{tube}, 40)...)
	}
	turns := map[string]int{}
	for _, tube := range drain(t, Consume(t, q, "t-*"), 30) {
		turns[tube]++
	}
	for _, tube := range tubes {
		if turns[tube] < 8 {
			t.Fatalf("30 turns were shared as %v", turns)
		}
	}
}

func patternKeepsItsPlace(t *testing.T, q Queue) {
	Put(t, q, "last", "last", "last")
	Put(t, q, "t-a", "pattern")
	Put(t, q, "t-b", "pattern")
	Put(t, q, "first", "first")
	c := Consume(t, q, "first", "t-*", "last")
	Expect(t, c, "first", 1)
	for _, body := range []string{"pattern", "pattern", "last"} {
		expectAdvance(t, c, body)
	}
	Put(t, q, "t-a", "pattern")
	expectAdvance(t, c, "pattern")
	expectAdvance(t, c, "last")
}

func cancelledReserveSpendsNoAttempt(t *testing.T, q Queue) {
	c := Consume(t, q, "a")
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if _, err := c.Reserve(ctx); !errors.Is(err, context.DeadlineExceeded) {
		t.Fatalf("got %v, want the context's error", err)
	}
	// Either side may win each race, but the job is then held or ready, at its first attempt.
	for range 10 {
		ctx, cancel := context.WithCancel(t.Context())
		result := Await(ctx, t, c)
		pause()
		go cancel()
		Put(t, q, "a", "x")
		if got := <-result; got.Err != nil {
			ExpectStats(t, q, queue.Stats{Tube: "a", Ready: 1})
			Reserve(t, c)
		}
		if info, err := c.Info(); err != nil || info.Attempt != 1 {
			t.Fatalf("got %+v, %v; want the first attempt", info, err)
		}
		Settle(t, c, queue.Delete)
	}
}

func advanceDeletesAndTakesTheNext(t *testing.T, q Queue) {
	c := Consume(t, q, "a")
	Put(t, q, "a", "first")
	Expect(t, c, "first", 1)
	Put(t, q, "a", "second")
	expectAdvance(t, c, "second")
	if info, err := c.Info(); err != nil || info.Tube != "a" || info.Attempt != 1 {
		t.Fatalf("got %+v, %v; want the first attempt", info, err)
	}
	ExpectStats(t, q, queue.Stats{Tube: "a", Reserved: 1})
	if job, ok, err := c.Advance(); ok || err != nil {
		t.Fatalf("Advance in an empty tube gave %q, %t, %v", job.Body, ok, err)
	}
	ExpectStats(t, q, queue.Stats{Tube: "a"})
	Put(t, q, "a", "third")
	Expect(t, c, "third", 1)
}

func manyConsumersGetEachJobOnce(t *testing.T, q Queue) {
	bodies := numbers(900)
	worked := make(chan string, 2*len(bodies))
	ctx, cancel := context.WithTimeout(t.Context(), testenv.Patience)
	var running sync.WaitGroup
	defer running.Wait()
	defer cancel()
	for range 8 {
		c := Consume(t, q, "a", "b", "c-*")
		running.Go(func() {
			if err := work(ctx, c, worked); !errors.Is(err, context.Canceled) {
				t.Error(err)
			}
		})
	}
	for i, chunk := range slices.Collect(slices.Chunk(bodies, 50)) {
		Put(t, q, []string{"a", "b", "c-1", "c-2"}[i%4], chunk...)
	}
	testenv.Eventually(t, "each job is worked", func() bool { return len(worked) >= len(bodies) || t.Failed() })
	cancel()
	running.Wait()
	close(worked)
	runs := map[string]int{}
	for body := range worked {
		runs[body]++
	}
	for _, body := range bodies {
		if runs[body] != 1 {
			t.Fatalf("job %s ran %d times", body, runs[body])
		}
	}
	ExpectStats(t, q, queue.Stats{Tube: "a"})
}

func work(ctx context.Context, c queue.Consumer, worked chan<- string) error {
	for {
		job, err := c.Reserve(ctx)
		for ok := err == nil; ok; job, ok, err = c.Advance() {
			worked <- string(job.Body)
		}
		if err != nil {
			return err
		}
	}
}
