package policy

import (
	"slices"
	"strings"
	"testing"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/beanrow/beanrow/config"
	"github.com/beanrow/beanrow/queue"
)

var shop = config.Retry{Attempts: 4, Backoff: 30 * time.Second, Factor: 2, MaxBackoff: time.Hour, Jitter: 0.1}

func TestFailedJobBacksOffAndIsBuriedAfterItsLastAttempt(t *testing.T) {
	for attempt, want := range map[int]queue.Outcome{
		1: {Action: queue.Retry, Delay: 30 * time.Second},
		2: {Action: queue.Retry, Delay: 60 * time.Second},
		3: {Action: queue.Retry, Delay: 120 * time.Second},
		4: {Action: queue.Bury},
		9: {Action: queue.Bury}, // kicked by a tool that resets nothing
	} {
		want.Failure.Reason = "no luck"
		if got := Decide(Failed("no\nluck"), attempt, shop, 0); got != want {
			t.Errorf("attempt %d: %+v, want %+v", attempt, got, want)
		}
	}
}

func TestBackoffStaysWithinItsJitterAndItsCap(t *testing.T) {
	if got := Backoff(shop, 1, 0.5); got != 31500*time.Millisecond {
		t.Errorf("half of the jitter gives %s", got)
	}
	for _, attempt := range []int{8, 100, 1 << 30} {
		if got := Backoff(shop, attempt, 0.99); got != time.Hour {
			t.Errorf("attempt %d waits %s", attempt, got)
		}
	}
}

func TestDeferSpendsNothingEvenOnTheLastAttempt(t *testing.T) {
	got := Decide(Verdict{Action: queue.Defer, Delay: PoolDelay}, shop.Attempts, shop, 0.9)
	if got != (queue.Outcome{Action: queue.Defer, Delay: shop.Backoff}) {
		t.Errorf("%+v", got)
	}
}

func TestVerdictLines(t *testing.T) {
	for line, want := range map[string]Verdict{
		"done":              {Action: queue.Delete},
		"done and more \r":  {Action: queue.Delete},
		"retry":             {Action: queue.Retry, Delay: PoolDelay, Reason: "the worker asked for a retry"},
		"retry - API is 不通": {Action: queue.Retry, Delay: PoolDelay, Reason: "API is 不通"},
		"retry 1.5 later":   {Action: queue.Retry, Delay: 1500 * time.Millisecond, Reason: "later"},
		"defer 0":           {Action: queue.Defer},
		"defer 1e99":        {Action: queue.Defer, Delay: maxDelay},
		"bury no order":     {Action: queue.Bury, Reason: "no order"},
	} {
		if got, err := ParseVerdict([]byte(line)); got != want || err != nil {
			t.Errorf("%q: %+v, %v", line, got, err)
		}
	}
	for _, line := range []string{"", "DONE", "ok", "retry soon", "defer -1", "retry NaN"} {
		if got, err := ParseVerdict([]byte(line)); err == nil {
			t.Errorf("%q was read as %+v", line, got)
		}
	}
}

func FuzzVerdict(f *testing.F) {
	for _, seed := range []string{"done", "retry 5 \x1b[2J\xff", "defer inf", "bury " + strings.Repeat("é", 600)} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, line []byte) {
		verdict, err := ParseVerdict(line)
		if err != nil {
			return
		}
		outcome := Decide(verdict, 1, shop, 0)
		reason := outcome.Failure.Reason
		if outcome.Delay < 0 || outcome.Delay > maxDelay || len(reason) > queue.MaxReason || !utf8.ValidString(reason) ||
			strings.ContainsFunc(reason, unicode.IsControl) {
			t.Fatalf("%q gives %+v", line, outcome)
		}
	})
}

func TestOneCrashCostsNoTimeAndManyAreCapped(t *testing.T) {
	for failures, want := range map[int]time.Duration{
		1: 0, 2: 100 * time.Millisecond, 3: 200 * time.Millisecond, 1000: 5 * time.Second,
	} {
		if got := Respawn(failures); got != want {
			t.Errorf("%d failures: %s, want %s", failures, got, want)
		}
	}
}

