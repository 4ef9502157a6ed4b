package bundled

import (
	"bytes"
	"errors"
	"log/slog"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/beanrow/beanrow/internal/testenv"
	"github.com/beanrow/beanrow/queue"
	"github.com/beanrow/beanrow/queue/core"
	"github.com/beanrow/beanrow/queue/queuetest"
)

var eventually = testenv.Eventually

// transcript collects what a queue logs.
type transcript struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (l *transcript) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(p)
}

func (l *transcript) logger() *slog.Logger {
	return slog.New(slog.NewTextHandler(l, nil))
}

func (l *transcript) await(t *testing.T, text string) {
	t.Helper()
	eventually(t, "the log says "+text, func() bool {
		l.mu.Lock()
		defer l.mu.Unlock()
		return strings.Contains(l.text.String(), text)
	})
}

func tryPut(t *testing.T, q *Queue, job queue.NewJob) error {
	_, err := q.Put(t.Context(), []queue.NewJob{job})
	return err
}

// fill puts jobs until the queue is full, and returns how many it took.
func fill(t *testing.T, q *Queue, job func() queue.NewJob) (n int) {
	t.Helper()
	for ; n < 100_000; n++ {
		if err := tryPut(t, q, job()); errors.Is(err, queue.ErrFull) {
			return n
		} else if err != nil {
			t.Fatal(err)
		}
	}
	t.Fatal("the queue never filled up")
	return 0
}

func workOff(t *testing.T, q *Queue, tube string, n int) {
	t.Helper()
	c := queuetest.Consume(t, q, tube)
	for range n {
		queuetest.Reserve(t, c)
		queuetest.Settle(t, c, queue.Delete)
	}
}

func TestFullDiskRefusesPutsAndWorkersFreeIt(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"in order", "after a restart", "scattered", "behind many old jobs"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			log := &transcript{}
			d, random := newDisk(), rand.New(rand.NewPCG(1, 1))
			d.capacity = 30*smallSegment + 100
			q := d.open(t, Options{Logger: log.logger()})
			pinned := 1
			if name == "behind many old jobs" { // more than the reserve can take
				pinned = 300
			}
			queuetest.Put(t, q, "pinned", slices.Repeat([]string{strings.Repeat("x", 100)}, pinned)...)
			jobs := fill(t, q, func() queue.NewJob {
				job := queuetest.Job("a", strings.Repeat("x", 100))
				if name == "scattered" { // no segment empties before the deletes have used up the reserve
					job.Priority = random.Uint32()
				}
				return job
			})
			log.await(t, "no space left")
			if err := q.Err(); !errors.Is(err, syscall.ENOSPC) {
				t.Fatalf("Err gave %v", err)
			}
			if name == "after a restart" {
				d, log = d.killed(), &transcript{}
				q = d.open(t, Options{Logger: log.logger()})
				log.await(t, "no space left")
			}
			workOff(t, q, "a", jobs)
			eventually(t, "puts work again", func() bool { return tryPut(t, q, queuetest.Job("a", "new")) == nil })
			log.await(t, "writes to its log again")
			eventually(t, "a restart brings no job back", func() bool {
				q = d.killed().open(t, Options{})
				defer q.Close()
				return len(records(t, q, "a")) == 1
			})
			queuetest.ExpectStats(t, q, queue.Stats{Tube: "pinned", Ready: pinned})
		})
	}
}

func TestLargePutThatDoesNotFitOnTheDiskIsLogged(t *testing.T) {
	t.Parallel()
	d, log := newDisk(), &transcript{}
	d.capacity = 4 * smallSegment
	q := d.open(t, Options{Logger: log.logger()})
	if err := tryPut(t, q, queuetest.Job("a", strings.Repeat("x", d.capacity))); !errors.Is(err, queue.ErrFull) {
		t.Fatalf("got %v, want ErrFull", err)
	}
	log.await(t, "no room for 64KB: no space left")
	queuetest.Put(t, q, "a", "a small one still fits")
}

func TestChangesDuringAFullDiskAreWrittenLater(t *testing.T) {
	t.Parallel()
	d := newDisk()
	q := d.open(t, Options{})
	id := queuetest.Put(t, q, "a", "x")[0]
	d.with(func() { d.noWrites = true })
	if err := tryPut(t, q, queuetest.Job("a", "refused")); !errors.Is(err, queue.ErrFull) {
		t.Fatalf("got %v, want ErrFull", err)
	}
	c := queuetest.Consume(t, q, "a")
	queuetest.Expect(t, c, "x", 1)
	queuetest.Settle(t, c, queue.Bury)
	queuetest.ExpectStats(t, q, queue.Stats{Tube: "a", Buried: 1})
	queuetest.ExpectStats(t, d.killed().open(t, Options{}), queue.Stats{Tube: "a", Ready: 1})

	d.with(func() { d.noWrites = false })
	eventually(t, "the burial is on disk", func() bool {
		all := records(t, d.killed().open(t, Options{}), "a")
		return len(all) == 1 && all[id].State == queue.Buried && all[id].Failure.Reason != ""
	})
}

