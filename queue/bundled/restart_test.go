package bundled

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/beanrow/beanrow/queue"
	"github.com/beanrow/beanrow/queue/core"
	"github.com/beanrow/beanrow/queue/queuetest"
	"github.com/beanrow/beanrow/queue/wal"
)

func pause(t *testing.T, q *Queue, tube string, length time.Duration) {
	s := q.Connect(nil)
	defer s.Close()
	queuetest.Must(t, s.Change(func(c *core.Queue, now core.Time) { c.Pause(c.Tube(tube), length, now) }))
	queuetest.Must(t, s.Commit())
}

func pauseOf(q *Queue, tube string) (length time.Duration) {
	q.Look(func(c *core.Queue, _ core.Time) { length = c.Tube(tube).Stats().Pause.Length })
	return length
}

// churn writes to the log until each segment that it had is dropped.
func churn(t *testing.T, q *Queue) {
	for active := q.Facts().ActiveSegment; q.Facts().OldestSegment <= active; {
		queuetest.Put(t, q, "churn", strings.Repeat("x", 4000))
		workOff(t, q, "churn", 1)
	}
}

func TestStateSurvivesAKillAndCompaction(t *testing.T) {
	t.Parallel()
	for _, compacted := range []bool{false, true} {
		d := newDisk()
		q := d.open(t, Options{})
		ids := queuetest.Put(t, q, "a", "1", "2", "3", "delayed", "held")
		var consumers []queue.Consumer
		for range ids {
			consumers = append(consumers, queuetest.Consume(t, q, "a"))
			queuetest.Reserve(t, consumers[len(consumers)-1])
		}
		failure := queue.Failure{Reason: "exit code 65", Stderr: "boom\n"}
		for _, i := range []int{2, 0, 1} {
			queuetest.Must(t, consumers[i].Settle(queue.Outcome{Action: queue.Bury, Failure: failure}))
		}
		queuetest.Must(t, consumers[3].Settle(queue.Outcome{Action: queue.Retry, Delay: time.Hour, Failure: failure}))
		queuetest.Put(t, q, "paused", "x")
		queuetest.Put(t, q, "resumed", "x")
		pause(t, q, "paused", time.Hour)
		pause(t, q, "resumed", time.Hour)
		pause(t, q, "resumed", 0)
		if compacted {
			churn(t, q)
		}

		q = d.killed().open(t, Options{})
		var order []string
		queuetest.Must(t, q.Scan(t.Context(), "a", []queue.State{queue.Buried}, func(r queue.Record) bool {
			order = append(order, string(r.Body)+r.Failure.Stderr)
			return true
		}))
		if want := []string{"3boom\n", "1boom\n", "2boom\n"}; !slices.Equal(order, want) {
			t.Fatalf("got the buried jobs as %q, want %q", order, want)
		}
		if r := records(t, q, "a")[ids[3]]; r.Delay < 50*time.Minute || r.Attempts != 1 || r.Failure != failure {
			t.Fatalf("got %+v", r)
		}
		queuetest.Expect(t, queuetest.Consume(t, q, "a"), "held", 2)
		if pauseOf(q, "paused") != time.Hour || pauseOf(q, "resumed") != 0 {
			t.Fatal("the pauses changed")
		}
	}
}

func TestIDsGoOnAfterAnEmptyQueueIsRestarted(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	q := mustOpen(t, Options{Dir: dir})
	churn(t, q)
	last := queuetest.Put(t, q, "a", "x")[0]
	if !HoldsJobs(dir) {
		t.Fatal("HoldsJobs misses a job")
	}
	workOff(t, q, "a", 1)
	queuetest.Must(t, q.Close())
	if HoldsJobs(dir) || HoldsJobs(filepath.Join(dir, "missing")) {
		t.Fatal("HoldsJobs sees a job where there is none")
	}
	if id := queuetest.Put(t, mustOpen(t, Options{Dir: dir}), "a", "x")[0]; number(id) != number(last)+1 {
		t.Fatalf("id %s came after %s", id, last)
	}
}

func TestTornTailIsDroppedAndAnnounced(t *testing.T) {
	t.Parallel()
	d := newDisk()
	q := d.open(t, Options{Fsync: -1})
	queuetest.Put(t, q, "a", "whole", "this one is torn")
	d = d.killed()
	data := d.names["0000000001.wal"].data
	clear(data[strings.Index(string(data), "is torn"):])
	var log transcript
	queuetest.ExpectStats(t, d.open(t, Options{Logger: log.logger()}), queue.Stats{Tube: "a", Ready: 1})
	log.await(t, "torn end")
}

func TestSecondQueueOnADirectoryIsRefused(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	mustOpen(t, Options{Dir: dir})
	_, openErr := Open(Options{Dir: dir})
	_, repairErr := Repair(dir)
	for _, err := range []error{openErr, repairErr} {
		if err == nil || !strings.Contains(err.Error(), "another beanrow") {
			t.Fatalf("got %v", err)
		}
	}
}

