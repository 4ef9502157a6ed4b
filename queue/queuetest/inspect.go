package queuetest

import (
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/beanrow/beanrow/queue"
)

var inspectPromises = map[string]promise{
	"ScanSelectsByTubeAndState":        scanSelectsByTubeAndState,
	"RecordsDescribeTheirJobs":         recordsDescribeTheirJobs,
	"LookingSpendsNoAttempt":           lookingSpendsNoAttempt,
	"ScanStopsWhenAsked":               scanStopsWhenAsked,
	"ScanSeesEachJobOnceWhileItMends":  scanSeesEachJobOnceWhileItMends,
	"KickTakesBuriedAndDelayedJobs":    kickTakesBuriedAndDelayedJobs,
	"RemoveSparesHeldJobs":             removeSparesHeldJobs,
	"UnknownIDsFindNothing":            unknownIDsFindNothing,
	"IDsOfPutAndReserveFindTheirJob":   idsFindTheirJob,
	"EqualBodiesAreMendedOneAtATime":   equalBodiesAreMendedOneAtATime,
	"BuriedJobKeepsTheReasonAndStderr": buriedJobKeepsTheReason,
}

func idsOf(records []queue.Record) []string {
	ids := make([]string, len(records))
	for i, r := range records {
		ids[i] = r.ID
	}
	return ids
}

func expectRecords(t *testing.T, records []queue.Record, bodies ...string) {
	t.Helper()
	got := make([]string, len(records))
	for i, r := range records {
		got[i] = string(r.Body)
	}
	slices.Sort(got)
	if want := slices.Sorted(slices.Values(bodies)); !slices.Equal(got, want) {
		t.Fatalf("got %d jobs %.20q, want %d jobs %.20q", len(got), got, len(want), want)
	}
}

// oneInEachState fills tube "a" with four jobs whose bodies name their states. It returns the holder of one.
func oneInEachState(t *testing.T, q Queue) queue.Consumer {
	t.Helper()
	c := Consume(t, q, "a")
	Put(t, q, "a", "buried")
	Reserve(t, c)
	Settle(t, c, queue.Bury)
	Put(t, q, "a", "reserved")
	Reserve(t, c)
	late := Job("a", "delayed")
	late.Delay = time.Hour
	put(t, q, Job("other", "other"), late, Job("a", "ready"))
	return c
}

func scanSelectsByTubeAndState(t *testing.T, q Queue) {
	oneInEachState(t, q)
	for _, state := range queue.States {
		expectRecords(t, Scan(t, q, "a", state), string(state))
	}
	expectRecords(t, Scan(t, q, "a", queue.Buried, queue.Ready), "buried", "ready")
	expectRecords(t, Scan(t, q, "a", queue.States...), "buried", "delayed", "ready", "reserved")
	expectRecords(t, Scan(t, q, "other", queue.Buried))
	expectRecords(t, Scan(t, q, "missing", queue.States...))
	if err := q.Scan(t.Context(), "a\r\nstats", queue.States, func(queue.Record) bool { return true }); err == nil {
		t.Fatal("a scan of an illegal tube name gave no error")
	}
}

func recordsDescribeTheirJobs(t *testing.T, q Queue) {
	start := time.Now()
	oneInEachState(t, q)
	for _, scanned := range Scan(t, q, "a", queue.States...) {
		peeked, err := q.Peek(t.Context(), scanned.ID)
		Must(t, err)
		for _, r := range []queue.Record{scanned, peeked} {
			state := queue.State(scanned.Body)
			var delay time.Duration
			if state == queue.Delayed {
				delay = time.Hour
			}
			// Some queues count in whole seconds.
			slack := time.Since(start) + time.Second
			switch {
			case r.ID != scanned.ID || r.Tube != "a" || r.State != state || string(r.Body) != string(state):
				t.Fatalf("the %s job is described as %+v", state, r)
			case !q.NoPriorities && r.Priority != queue.DefaultPriority, !q.NoTTRs && r.TTR != queue.DefaultTTR:
				t.Fatalf("the %s job has priority %d and TTR %s", state, r.Priority, r.TTR)
			case (r.Delay-delay).Abs() > slack || delay == 0 && r.Delay != 0 || r.Age < 0 || r.Age > slack:
				t.Fatalf("the %s job has delay %s and age %s", state, r.Delay, r.Age)
			case (state == queue.Ready || state == queue.Delayed) && r.Attempts != 0:
				t.Fatalf("the %s job has had %d attempts", state, r.Attempts)
			}
		}
	}
}