func TestSuccessorBootsOnlyWhenALimitIsNear(t *testing.T) {
	pool := &config.Pool{MaxJobs: 1000, MaxMemory: 100 << 20, MaxTime: time.Hour}
	for _, c := range []struct {
		wear    Wear
		ahead   bool
		recycle string
	}{
		{Wear{Jobs: 500, Age: time.Minute}, false, ""},
		{Wear{Jobs: 999, Age: time.Minute}, true, ""},
		{Wear{Jobs: 999, Age: 59 * time.Minute}, false, ""}, // its last job is seconds away
		{Wear{Jobs: 1000, Age: time.Minute}, true, "max_jobs"},
		{Wear{RSS: 99 << 20, FirstRSS: 99 << 20, Age: time.Second}, false, ""},
		{Wear{RSS: 99 << 20, FirstRSS: 9 << 20, Age: time.Second}, true, ""},
		{Wear{RSS: 101 << 20, Age: time.Minute}, true, "max_memory"},
		{Wear{Age: time.Hour}, true, "max_time"},
	} {
		if ahead, why := BootAhead(c.wear, pool, 200*time.Millisecond), Recycle(c.wear, pool); ahead != c.ahead ||
			why != c.recycle {
			t.Errorf("%+v: boot ahead %v, recycle %q", c.wear, ahead, why)
		}
	}
}

func TestRateLimitEarnsNoBurstWhileIdle(t *testing.T) {
	var gate Gate
	limit, now := config.RateLimit{Jobs: 600, Per: time.Minute}, time.Unix(1000, 0)
	for _, idle := range []time.Duration{0, time.Hour} {
		now = now.Add(idle)
		gate.Started(now, limit)
		if wait := gate.OpensAt().Sub(now); wait != 100*time.Millisecond {
			t.Errorf("after %s of rest the next job waits %s", idle, wait)
		}
	}
}

func TestBreakerHeedsOnlyItsProbe(t *testing.T) {
	var gate Gate
	breaker, now := config.Breaker{Failures: 2, Cooldown: time.Minute}, time.Unix(1000, 0)
	for i, step := range []struct{ failed, probe, tripped bool }{
		{true, false, false}, {false, false, false}, {true, false, false}, {true, false, true},
		{false, false, true}, {true, true, true}, {false, true, false},
	} {
		if gate.Finished(now, step.failed, step.probe, breaker); gate.Tripped() != step.tripped {
			t.Fatalf("step %d: tripped is %v", i, gate.Tripped())
		}
	}
}

func TestShareIsFairAndStarvesNoPool(t *testing.T) {
	if got := Share(10, []Claim{{4, 50}, {0, 50}, {0, 1}, {0, 0}}, 0); !slices.Equal(got, []int{5, 4, 1, 0}) {
		t.Errorf("shares %v", got)
	}
	served := make([]int, 3)
	for turn := range served {
		for i, share := range Share(1, []Claim{{0, 9}, {0, 9}, {0, 9}}, turn) {
			served[i] += share
		}
	}
	if !slices.Equal(served, []int{1, 1, 1}) {
		t.Errorf("one worker among three pools went round as %v", served)
	}
}

func TestRateLimitBoundsTheWorkersThatABacklogGets(t *testing.T) {
	const targetWait, look = 2 * time.Second, 200 * time.Millisecond
	limit := config.RateLimit{Jobs: 10, Per: time.Second}
	var scaler Scaler
	var need int
	for step := range 100 { // jobs of 0.5 s, at the limit, keep five workers busy
		ready := Startable(5000, limit, targetWait)
		load := Load{Ready: ready, Busy: 5, BusyFor: time.Second, Finished: 2, Worked: time.Second}
		need = scaler.Step(time.Unix(1, 0).Add(time.Duration(step)*look), load, config.Numprocs{Max: 100}, targetWait)
	}
	if need < 5 || need > 7 {
		t.Errorf("%d workers", need)
	}
	if ready := Startable(5000, config.RateLimit{Jobs: 1, Per: time.Hour}, targetWait); ready != 1 {
		t.Errorf("under a slow limit %d jobs count, and one must wake the pool", ready)
	}
}
