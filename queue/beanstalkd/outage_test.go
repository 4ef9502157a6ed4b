package beanstalkd_test

import (
	"errors"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/beanrow/beanrow/internal/testenv"
	"github.com/beanrow/beanrow/queue"
	"github.com/beanrow/beanrow/queue/beanstalkd"
	"github.com/beanrow/beanrow/queue/queuetest"
)

func withBinlog(t *testing.T) *testenv.Server {
	return testenv.Beanstalkd(t, "-b", t.TempDir(), "-s", "100000")
}

func restart(s *testenv.Server) {
	s.Kill()
	s.Start()
}

func expectAttempt(t *testing.T, c queue.Consumer, attempt int) {
	t.Helper()
	if info, err := c.Info(); err != nil || info.Attempt != attempt {
		t.Fatalf("got %+v, %v; want attempt %d", info, err, attempt)
	}
}

func expectError(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got %v, want %v", err, want)
	}
}

// persist repeats a call as the supervisor does, until it succeeds or the lease is lost.
func persist(t *testing.T, call func() error) (err error) {
	t.Helper()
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

func settle(c queue.Consumer, action queue.Action) func() error {
	return func() error { return c.Settle(queue.Outcome{Action: action}) }
}

func TestConsumerOutlivesAServerThatIsDown(t *testing.T) {
	t.Parallel()
	server := testenv.Beanstalkd(t)
	q := open(t, server.Addr)
	c := queuetest.Consume(t, q, "a", "b-*")
	for range 2 {
		server.Kill()
		_, err := c.Reserve(t.Context())
		expectError(t, err, beanstalkd.ErrUnreachable)
		if !strings.Contains(err.Error(), server.Addr) {
			t.Fatalf("%v does not name the server", err)
		}
		result := queuetest.Await(t.Context(), t, c)
		server.Start()
		queuetest.Put(t, q, "a", "x")
		queuetest.ExpectBody(t, result, "x")
		queuetest.Settle(t, c, queue.Delete)
	}
}

func TestSilenceIsNoticed(t *testing.T) {
	t.Parallel()
	frozen := testenv.Beanstalkd(t)
	dropping := testenv.NewLink(t, testenv.Beanstalkd(t).Addr)
	var calls []func() error
	var consumers []queue.Consumer
	for _, addr := range []string{frozen.Addr, dropping.Addr} {
		q := open(t, addr)
		warm := func(step func(queue.Consumer)) queue.Consumer {
			c := q.Consume([]string{"a"})
			consumers = append(consumers, c)
			queuetest.Put(t, q, "a", "x")
			queuetest.Reserve(t, c)
			step(c)
			return c
		}
		hold := func(queue.Consumer) {}
		idle, advancing := warm(func(c queue.Consumer) { queuetest.Settle(t, c, queue.Delete) }), warm(hold)
		calls = append(calls, touch(warm(hold)), settle(warm(hold), queue.Retry),
			func() error { _, _, err := advancing.Advance(); return err },
			func() error { _, err := idle.Reserve(t.Context()); return err },
			func() error { _, err := queuetest.Consume(t, q, "a").Reserve(t.Context()); return err },
			func() error { _, err := q.Stats(t.Context(), []string{"a"}); return err },
			func() error { _, err := q.Put(t.Context(), []queue.NewJob{queuetest.Job("a", "x")}); return err },
		)
	}
	frozen.Signal(syscall.SIGSTOP)
	dropping.DropPackets(true)
	start := time.Now()
	var waiting sync.WaitGroup
	for i, call := range calls {
		waiting.Go(func() {
			if err := call(); err == nil || !strings.Contains(err.Error(), "no answer") || errors.Is(err, queue.ErrLeaseLost) {
				t.Errorf("call %d gave %v, want an error about the silence", i, err)
			}
		})
	}
	waiting.Wait()
	for _, c := range consumers {
		queuetest.Must(t, c.Close())
	}
	if took := time.Since(start); took > 10*time.Second {
		t.Errorf("noticing and closing took %s", took)
	}
}

func TestHeldJobsAreTakenBackBeforeAnyReserve(t *testing.T) {
	t.Parallel()
	server := withBinlog(t)
	q := open(t, server.Addr)
	queuetest.Put(t, q, "a", "first", "second", "waiting")
	described, plain := queuetest.Consume(t, q, "a"), queuetest.Consume(t, q, "other", "a")
	queuetest.Expect(t, described, "first", 1)
	queuetest.Reserve(t, plain)
	restart(server)

	queuetest.Expect(t, queuetest.Consume(t, q, "a"), "waiting", 1)
	queuetest.ExpectStats(t, q, queue.Stats{Tube: "a", Reserved: 3})
	expectAttempt(t, plain, 1)
	queuetest.Settle(t, plain, queue.Delete)
	queuetest.Settle(t, described, queue.Retry)
	queuetest.Expect(t, described, "first", 2)
}

func TestAdvanceAfterARestartSparesOtherHeldJobs(t *testing.T) {
	t.Parallel()
	server := withBinlog(t)
	q := open(t, server.Addr)
	queuetest.Put(t, q, "a", "slow", "quick", "next")
	slow, quick := queuetest.Consume(t, q, "a"), queuetest.Consume(t, q, "a")
	queuetest.Reserve(t, slow)
	queuetest.Reserve(t, quick)
	restart(server)
	queuetest.Must(t, touch(quick)())
	if job, ok, err := quick.Advance(); ok || err != nil {
		t.Fatalf("Advance gave %q, %t, %v before the other job was taken back", job.Body, ok, err)
	}
	queuetest.Expect(t, quick, "next", 1)
	queuetest.Settle(t, slow, queue.Delete)
}

func TestJobIsTakenBackWhileProducersAreBackFirst(t *testing.T) {
	t.Parallel()
	server := withBinlog(t)
	q := open(t, server.Addr)
	queuetest.Put(t, q, "a", "x")
	c := queuetest.Consume(t, q, "a")
	queuetest.Reserve(t, c)
	testenv.Eventually(t, "the job is a second old", func() bool {
		return queuetest.Scan(t, q, "a", queue.Reserved)[0].Age > 0
	})
	restart(server)
	queuetest.Put(t, q, "a", "x")
	queuetest.Settle(t, c, queue.Bury)
	queuetest.ExpectStats(t, q, queue.Stats{Tube: "a", Ready: 1, Buried: 1})
}

func TestReusedIDIsNeverSettled(t *testing.T) {
	t.Parallel()
	calls := []func(queue.Consumer) func() error{
		touch,
		func(c queue.Consumer) func() error { return settle(c, queue.Delete) },
		func(c queue.Consumer) func() error { return settle(c, queue.Bury) },
		func(c queue.Consumer) func() error { return settle(c, queue.Return) },
		func(c queue.Consumer) func() error { return func() error { _, _, err := c.Advance(); return err } },
	}
	for name, successor := range map[string]queue.NewJob{
		"OtherBody": queuetest.Job("a", "other"), "OtherTube": queuetest.Job("b", "x"), "Twin": queuetest.Job("a", "x"),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := testenv.Beanstalkd(t)
			q := open(t, server.Addr)
			var pending []func() error
			var successors []queue.NewJob
			for _, call := range calls {
				queuetest.Put(t, q, "a", "x")
				c := queuetest.Consume(t, q, "a")
				queuetest.Reserve(t, c)
				pending, successors = append(pending, call(c)), append(successors, successor)
			}
			restart(server)
			_, err := q.Put(t.Context(), successors)
			queuetest.Must(t, err)
			var waiting sync.WaitGroup
			for i, call := range pending {
				waiting.Go(func() {
					if first, again := call(), call(); !errors.Is(first, queue.ErrLeaseLost) || !errors.Is(again, queue.ErrLeaseLost) {
						t.Errorf("call %d gave %v, then %v; want a lost lease", i, first, again)
					}
				})
			}
			waiting.Wait()
			queuetest.ExpectStats(t, q, queue.Stats{Tube: successor.Tube, Ready: len(calls)})
			for _, r := range queuetest.Scan(t, open(t, server.Addr), successor.Tube, queue.Ready) {
				if r.Attempts != 0 {
					t.Errorf("job %s was reserved", r.ID)
				}
			}
		})
	}
}

