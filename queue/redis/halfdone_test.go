package redis_test

import (
	"errors"
	"strconv"
	"testing"

	"github.com/beanrow/beanrow/internal/testenv"
	"github.com/beanrow/beanrow/queue"
	"github.com/beanrow/beanrow/queue/queuetest"
	"github.com/beanrow/beanrow/queue/redis"
)

func TestJobTakenUnbeknownOutlastsItsLeaseAtNoAttempt(t *testing.T) {
	inBothLayouts(t, func(t *testing.T, s setting) {
		link := testenv.NewLink(t, s.Addr)
		q, otherHost := s.open(t, "redis://"+link.Addr+"?lease=1"), s.open(t, urlOf(s.Server)+"?lease=3")
		c := queuetest.Consume(t, q, "a")
		queuetest.Put(t, q, "a", "1", "2")
		queuetest.Expect(t, c, "1", 1)

		// The client's own second try never arrives, so the request leaves nothing but its lease.
		link.LoseReplies(1, "receipt:")
		link.CutInsteadOf("receipt:")
		_, _, err := c.Advance()
		expectError(t, err, link.Addr)

		// Another host falls silent on a lease that ends well after ours, so several sweeps find ours expired.
		queuetest.Put(t, otherHost, "b", "clock")
		queuetest.Reserve(t, queuetest.Consume(t, otherHost, "b"))
		queuetest.ExpectBody(t, queuetest.Await(t.Context(), t, queuetest.Consume(t, q, "b")), "clock")

		job, _, err := c.Advance()
		if info, _ := c.Info(); err != nil || string(job.Body) != "2" || info.Attempt != 1 {
			t.Fatalf("Advance gave %q, %+v, %v", job.Body, info, err)
		}
	})
}

func TestLostLeaseIsReportedThoughTheNextTubeIsBroken(t *testing.T) {
	t.Parallel()
	server := testenv.Redis(t)
	q := open(t, urlOf(server), redis.Options{})
	c := queuetest.Consume(t, q, "a", "b")
	queuetest.Put(t, q, "b", "held")
	queuetest.Expect(t, c, "held", 1)
	queuetest.Put(t, q, "a", "next")
	testenv.RedisCLI(t, server, "del", "{b}:beanrow:leases")
	testenv.RedisCLI(t, server, "set", "{a}:beanrow:leases", "text")
	if _, _, err := c.Advance(); !errors.Is(err, queue.ErrLeaseLost) {
		t.Fatalf("got %v, want ErrLeaseLost", err)
	}
}

func TestBrokenListCostsNoAttempt(t *testing.T) {
	t.Parallel()
	server := testenv.Redis(t)
	q := open(t, urlOf(server), redis.Options{})
	c := queuetest.Consume(t, q, "a")
	queuetest.Put(t, q, "a", "x")
	queuetest.Expect(t, c, "x", 1)
	queuetest.Settle(t, c, queue.Return)
	testenv.RedisCLI(t, server, "set", "a", "text")
	_, err := c.Reserve(t.Context())
	expectError(t, err, "WRONGTYPE")
	testenv.RedisCLI(t, server, "del", "a")
	queuetest.ExpectBody(t, queuetest.Await(t.Context(), t, c), "x")
	if info, err := c.Info(); info.Attempt != 1 {
		t.Fatalf("got %+v, %v", info, err)
	}
}

func TestBrokenNotifyListCopiesNoJob(t *testing.T) {
	t.Parallel()
	server := testenv.Redis(t)
	testenv.RedisCLI(t, server, "set", laravelList+":notify", "text")
	testenv.RedisCLI(t, server, "zadd", laravelList+":delayed", "1", `{"attempts":0}`)
	_, err := queuetest.Consume(t, openLaravel(t, server, 0), "default").Reserve(t.Context())
	expectError(t, err, "WRONGTYPE")
	ready, _ := strconv.Atoi(testenv.RedisCLI(t, server, "llen", laravelList))
	if delayed, _ := strconv.Atoi(testenv.RedisCLI(t, server, "zcard", laravelList+":delayed")); ready+delayed != 1 {
		t.Fatalf("%d jobs are ready and %d delayed", ready, delayed)
	}
}