func TestLogThatHasLostEachSegmentIsRefusedAndRepaired(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "queue")
	q := mustOpen(t, Options{Dir: dir})
	queuetest.Put(t, q, "a", "lost")
	queuetest.Must(t, q.Close())
	segments, _ := filepath.Glob(filepath.Join(dir, "*.wal"))
	for _, segment := range segments {
		queuetest.Must(t, os.Remove(segment))
	}
	if _, err := Open(Options{Dir: dir}); err == nil || !strings.Contains(err.Error(), "repair") {
		t.Fatalf("got %v", err)
	}
	if report, err := Repair(dir); err != nil || len(report.Lost) != 1 || report.Jobs != 0 {
		t.Fatalf("got %+v, %v", report, err)
	}
	if id := queuetest.Put(t, mustOpen(t, Options{Dir: dir}), "a", "new")[0]; number(id) <= 1 {
		t.Fatalf("id %s is used twice", id)
	}
}

func TestDamageIsRefusedAndRepaired(t *testing.T) {
	t.Parallel()
	const jobs = 100
	for name, c := range map[string]struct {
		harm     func(data []byte) []byte
		mostLost int
	}{
		"flipped byte": {func(data []byte) []byte { data[5000] ^= 1; return data }, 1},
		"zeroed page":  {func(data []byte) []byte { clear(data[4096:8192]); return data }, 9},
		"cut short":    {func(data []byte) []byte { return data[:8192] }, 16},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := filepath.Join(t.TempDir(), "queue")
			q := mustOpen(t, Options{Dir: dir})
			body := strings.Repeat("x", 500)
			queuetest.Put(t, q, "a", slices.Repeat([]string{body}, jobs)...)
			queuetest.Must(t, q.Close())
			if report, err := Repair(dir); err != nil || report.Jobs != jobs || report.Original != "" {
				t.Fatalf("a sound log gave %+v, %v", report, err)
			}
			const file = "0000000002.wal"
			data, err := os.ReadFile(filepath.Join(dir, file))
			queuetest.Must(t, err)
			data = c.harm(data)
			queuetest.Must(t, os.WriteFile(filepath.Join(dir, file), data, 0o600))

			_, err = Open(Options{Dir: dir})
			damage, ok := errors.AsType[*wal.Damage](err)
			if !ok || filepath.Base(damage.Path) != file || damage.Offset < 3500 || !strings.Contains(err.Error(), "repair") {
				t.Fatalf("got %v", err)
			}
			report, err := Repair(dir)
			queuetest.Must(t, err)
			if len(report.Lost) != 1 || report.Lost[0].Offset != damage.Offset || report.Jobs < jobs-c.mostLost {
				t.Fatalf("got %+v", report)
			}
			if kept, err := os.ReadFile(filepath.Join(report.Original, file)); err != nil || !slices.Equal(kept, data) {
				t.Fatalf("the original was not kept: %v", err)
			}

			queuetest.Must(t, os.Rename(dir, repairedPath(dir))) // as if the repair had been cut short
			q = mustOpen(t, Options{Dir: dir})
			all := records(t, q, "a")
			for _, r := range all {
				if string(r.Body) != body {
					t.Fatalf("job %s has a damaged body", r.ID)
				}
			}
			if id := queuetest.Put(t, q, "a", "x")[0]; len(all) != report.Jobs || len(all) == jobs || number(id) <= jobs {
				t.Fatalf("got %d jobs and then id %s, after %+v", len(all), id, report)
			}
		})
	}
}

// FuzzReplay feeds the queue records that pass their checksums and are nonsense.
func FuzzReplay(f *testing.F) {
	j := &core.Job{ID: 1, Tube: &core.Tube{Name: "a"}, Failure: &queue.Failure{Reason: "r"}}
	f.Add(appendJob(nil, j), appendStatus([]byte{kindStatus, 1}, j), []byte{kindDelete, 1})
	f.Add(appendBase(nil, base{1, 1}), appendPause(nil, "a", core.Pause{Until: core.Never - 1, Length: 1}), []byte{9})
	f.Fuzz(func(t *testing.T, a, b, c []byte) {
		r := newReplay()
		for _, record := range [][]byte{a, b, c} {
			if len(record) > 0 {
				_ = r.visit(1, record)
			}
		}
		jobs, _ := r.resume()
		if s := r.core.Stats(); s.Ready+s.Delayed+s.Buried != len(jobs) {
			t.Fatalf("%d jobs count as %+v", len(jobs), s)
		}
	})
}

func TestClockThatIsSetBackDuringARestartBringsNoPauseBack(t *testing.T) {
	t.Parallel()
	d := newDisk()
	q := d.open(t, Options{})
	queuetest.Put(t, q, "a", "x")
	pause(t, q, "a", time.Nanosecond)
	queuetest.Put(t, q, "a", "y")
	queuetest.Must(t, q.Close())

	// To the next start, more skew is the same as an earlier wall clock.
	log, _, err := wal.Open(d, smallSegment, func(uint32, []byte) error { return nil })
	queuetest.Must(t, err)
	log.Append(appendBase(nil, base{ceiling: 2, skew: 24 * time.Hour}), nil)
	queuetest.Must(t, log.Close())

	q = d.open(t, Options{})
	if all := records(t, q, "a"); pauseOf(q, "a") != 0 || all["1"].Age <= all["2"].Age {
		t.Fatalf("got a pause of %s, and %+v", pauseOf(q, "a"), all)
	}
}
