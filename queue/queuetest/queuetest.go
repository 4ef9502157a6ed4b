// Package queuetest holds a queue.Queue to the contract in package queue. Each queue runs the same suite, so the
// supervisor can treat them alike. The helpers also serve tests of what is particular to one queue.
package queuetest

import (
	"context"
	"sync"
	"testing"

	"github.com/beanrow/beanrow/internal/testenv"
	"github.com/beanrow/beanrow/queue"
)

// Queue is an empty queue under test, with what the suite cannot learn through the contract.
type Queue struct {
	queue.Queue

	// MaxJobSize is the size of the largest body that the queue takes. It is at least 64,000 bytes.
	MaxJobSize int

	NoPriorities bool // any priority but the default is refused
	FreeNames    bool // tube names are not bound by the beanstalkd protocol
	NoOrder      bool // the jobs of one tube may overtake each other
	NoAges       bool // the queue does not know when a job was put
	NoTTRs       bool // a job's TTR is not stored with it
	NoPutIDs     bool // the id that Put returns does not find the job again; only the one in its Record does
}

// Run checks the contract. It calls open once for each promise, and closes the queue itself.
func Run(t *testing.T, open func(t *testing.T) Queue) {
	// The promises mostly wait, so they all run at once, which t.Parallel would cap at the number of cores.
	var running sync.WaitGroup
	groups := []map[string]promise{putPromises, reservePromises, holdPromises, inspectPromises, boardPromises}
	for _, group := range groups {
		for name, check := range group {
			running.Go(func() {
				t.Run(name, func(t *testing.T) {
					q := open(t)
					t.Cleanup(func() { Must(t, q.Close()) })
					check(t, q)
				})
			})
		}
	}
	running.Wait()
}

type promise func(t *testing.T, q Queue)

// Must ends the test at an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Job returns a job with the default priority and TTR.
func Job(tube, body string) queue.NewJob {
	return queue.NewJob{Tube: tube, Body: []byte(body), Priority: queue.DefaultPriority, TTR: queue.DefaultTTR}
}

// Put puts one job for each body, and returns the ids.
func Put(t testing.TB, b queue.Broker, tube string, bodies ...string) []string {
	t.Helper()
	jobs := make([]queue.NewJob, len(bodies))
	for i, body := range bodies {
		jobs[i] = Job(tube, body)
	}
	return put(t, b, jobs...)
}

func put(t testing.TB, b queue.Broker, jobs ...queue.NewJob) []string {
	t.Helper()
	ids, err := b.Put(t.Context(), jobs)
	Must(t, err)
	if len(ids) != len(jobs) {
		t.Fatalf("got %d ids for %d jobs", len(ids), len(jobs))
	}
	return ids
}

// Consume returns a Consumer that is closed when the test ends.
func Consume(t testing.TB, b queue.Broker, tubes ...string) queue.Consumer {
	c := b.Consume(tubes)
	t.Cleanup(func() { _ = c.Close() })
	return c
}

// Reserve waits for a job.
func Reserve(t testing.TB, c queue.Consumer) queue.Job {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), testenv.Patience)
	defer cancel()
	job, err := c.Reserve(ctx)
	Must(t, err)
	return job
}

// Expect reserves a job and checks its body and attempt.
func Expect(t testing.TB, c queue.Consumer, body string, attempt int) queue.Info {
	t.Helper()
	job := Reserve(t, c)
	info, err := c.Info()
	Must(t, err)
	if string(job.Body) != body || info.Attempt != attempt {
		t.Fatalf("got %.40q at attempt %d, want %.40q at attempt %d", job.Body, info.Attempt, body, attempt)
	}
	return info
}

var failure = queue.Failure{Reason: "exit code 1", Stderr: "card declined\né"}

// Settle ends a hold at once, with no delay.
func Settle(t testing.TB, c queue.Consumer, action queue.Action) {
	t.Helper()
	Must(t, c.Settle(queue.Outcome{Action: action, Failure: failure}))
}

// ExpectStats checks the counts of the tube that want names.
func ExpectStats(t testing.TB, b queue.Broker, want queue.Stats) {
	t.Helper()
	got, err := b.Stats(t.Context(), []string{want.Tube})
	Must(t, err)
	if len(got) != 1 || counts(got[0]) != want {
		t.Fatalf("got stats %+v, want %+v", got, want)
	}
}

// counts leaves out what depends on time and history.
func counts(s queue.Stats) queue.Stats {
	s.Oldest, s.Deleted = 0, 0
	return s
}

// Scan returns the jobs of a tube that are in one of the states.
func Scan(t testing.TB, q queue.Inspector, tube string, states ...queue.State) []queue.Record {
	t.Helper()
	var records []queue.Record
	Must(t, q.Scan(t.Context(), tube, states, func(r queue.Record) bool {
		records = append(records, r)
		return true
	}))
	return records
}

// KickBuried makes the buried jobs of a tube ready, as an operator would.
func KickBuried(t testing.TB, q queue.Inspector, tube string) {
	t.Helper()
	ids := idsOf(Scan(t, q, tube, queue.Buried))
	if n, err := q.Kick(t.Context(), ids); err != nil || n != len(ids) {
		t.Fatalf("kicking %d jobs gave %d, %v", len(ids), n, err)
	}
}

// Reserved is the result of a Reserve.
type Reserved struct {
	Job queue.Job
	Err error
}

// Await reserves in the background until ctx ends, and pauses after errors as the supervisor does.
func Await(ctx context.Context, t testing.TB, c queue.Consumer) <-chan Reserved {
	ctx, cancel := context.WithTimeout(ctx, testenv.Patience)
	result := make(chan Reserved, 1)
	var running sync.WaitGroup
	running.Go(func() {
		job, err := c.Reserve(ctx)
		for err != nil && ctx.Err() == nil {
			pause()
			job, err = c.Reserve(ctx)
		}
		result <- Reserved{job, err}
	})
	t.Cleanup(func() {
		cancel()
		running.Wait()
	})
	return result
}

// ExpectBody checks the job that an Await delivers.
func ExpectBody(t testing.TB, result <-chan Reserved, body string) {
	t.Helper()
	if got := <-result; got.Err != nil || string(got.Job.Body) != body {
		t.Fatalf("got %q, %v; want %q", got.Job.Body, got.Err, body)
	}
}

// drain works n jobs the way a busy slot does, and returns their bodies.
func drain(t testing.TB, c queue.Consumer, n int) []string {
	t.Helper()
	bodies := []string{string(Reserve(t, c).Body)}
	for len(bodies) < n {
		job, ok, err := c.Advance()
		Must(t, err)
		if !ok {
			job = Reserve(t, c)
		}
		bodies = append(bodies, string(job.Body))
	}
	Settle(t, c, queue.Delete)
	return bodies
}
