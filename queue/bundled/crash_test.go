package bundled

import (
	"bytes"
	"fmt"
	"maps"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/beanrow/beanrow/queue"
	"github.com/beanrow/beanrow/queue/queuetest"
)

// records returns the jobs of a tube by id.
func records(t testing.TB, q *Queue, tube string) map[string]queue.Record {
	t.Helper()
	all := map[string]queue.Record{}
	queuetest.Must(t, q.Scan(t.Context(), tube, queue.States, func(r queue.Record) bool {
		all[r.ID] = r
		return true
	}))
	return all
}

func number(id string) int {
	n, _ := strconv.Atoi(id)
	return n
}

// told is what the queue has acknowledged.
type told struct {
	jobs   map[string]queue.Record
	busy   bool // a change is under way, which may alter one job
	doomed string
	lastID int
}

// crash is a disk at one moment, and what must be on it.
type crash struct {
	disk  *disk
	told  told
	exact bool // only the process died, so each acknowledged change counts and not just the puts
}

func (c crash) check(t *testing.T, o Options) {
	q := c.disk.open(t, o)
	defer q.Close()
	got, changed := records(t, q, "a"), 0
	for id, want := range c.told.jobs {
		r, found := got[id]
		if id != c.told.doomed && (!found || string(r.Body) != string(want.Body)) {
			t.Fatalf("job %s is lost or has the wrong body: %+v", id, r)
		}
		if r.State != want.State || r.Attempts != want.Attempts || r.Failure != want.Failure {
			changed++
		}
		delete(got, id)
	}
	if changed += len(got); c.exact && (changed > 1 || changed > 0 && !c.told.busy) {
		t.Fatalf("%d jobs are not as the queue had acknowledged", changed)
	}
	if id := queuetest.Put(t, q, "a", "new")[0]; number(id) <= c.told.lastID {
		t.Fatalf("id %s came after %d", id, c.told.lastID)
	}
}

// dropping reports that the mark names an oldest segment which a power cut could take back.
func (d *disk) dropping() bool {
	const header = 20
	mark := d.names["mark"]
	return mark != nil && len(mark.durable) >= header && !bytes.HasPrefix(mark.data, mark.durable[:header])
}

// work does random things to a queue, and keeps now up to date under the disk's lock.
func work(t *testing.T, q *Queue, d *disk, now *told, random *rand.Rand, steps int) {
	c := queuetest.Consume(t, q, "a")
	change := func(doomed string, do func() (id string)) {
		d.with(func() { now.busy, now.doomed = true, doomed })
		id := do()
		r, err := q.Peek(t.Context(), id)
		if r.State == queue.Reserved {
			r.State = queue.Ready
		}
		d.with(func() {
			now.jobs = maps.Clone(now.jobs)
			if now.jobs[id] = r; err != nil {
				delete(now.jobs, id)
			}
			now.busy, now.doomed, now.lastID = false, "", max(now.lastID, number(id))
		})
	}
	for step := range steps {
		stats, err := q.Stats(t.Context(), []string{"a"})
		queuetest.Must(t, err)
		if stats[0].Ready == 0 || random.IntN(5) < 2 {
			body := strings.Repeat(fmt.Sprint(step, " "), []int{0, 5, 40, 40, 100, 900}[random.IntN(6)])
			change("", func() string { return queuetest.Put(t, q, "a", body)[0] })
			continue
		}
		var held string
		change("", func() string { held = queuetest.Reserve(t, c).ID; return held })
		outcome, doomed := queue.Outcome{Action: queue.Delete}, held
		if n := random.IntN(12); n < 3 {
			outcome = queue.Outcome{Action: queue.Retry, Failure: queue.Failure{Reason: fmt.Sprint("step ", step)}}
			doomed = ""
			if n == 0 {
				outcome.Action = queue.Bury
			}
		}
		change(doomed, func() string { queuetest.Must(t, c.Settle(outcome)); return held })
	}
}

func TestCrashAtEachPointLosesNoAcknowledgedJob(t *testing.T) {
	t.Parallel()
	o := Options{SegmentSize: 2 << 10}
	for seed := range uint64(2) {
		var crashes []crash
		now, d, cuts := told{jobs: map[string]queue.Record{}}, newDisk(), rand.New(rand.NewPCG(seed, 1))
		d.observe = func() {
			crashes = append(crashes, crash{d.afterKill(), now, true}, crash{d.afterPowerCut(cuts), now, false})
		}
		q := d.open(t, o)
		work(t, q, d, &now, rand.New(rand.NewPCG(seed, 2)), 120)
		for q.Facts().Moved == 0 {
			work(t, q, d, &now, rand.New(rand.NewPCG(seed, uint64(now.lastID))), 10)
		}
		queuetest.Must(t, q.Close())
		t.Logf("%d crashes, %+v", len(crashes), q.Facts())

		for i, c := range crashes {
			// The power may also fail while the queue recovers, which matters most if it was dropping a segment.
			var again []crash
			if i%25 == 0 || c.disk.dropping() {
				c.disk.observe = func() { again = append(again, crash{c.disk.afterPowerCut(cuts), c.told, false}) }
			}
			c.check(t, o)
			for _, c := range again {
				c.check(t, o)
			}
		}
	}
}

func TestPowerCutBringsNoIDBackEvenWithoutSyncs(t *testing.T) {
	t.Parallel()
	d := newDisk()
	q := d.open(t, Options{Fsync: -1})
	last := queuetest.Put(t, q, "a", "x", "y")[1]
	for seed := range uint64(10) {
		var image *disk
		d.with(func() { image = d.afterPowerCut(rand.New(rand.NewPCG(seed, 0))) })
		if id := queuetest.Put(t, image.open(t, Options{}), "a", "z")[0]; number(id) <= number(last) {
			t.Fatalf("id %s came after %s", id, last)
		}
	}
}

func TestQuietQueueSyncsItsLastChanges(t *testing.T) {
	t.Parallel()
	for _, fsync := range []time.Duration{0, 20 * time.Millisecond} {
		d := newDisk()
		q := d.open(t, Options{Fsync: fsync})
		ids := queuetest.Put(t, q, "a", "x", "y")
		_, err := q.Remove(t.Context(), ids[:1])
		queuetest.Must(t, err)
		eventually(t, "the segment is synced", func() (synced bool) {
			d.with(func() { synced = len(d.names["0000000001.wal"].unsynced) == 0 })
			return synced
		})
	}
}