func TestFailedSyncAcknowledgesNothingAndStopsTheQueue(t *testing.T) {
	t.Parallel()
	var log transcript
	d := newDisk()
	q := d.open(t, Options{Logger: log.logger()})
	queuetest.Put(t, q, "a", "safe")
	eventually(t, "the next segment is ready", func() bool { return q.log.Usage().Spare })
	d.with(func() { d.syncErr = syscall.EIO })
	for range 2 { // the second sync would succeed, with the first one's pages gone
		if err := tryPut(t, q, queuetest.Job("a", "lost")); !errors.Is(err, syscall.EIO) {
			t.Fatalf("got %v, want EIO", err)
		}
	}
	if _, err := queuetest.Consume(t, q, "a").Reserve(t.Context()); err == nil || q.Err() == nil {
		t.Fatal("the stopped queue hands out jobs, or does not say that it has stopped")
	}
	log.await(t, "restart beanrow")
	if q.Close() == nil {
		t.Fatal("Close gave no error")
	}

	// The next process reads the pages that never reached the disk, and must not build on them unsynced.
	d = d.killed()
	id := queuetest.Put(t, d.open(t, Options{}), "a", "later")[0]
	d.with(func() { d = d.afterPowerCut(rand.New(rand.NewPCG(1, 1))) })
	if all := records(t, d.open(t, Options{}), "a"); string(all["1"].Body) != "safe" || string(all[id].Body) != "later" {
		t.Fatalf("got %+v", all)
	}
}

func TestPutsStopAtMaxMemoryAndWorkersGoOn(t *testing.T) {
	t.Parallel()
	var log transcript
	q := mustOpen(t, Options{MaxMemory: 100_000, Fsync: -1, Logger: log.logger()})
	job := queuetest.Job("a", strings.Repeat("x", 800))
	if n := fill(t, q, func() queue.NewJob { return job }); n != 100 {
		t.Fatalf("the queue took %d jobs of 1,000 bytes", n)
	}
	log.await(t, "max_memory")
	workOff(t, q, "a", 1)
	queuetest.Must(t, tryPut(t, q, job))
}

func TestSmallerLimitsKeepTheJobs(t *testing.T) {
	t.Parallel()
	dir, body := t.TempDir(), strings.Repeat("x", 5000)
	q := mustOpen(t, Options{Dir: dir})
	queuetest.Put(t, q, "a", body, body)
	queuetest.Must(t, q.Close())
	q = mustOpen(t, Options{Dir: dir, MaxJobSize: 10, MaxMemory: 1000})
	queuetest.ExpectStats(t, q, queue.Stats{Tube: "a", Ready: 2})
	queuetest.Expect(t, queuetest.Consume(t, q, "a"), body, 1)
}

func TestWallClockJumpMovesNoDeadline(t *testing.T) {
	t.Parallel()
	for _, jump := range []time.Duration{24 * time.Hour, -24 * time.Hour} {
		d := newDisk()
		q := d.open(t, Options{})
		// From the queue's side, the wall clock jumping is its own clock having been wrong all along.
		q.mu.Lock()
		q.clock.origin = q.clock.origin.Add(-jump)
		q.mu.Unlock()
		job := queuetest.Job("a", "x")
		job.Delay = time.Hour
		queuetest.Must(t, tryPut(t, q, job))
		eventually(t, "a restart keeps the delay and the age", func() bool {
			r := records(t, d.killed().open(t, Options{}), "a")["1"]
			return r.Delay > 50*time.Minute && r.Delay < time.Hour && r.Age > 0 && r.Age < 10*time.Minute
		})

		session := q.Connect(func() {})
		for _, ttr := range []uint32{3600, 1} {
			_, err := session.Put([]byte("x"), 0, 0, ttr)
			queuetest.Must(t, err)
			queuetest.Must(t, session.Change(func(c *core.Queue, now core.Time) { c.Reserve(session.Client, now) }))
		}
		queuetest.Must(t, session.Commit())
		eventually(t, "the short TTR runs out, and the long one does not", func() (holds bool) {
			q.Look(func(c *core.Queue, now core.Time) {
				long, short := c.Job(2), c.Job(3)
				left := now.Until(long.At)
				holds = short.Timeouts == 1 && session.Holds(long) && left > 50*time.Minute && left < time.Hour
			})
			return holds
		})
	}
}

func TestConcurrentPutsShareSyncs(t *testing.T) {
	t.Parallel()
	d := newDisk()
	q := d.open(t, Options{SegmentSize: 1 << 18})
	queuetest.Put(t, q, "a", "first")
	eventually(t, "the next segment is ready", func() bool { return q.log.Usage().Spare })
	const producers = 64
	var running sync.WaitGroup
	var before int
	d.with(func() { // the disk stalls until all are waiting for it
		before = d.syncs
		for range producers {
			running.Go(func() { queuetest.Put(t, q, "a", "x") })
		}
		eventually(t, "each put is in", func() bool { return q.Facts().Ready == producers+1 })
	})
	running.Wait()
	d.with(func() {
		if syncs := d.syncs - before; syncs < 1 || syncs > 2 {
			t.Errorf("%d puts took %d syncs", producers, syncs)
		}
	})
}