func TestJobThatAnotherHostGotIsALostLease(t *testing.T) {
	t.Parallel()
	server := withBinlog(t)
	q := open(t, server.Addr)
	queuetest.Put(t, q, "a", "x")
	c, rival := queuetest.Consume(t, q, "a"), queuetest.Consume(t, open(t, server.Addr), "a")
	queuetest.Reserve(t, c)
	restart(server)
	queuetest.Reserve(t, rival)
	expectError(t, settle(c, queue.Delete)(), queue.ErrLeaseLost)
	queuetest.Settle(t, rival, queue.Delete)
	queuetest.Put(t, q, "a", "next")
	queuetest.Expect(t, c, "next", 1)
}

func TestRefundsOutliveARestartButNotTheirJob(t *testing.T) {
	t.Parallel()
	for name, server := range map[string]*testenv.Server{"Binlog": withBinlog(t), "Empty": testenv.Beanstalkd(t)} {
		q := open(t, server.Addr)
		c := queuetest.Consume(t, q, "a")
		queuetest.Put(t, q, "a", "x")
		for _, action := range []queue.Action{queue.Defer, queue.Defer, queue.Retry} {
			queuetest.Expect(t, c, "x", 1)
			queuetest.Settle(t, c, action)
		}
		restart(server)
		if name == "Binlog" {
			queuetest.Expect(t, c, "x", 2)
		} else {
			queuetest.Put(t, q, "a", "new")
			queuetest.Expect(t, c, "new", 1)
		}
	}
}

