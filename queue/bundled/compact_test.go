package bundled

import (
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/beanrow/beanrow/internal/testenv"
	"github.com/beanrow/beanrow/queue"
	"github.com/beanrow/beanrow/queue/queuetest"
)

// withoutKeeper opens a queue that compacts only when the test says so.
func withoutKeeper(t *testing.T, d *disk) *Queue {
	q := d.open(t, Options{Fsync: -1})
	q.stop()
	q.routines.Wait()
	return q
}

func TestChurnBesideAnOldJobKeepsTheLogSmall(t *testing.T) {
	t.Parallel()
	d := newDisk()
	q := d.open(t, Options{Fsync: -1})
	old := queuetest.Job("old", "buried long ago")
	old.Buried = &queue.Failure{Reason: "exit code 65"}
	queuetest.Must(t, tryPut(t, q, old))
	const jobs, size = 100, 500
	queuetest.Put(t, q, "a", slices.Repeat([]string{strings.Repeat("x", size)}, jobs)...)
	c := queuetest.Consume(t, q, "a")
	for range 20 {
		for range 500 {
			queuetest.Reserve(t, c)
			queuetest.Settle(t, c, queue.Defer)
		}
		eventually(t, "the log is within its bound", func() (small bool) {
			d.with(func() { small = d.used() <= 3*jobs*size+2*smallSegment })
			return small
		})
	}
	if q.Facts().OldestSegment < 10 {
		t.Fatalf("the churn was too small to show anything: %+v", q.Facts())
	}
	q = d.killed().open(t, Options{})
	queuetest.ExpectStats(t, q, queue.Stats{Tube: "old", Buried: 1})
	queuetest.ExpectStats(t, q, queue.Stats{Tube: "a", Ready: jobs})
}

func TestPausesThatHaveRunOutFreeTheLog(t *testing.T) {
	t.Parallel()
	q := newDisk().open(t, Options{Fsync: -1})
	queuetest.Put(t, q, "old", "holds the first segment")
	for n := 0; q.Facts().ActiveSegment < 4; n++ {
		tube := "user-" + strconv.Itoa(n)
		c := queuetest.Consume(t, q, tube)
		pause(t, q, tube, time.Nanosecond)
		queuetest.Must(t, c.Close())
	}
	eventually(t, "the sealed segments are gone", func() bool { return q.log.Usage().Excess == 0 })
}

func TestSpaceOfALargeJobIsGivenBack(t *testing.T) {
	t.Parallel()
	d := newDisk()
	q := d.open(t, Options{})
	queuetest.Put(t, q, "a", strings.Repeat("x", 20*smallSegment))
	workOff(t, q, "a", 1)
	eventually(t, "two segments are left", func() (small bool) {
		d.with(func() { small = d.used() < 3*smallSegment })
		return small
	})
}

func TestLargeOldJobIsMovedOnADiskThatHasNoRoomForItsCopy(t *testing.T) {
	t.Parallel()
	const segments = 6
	d := newDisk()
	d.capacity = 4 * segments * smallSegment
	q := d.open(t, Options{})
	queuetest.Put(t, q, "old", strings.Repeat("x", segments*smallSegment))
	// A backlog takes the disk up to where the log can still grow, but not by the size of the old job.
	jobs := 0
	for used := 0; used < d.capacity-segments/2*smallSegment; jobs++ {
		queuetest.Put(t, q, "a", strings.Repeat("x", 4000))
		d.with(func() { used = d.used() })
	}
	home := q.Facts().ActiveSegment
	workOff(t, q, "a", jobs)
	eventually(t, "the backlog's segments are gone", func() bool { return q.Facts().OldestSegment >= home })
	q = d.killed().open(t, Options{})
	queuetest.ExpectStats(t, q, queue.Stats{Tube: "old", Ready: 1})
	queuetest.ExpectStats(t, q, queue.Stats{Tube: "a"})
}

func TestLogKeepsUpWithProducersOfLargeJobs(t *testing.T) {
	t.Parallel()
	q := withoutKeeper(t, newDisk())
	for range 20 {
		queuetest.Put(t, q, "small", "keeps its segment")
		queuetest.Put(t, q, "a", strings.Repeat("x", smallSegment))
		workOff(t, q, "a", 1)
	}
	queuetest.Must(t, q.saveBase())
	before := q.Facts()
	_, err := (&compactor{q: q}).compact()
	if oldest := q.Facts().OldestSegment; err != nil || oldest != before.ActiveSegment || oldest < 10 {
		t.Fatalf("one round got to segment %d of %d: %v", oldest, before.ActiveSegment, err)
	}
}

func TestMoveGoesOnAfterAnotherWriteFoundTheDiskFull(t *testing.T) {
	t.Parallel()
	d := newDisk()
	q := withoutKeeper(t, d)
	body := strings.Repeat("x", smallSegment*2/3)
	ids := queuetest.Put(t, q, "a", body, body)
	queuetest.Must(t, q.log.Prepare(0))
	d.with(func() { d.noWrites = true })
	_, err := q.Remove(t.Context(), ids[1:])
	queuetest.Must(t, err)
	d.with(func() { d.noWrites = false })

	defer time.AfterFunc(testenv.Patience, func() { _ = q.Close() }).Stop() // which ends an endless try
	queuetest.Must(t, (&compactor{q: q}).vacate(1, []uint64{1}))
	if facts := q.Facts(); facts.Moved != 1 || q.Err() != nil {
		t.Fatalf("got %+v, %v", facts, q.Err())
	}
}

func TestKeeperThatWasOutrunGetsOutOfAFullDisk(t *testing.T) {
	t.Parallel()
	d := newDisk()
	d.capacity = 30 * smallSegment
	q := withoutKeeper(t, d)
	last := queuetest.Put(t, q, "old", "holds the first segment")[0]
	jobs := fill(t, q, func() queue.NewJob { return queuetest.Job("a", strings.Repeat("x", 100)) })
	workOff(t, q, "a", jobs)
	(&keeper{Queue: q, compactor: compactor{q: q}}).round(true)
	queuetest.Must(t, q.Err())

	q = d.killed().open(t, Options{})
	queuetest.ExpectStats(t, q, queue.Stats{Tube: "old", Ready: 1})
	queuetest.ExpectStats(t, q, queue.Stats{Tube: "a"})
	if id := queuetest.Put(t, q, "a", "new")[0]; number(id) <= number(last)+jobs {
		t.Fatalf("id %s was used before", id)
	}
}

func TestSegmentThatOverflowedIsCompactedOnAQuietQueue(t *testing.T) {
	t.Parallel()
	d := newDisk()
	q := withoutKeeper(t, d)
	queuetest.Put(t, q, "a", "x")
	c := queuetest.Consume(t, q, "a")
	for range 3000 {
		queuetest.Reserve(t, c)
		queuetest.Settle(t, c, queue.Defer)
	}
	(&keeper{Queue: q, compactor: compactor{q: q}}).round(true)
	if d.used() >= 3*smallSegment {
		t.Fatalf("one job takes %d bytes", d.used())
	}
}