func buriedJobKeepsTheReason(t *testing.T, q Queue) {
	c := Consume(t, q, "a")
	Put(t, q, "a", "x")
	for _, action := range []queue.Action{queue.Retry, queue.Defer, queue.Bury} {
		Reserve(t, c)
		Settle(t, c, action)
	}
	records := Scan(t, q, "a", queue.Buried)
	expectRecords(t, records, "x")
	peeked, err := q.Peek(t.Context(), records[0].ID)
	Must(t, err)
	for _, r := range []queue.Record{records[0], peeked} {
		if r.Attempts != 2 || r.Failure != failure {
			t.Fatalf("got %+v, want 2 attempts and %+v", r, failure)
		}
	}
}

func lookingSpendsNoAttempt(t *testing.T, q Queue) {
	Put(t, q, "a", "x")
	for range 3 {
		records := Scan(t, q, "a", queue.States...)
		expectRecords(t, records, "x")
		_, err := q.Peek(t.Context(), records[0].ID)
		Must(t, err)
	}
	Expect(t, Consume(t, q, "a"), "x", 1)
}

func scanStopsWhenAsked(t *testing.T, q Queue) {
	Put(t, q, "a", numbers(1500)...)
	put(t, q, buried("x"))
	seen := 0
	Must(t, q.Scan(t.Context(), "a", queue.States, func(queue.Record) bool {
		seen++
		return seen < 3
	}))
	if seen != 3 {
		t.Fatalf("a scan that was to stop after 3 jobs showed %d", seen)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := q.Scan(ctx, "a", queue.States, func(queue.Record) bool { return true }); !errors.Is(err, context.Canceled) {
		t.Fatalf("a cancelled scan gave %v", err)
	}
}

func scanSeesEachJobOnceWhileItMends(t *testing.T, q Queue) {
	bodies := numbers(700)
	jobs := make([]queue.NewJob, len(bodies))
	for i, body := range bodies {
		jobs[i] = buried(body)
	}
	put(t, q, jobs...)
	// The jobs are mended in batches, as a command does it, and each third one is passed over.
	mend := func(state queue.State, act func(context.Context, []string) (int, error)) (seen []queue.Record, n int) {
		var batch []string
		flush := func() {
			done, err := act(t.Context(), batch)
			Must(t, err)
			n, batch = n+done, nil
		}
		Must(t, q.Scan(t.Context(), "a", []queue.State{state}, func(r queue.Record) bool {
			if seen = append(seen, r); len(seen)%3 != 0 {
				batch = append(batch, r.ID)
			}
			if len(batch) == 40 {
				flush()
			}
			return true
		}))
		flush()
		return seen, n
	}
	seen, kicked := mend(queue.Buried, q.Kick)
	expectRecords(t, seen, bodies...)
	ExpectStats(t, q, queue.Stats{Tube: "a", Ready: 467, Buried: 233})
	KickBuried(t, q, "a")
	seen, removed := mend(queue.Ready, q.Remove)
	expectRecords(t, seen, bodies...)
	ExpectStats(t, q, queue.Stats{Tube: "a", Ready: 233})
	if kicked != 467 || removed != 467 {
		t.Fatalf("kicked %d and removed %d jobs, want 467 of each", kicked, removed)
	}
}

func kickTakesBuriedAndDelayedJobs(t *testing.T, q Queue) {
	holder := oneInEachState(t, q)
	ids := idsOf(Scan(t, q, "a", queue.States...))
	if n, err := q.Kick(t.Context(), slices.Concat(ids, ids)); n != 2 || err != nil {
		t.Fatalf("Kick gave %d, %v; want 2", n, err)
	}
	expectRecords(t, Scan(t, q, "a", queue.Ready), "buried", "delayed", "ready")
	ExpectStats(t, q, queue.Stats{Tube: "a", Ready: 3, Reserved: 1})
	Settle(t, holder, queue.Delete)
	for range 3 {
		job := Reserve(t, holder)
		if info, err := holder.Info(); err != nil || info.Attempt != 1 {
			t.Fatalf("job %q has %+v, %v; want the first attempt", job.Body, info, err)
		}
		Settle(t, holder, queue.Delete)
	}
}

func removeSparesHeldJobs(t *testing.T, q Queue) {
	holder := oneInEachState(t, q)
	ids := idsOf(Scan(t, q, "a", queue.States...))
	if n, err := q.Remove(t.Context(), slices.Concat(ids, ids)); n != 3 || err != nil {
		t.Fatalf("Remove gave %d, %v; want 3", n, err)
	}
	ExpectStats(t, q, queue.Stats{Tube: "a", Reserved: 1})
	ExpectStats(t, q, queue.Stats{Tube: "other", Ready: 1})
	Settle(t, holder, queue.Delete)
	for _, id := range ids {
		if r, err := q.Peek(t.Context(), id); !errors.Is(err, queue.ErrNotFound) {
			t.Fatalf("a deleted job gave %+v, %v", r, err)
		}
	}
}

func unknownIDsFindNothing(t *testing.T, q Queue) {
	put(t, q, buried("x"))
	id := Scan(t, q, "a", queue.Buried)[0].ID
	unknown := []string{"", "0", "-1", "987654321", "99999999999999999999999", "no such id", id + "\r\ndelete " + id}
	for _, id := range unknown {
		if r, err := q.Peek(t.Context(), id); !errors.Is(err, queue.ErrNotFound) {
			t.Fatalf("Peek(%q) gave %+v, %v", id, r, err)
		}
	}
	for _, mend := range []func(context.Context, []string) (int, error){q.Kick, q.Remove} {
		for _, ids := range [][]string{unknown, nil} {
			if n, err := mend(t.Context(), ids); n != 0 || err != nil {
				t.Fatalf("mending %q gave %d, %v", ids, n, err)
			}
		}
	}
	ExpectStats(t, q, queue.Stats{Tube: "a", Buried: 1})
}

// idsFindTheirJob covers the ids that an operator reads in the output of put, in the status and in the log.
func idsFindTheirJob(t *testing.T, q Queue) {
	expectPeek := func(id string, state queue.State) {
		t.Helper()
		if r, err := q.Peek(t.Context(), id); err != nil || string(r.Body) != "x" || r.State != state {
			t.Fatalf("Peek(%q) gave %+v, %v; want the %s job", id, r, err, state)
		}
	}
	if ids := Put(t, q, "a", "x"); !q.NoPutIDs {
		expectPeek(ids[0], queue.Ready)
	}
	c := Consume(t, q, "a")
	job := Reserve(t, c)
	expectPeek(job.ID, queue.Reserved)
	Settle(t, c, queue.Bury)
	expectPeek(job.ID, queue.Buried)
}

func equalBodiesAreMendedOneAtATime(t *testing.T, q Queue) {
	job := buried("x")
	put(t, q, job, job, job)
	if n, err := q.Kick(t.Context(), idsOf(Scan(t, q, "a", queue.Buried))[:2]); n != 2 || err != nil {
		t.Fatalf("Kick gave %d, %v; want 2", n, err)
	}
	if n, err := q.Remove(t.Context(), idsOf(Scan(t, q, "a", queue.Ready))[:1]); n != 1 || err != nil {
		t.Fatalf("Remove gave %d, %v; want 1", n, err)
	}
	ExpectStats(t, q, queue.Stats{Tube: "a", Ready: 1, Buried: 1})
}