func TestCutLinkCostsNoAttempt(t *testing.T) {
	t.Parallel()
	l := testenv.NewLink(t, testenv.Beanstalkd(t).Addr)
	q := open(t, l.Addr)
	queuetest.Put(t, q, "a", "x")
	c := queuetest.Consume(t, q, "a")
	queuetest.Reserve(t, c)
	for range 3 {
		l.Cut()
		queuetest.Must(t, persist(t, touch(c)))
		expectAttempt(t, c, 1)
	}
	queuetest.Settle(t, c, queue.Retry)
	queuetest.Expect(t, c, "x", 2)
}

func TestRunningJobIsNotGivenToASecondConsumer(t *testing.T) {
	t.Parallel()
	server := testenv.Beanstalkd(t)
	l := testenv.NewLink(t, server.Addr)
	q, observer := open(t, l.Addr), open(t, server.Addr)
	queuetest.Put(t, observer, "a", "running")
	c := queuetest.Consume(t, q, "a")
	queuetest.Reserve(t, c)
	second := queuetest.Await(t.Context(), t, queuetest.Consume(t, q, "a"))
	l.CutFirst()
	testenv.Eventually(t, "the server hands the job out again", func() bool {
		r, err := observer.Peek(t.Context(), "1")
		return err == nil && r.Attempts == 2
	})
	queuetest.Put(t, observer, "a", "next")
	queuetest.ExpectBody(t, second, "next")
	expectAttempt(t, c, 1)
	queuetest.Settle(t, c, queue.Delete)
	queuetest.ExpectStats(t, q, queue.Stats{Tube: "a", Reserved: 1})
}

func TestJobIsTakenBackOnceTheServerNoticesTheDroppedLink(t *testing.T) {
	t.Parallel()
	l := testenv.NewLink(t, testenv.Beanstalkd(t).Addr)
	q := open(t, l.Addr)
	queuetest.Put(t, q, "a", "x")
	c := queuetest.Consume(t, q, "a")
	queuetest.Reserve(t, c)
	queuetest.Settle(t, c, queue.Defer) // so that its count of reserves is not the obvious one
	queuetest.Reserve(t, c)
	l.DropPackets(true)
	expectError(t, touch(c)(), beanstalkd.ErrUnreachable)
	l.DropPackets(false)
	if err := touch(c)(); errors.Is(err, queue.ErrLeaseLost) {
		t.Fatalf("got %v while the old connection holds the job", err)
	}
	l.Cut()
	queuetest.Must(t, persist(t, settle(c, queue.Delete)))
	queuetest.ExpectStats(t, q, queue.Stats{Tube: "a"})
}

