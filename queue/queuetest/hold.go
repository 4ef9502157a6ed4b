package queuetest

import (
	"context"
	"testing"
	"time"

	"github.com/beanrow/beanrow/queue"
)

var holdPromises = map[string]promise{
	"RetrySpendsAnAttempt":          retrySpendsAnAttempt,
	"DeferGivesTheAttemptBack":      deferGivesTheAttemptBack,
	"ReturnGivesTheAttemptBack":     returnGivesTheAttemptBack,
	"EqualBodiesStaySeparateJobs":   equalBodiesStaySeparateJobs,
	"KickedJobHasAFreshBudget":      kickedJobHasAFreshBudget,
	"TouchKeepsAJobBeyondItsTTR":    touchKeepsAJobBeyondItsTTR,
	"WaitLeavesTheDelayOut":         waitLeavesTheDelayOut,
	"ClosedConsumerGivesItsJobBack": closedConsumerGivesItsJobBack,
}

func retrySpendsAnAttempt(t *testing.T, q Queue) {
	const delay = 700 * time.Millisecond
	c := Consume(t, q, "a")
	Put(t, q, "a", "x")
	Expect(t, c, "x", 1)
	start := time.Now()
	Must(t, c.Settle(queue.Outcome{Action: queue.Retry, Delay: delay}))
	c = Consume(t, q, "a")
	Expect(t, c, "x", 2)
	expectWaited(t, start, delay)
	Settle(t, c, queue.Retry)
	Expect(t, c, "x", 3)
	Must(t, c.Settle(queue.Outcome{Action: queue.Retry, Delay: time.Hour}))
	ExpectStats(t, q, queue.Stats{Tube: "a", Delayed: 1})
}

func waitLeavesTheDelayOut(t *testing.T, q Queue) {
	job := Job("a", "x")
	job.Delay = 2 * time.Second
	start := time.Now()
	put(t, q, job)
	c := Consume(t, q, "a")
	waited := Reserve(t, c).Waited
	info, err := c.Info()
	Must(t, err)
	waited = max(waited, info.Waited)
	if waited == 0 && !q.NoAges || waited > time.Since(start)-time.Second { // a queue may count in whole seconds
		t.Errorf("it waited %s, of %s since its put", waited, time.Since(start))
	}
}

func deferGivesTheAttemptBack(t *testing.T, q Queue) {
	const delay = 300 * time.Millisecond
	c := Consume(t, q, "a")
	Put(t, q, "a", "x")
	for range 3 {
		Expect(t, c, "x", 1)
		Settle(t, c, queue.Defer)
	}
	Expect(t, c, "x", 1)
	Settle(t, c, queue.Retry)
	Expect(t, c, "x", 2)
	start := time.Now()
	Must(t, c.Settle(queue.Outcome{Action: queue.Defer, Delay: delay}))
	Expect(t, Consume(t, q, "a"), "x", 2)
	expectWaited(t, start, delay)
}

func returnGivesTheAttemptBack(t *testing.T, q Queue) {
	c := Consume(t, q, "a")
	Put(t, q, "a", "x")
	for range 3 {
		Expect(t, c, "x", 1)
		Settle(t, c, queue.Return)
		ExpectStats(t, q, queue.Stats{Tube: "a", Ready: 1})
	}
	Expect(t, c, "x", 1)
	Settle(t, c, queue.Retry)
	Expect(t, c, "x", 2)
	Settle(t, c, queue.Return)
	Expect(t, c, "x", 2)
}

func equalBodiesStaySeparateJobs(t *testing.T, q Queue) {
	Put(t, q, "a", "x", "x")
	consumers := []queue.Consumer{Consume(t, q, "a"), Consume(t, q, "a")}
	for attempt, action := range []queue.Action{queue.Retry, queue.Bury} {
		for _, c := range consumers {
			Expect(t, c, "x", attempt+1)
		}
		ExpectStats(t, q, queue.Stats{Tube: "a", Reserved: 2})
		for _, c := range consumers {
			Settle(t, c, action)
		}
	}
	ExpectStats(t, q, queue.Stats{Tube: "a", Buried: 2})
}

func kickedJobHasAFreshBudget(t *testing.T, q Queue) {
	c := Consume(t, q, "a")
	Put(t, q, "a", "x")
	Expect(t, c, "x", 1)
	Settle(t, c, queue.Retry)
	Expect(t, c, "x", 2)
	Settle(t, c, queue.Bury)
	Put(t, q, "a", "behind")
	Expect(t, c, "behind", 1)
	Settle(t, c, queue.Delete)
	ExpectStats(t, q, queue.Stats{Tube: "a", Buried: 1})
	KickBuried(t, q, "a")
	Expect(t, c, "x", 1)
}

func touchKeepsAJobBeyondItsTTR(t *testing.T, q Queue) {
	slow := Job("a", "slow")
	slow.TTR = time.Second
	put(t, q, slow)
	c := Consume(t, q, "a")
	Reserve(t, c)
	ctx, cancel := context.WithTimeout(t.Context(), 5*slow.TTR/2)
	defer cancel()
	rival := Await(ctx, t, Consume(t, q, "a"))
	for wait := queue.FirstTouch; ; {
		select {
		case got := <-rival:
			if got.Err == nil {
				t.Fatal("a touched job went to a second consumer")
			}
			if info, err := c.Info(); err != nil || info.Attempt != 1 {
				t.Fatalf("got %+v, %v; want the first attempt", info, err)
			}
			Settle(t, c, queue.Delete)
			ExpectStats(t, q, queue.Stats{Tube: "a"})
			return
		case <-time.After(wait):
		}
		var err error
		if wait, err = c.Touch(); err != nil || wait <= 0 {
			t.Fatalf("Touch gave %s, %v", wait, err)
		}
	}
}

func closedConsumerGivesItsJobBack(t *testing.T, q Queue) {
	job := Job("a", "x")
	job.TTR = 2 * time.Second
	put(t, q, job)
	c := q.Consume([]string{"a"})
	Reserve(t, c)
	Must(t, c.Close())
	ExpectBody(t, Await(t.Context(), t, Consume(t, q, "a")), "x")
}
