package beanstalkd_test

import (
	"context"
	"slices"
	"strconv"
	"sync"
	"testing"

	"github.com/beanrow/beanrow/internal/testenv"
	"github.com/beanrow/beanrow/queue"
	"github.com/beanrow/beanrow/queue/queuetest"
)

func putBuried(t *testing.T, q queue.Queue, body string) {
	t.Helper()
	job := queuetest.Job("a", body)
	job.Buried = &queue.Failure{}
	_, err := q.Put(t.Context(), []queue.NewJob{job})
	queuetest.Must(t, err)
}

// spendIDs leaves a gap in the ids.
func spendIDs(t testing.TB, q queue.Queue, n int) {
	t.Helper()
	_, err := q.Remove(t.Context(), queuetest.Put(t, q, "spent", make([]string, n)...))
	queuetest.Must(t, err)
}

func TestScanAsksOnlyAboutTheIDsNearItsJobs(t *testing.T) {
	t.Parallel()
	server := withBinlog(t)
	q := open(t, server.Addr)
	spendIDs(t, q, 10_000)
	queuetest.Put(t, q, "a", make([]string, 3000)...)
	restart(server) // so that the count of puts says nothing about the ids
	tool := dial(t, server.Addr)
	asked := 0
	for _, test := range []struct{ limit, maxAsked int }{{10, 512}, {3000, 4608}} {
		seen := 0
		queuetest.Must(t, q.Scan(t.Context(), "a", queue.States, func(queue.Record) bool {
			seen++
			return test.limit == 3000 || seen < test.limit
		}))
		total, _ := strconv.Atoi(serverStat(t, tool, "cmd-stats-job"))
		if seen != test.limit || total-asked > test.maxAsked {
			t.Errorf("asked about %d ids to see %d of %d jobs", total-asked, seen, test.limit)
		}
		asked = total
	}
	if workers := serverStat(t, tool, "current-workers"); workers != "0" {
		t.Error("the scan has reserved")
	}
}

func TestScanFindsScatteredJobsOnBothSidesOfTheHead(t *testing.T) {
	t.Parallel()
	addr := testenv.Beanstalkd(t).Addr
	q := open(t, addr)
	queuetest.Put(t, q, "a", "buried last")
	for range 4 {
		spendIDs(t, q, 4000)
		putBuried(t, q, "x")
	}
	c := queuetest.Consume(t, open(t, addr), "a")
	queuetest.Reserve(t, c)
	if n := len(queuetest.Scan(t, q, "a", queue.Reserved)); n != 1 {
		t.Fatalf("found %d reserved jobs, want 1", n)
	}
	queuetest.Settle(t, c, queue.Bury)
	var ids []string
	queuetest.Must(t, q.Scan(t.Context(), "a", []queue.State{queue.Buried}, func(r queue.Record) bool {
		if ids = append(ids, r.ID); len(ids)%2 == 0 {
			_, err := q.Kick(t.Context(), []string{r.ID})
			queuetest.Must(t, err)
		}
		return true
	}))
	if slices.Sort(ids); !slices.Equal(ids, []string{"1", "12004", "16005", "4002", "8003"}) {
		t.Fatalf("found %q", ids)
	}
}

func TestScanEndsWhenTheJobsThatItMissesAreGone(t *testing.T) {
	t.Parallel()
	q := open(t, testenv.Beanstalkd(t).Addr)
	ids := queuetest.Put(t, q, "a", make([]string, 2000)...)
	seen := 0
	queuetest.Must(t, q.Scan(t.Context(), "a", queue.States, func(queue.Record) bool {
		if seen++; seen == 1 {
			_, err := q.Remove(t.Context(), ids[1500:])
			queuetest.Must(t, err)
		}
		return true
	}))
	if seen != 1500 {
		t.Fatalf("saw %d of 1500 jobs", seen)
	}
}

func TestScanOfABusyTubeEndsAndSeesTheJobsThatStay(t *testing.T) {
	t.Parallel()
	q := open(t, testenv.Beanstalkd(t).Addr)
	_, err := q.Put(t.Context(), []queue.NewJob{{Tube: "a", Body: []byte("starved"), Priority: 9999}})
	queuetest.Must(t, err)
	spendIDs(t, q, 3000)
	queuetest.Put(t, q, "a", make([]string, 50)...)
	ctx, cancel := context.WithCancel(t.Context())
	var working sync.WaitGroup
	defer working.Wait()
	defer cancel()
	c := queuetest.Consume(t, q, "a")
	working.Go(func() {
		for ctx.Err() == nil {
			_, _ = q.Put(ctx, []queue.NewJob{queuetest.Job("a", "")})
			if _, err := c.Reserve(ctx); err == nil {
				_ = c.Settle(queue.Outcome{})
			}
		}
	})
	starved := slices.DeleteFunc(queuetest.Scan(t, q, "a", queue.States...), func(r queue.Record) bool {
		return len(r.Body) == 0
	})
	if len(starved) != 1 {
		t.Fatalf("saw the job that stays %d times", len(starved))
	}
}