func TestSettleHappensOnceWhereverTheLinkBreaks(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		lost   string
		action queue.Action
		want   queue.Stats
	}{
		{"delete 1", queue.Delete, queue.Stats{}},
		{"DELETED", queue.Delete, queue.Stats{}},
		{"bury 1", queue.Bury, queue.Stats{Buried: 1}},
		{"BURIED", queue.Bury, queue.Stats{Buried: 1}},
		{"RELEASED", queue.Retry, queue.Stats{Delayed: 1}},
		{"delete 1", queue.Return, queue.Stats{Ready: 1}},
		{"DELETED", queue.Return, queue.Stats{Ready: 1}},
	} {
		l := testenv.NewLink(t, testenv.Beanstalkd(t).Addr)
		q := open(t, l.Addr)
		queuetest.Put(t, q, "a", "x")
		c := queuetest.Consume(t, q, "a")
		queuetest.Reserve(t, c)
		l.CutInsteadOf(test.lost)
		queuetest.Must(t, persist(t, func() error { return c.Settle(queue.Outcome{Action: test.action, Delay: time.Hour}) }))
		test.want.Tube = "a"
		queuetest.ExpectStats(t, q, test.want)
	}
}

func TestAdvanceAfterTheLeaseRanOutSpendsNoAttemptOfTheNextJob(t *testing.T) {
	t.Parallel()
	server := testenv.Beanstalkd(t)
	q := open(t, server.Addr)
	brief := queuetest.Job("a", "brief")
	brief.TTR = 2 * time.Second
	_, err := q.Put(t.Context(), []queue.NewJob{brief})
	queuetest.Must(t, err)
	c := queuetest.Consume(t, q, "a")
	queuetest.Reserve(t, c)
	testenv.Eventually(t, "the lease runs out", func() bool {
		// The server may not expire a lease until its holder speaks.
		beanstalkd.Ping(t, c)
		return len(queuetest.Scan(t, q, "a", queue.Ready)) == 1
	})
	queuetest.Reserve(t, queuetest.Consume(t, open(t, server.Addr), "a"))
	queuetest.Put(t, q, "a", "next")
	_, _, err = c.Advance()
	expectError(t, err, queue.ErrLeaseLost)
	queuetest.Expect(t, c, "next", 1)
}

func TestPutSaysWhenItsOutcomeIsUnknown(t *testing.T) {
	t.Parallel()
	l := testenv.NewLink(t, testenv.Beanstalkd(t).Addr)
	q := open(t, l.Addr)
	l.CutInsteadOf("INSERTED")
	_, err := q.Put(t.Context(), []queue.NewJob{queuetest.Job("a", "x")})
	expectError(t, err, beanstalkd.ErrUnconfirmed)
	queuetest.ExpectStats(t, q, queue.Stats{Tube: "a", Ready: 1})
}

func TestGarbledReplyIsAnError(t *testing.T) {
	t.Parallel()
	l := testenv.NewLink(t, testenv.Beanstalkd(t).Addr)
	q := open(t, l.Addr)
	queuetest.Put(t, q, "a", "x")
	for _, reply := range []string{"RESERVED 1 -5\r\n", "RESERVED 1 99999999999\r\n", "RESERVED\r\n", "HTTP/1.1 400\r\n"} {
		l.Forge("RESERVED", reply)
		if _, err := queuetest.Consume(t, q, "a").Reserve(t.Context()); err == nil ||
			!strings.Contains(err.Error(), "not beanstalkd's") {
			t.Fatalf("%q gave %v", reply, err)
		}
	}
}
