package beanstalkd

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/beanrow/beanrow/internal/testenv"
	"github.com/beanrow/beanrow/queue"
)

func TestLedgerIsBoundedAndKeepsTheLatest(t *testing.T) {
	l := newLedger()
	l.counts.limit = 10
	job := func(id uint64) sighting { return sighting{instance: "one", jobStats: jobStats{id: id, reserves: 5}} }
	for id := range uint64(95) {
		l.setAttempts(job(id), 1)
	}
	if n := len(l.counts.young) + len(l.counts.old); n > 20 {
		t.Errorf("the ledger has %d entries", n)
	}
	if latest, oldest := l.attempts(job(85)), l.attempts(job(0)); latest != 1 || oldest != 5 {
		t.Errorf("got %d attempts for a recent job and %d for a forgotten one, want 1 and 5", latest, oldest)
	}
}

func TestEachCorrectionIsSavedWithoutAClose(t *testing.T) {
	dir := t.TempDir()
	q := reasonsIn(dir)
	defer q.Close()
	leftover := q.ledger.path + ".123"
	if err := os.WriteFile(leftover, []byte("["), 0o600); err != nil {
		t.Fatal(err)
	}
	for id := range uint64(3) {
		q.ledger.setAttempts(buriedJob(id), 0)
		testenv.Eventually(t, "the file has the correction", func() bool {
			data, _ := os.ReadFile(q.ledger.path)
			return strings.Contains(string(data), fmt.Sprintf(`"id":%d,`, id))
		})
	}
	if attempts := reasonsIn(dir).ledger.attempts(buriedJob(2)); attempts != 0 {
		t.Errorf("the next process counts %d attempts, want 0", attempts)
	}
	if _, err := os.Stat(leftover); err == nil {
		t.Error("a save that was cut short is still there")
	}
}

func TestDormantTubeIsLetGoUntilItGetsAJob(t *testing.T) {
	var p pattern
	now := time.Now()
	expectActive := func(after time.Duration, puts int64, want ...string) {
		t.Helper()
		now = now.Add(after)
		p.record([]tubeStats{
			{Stats: queue.Stats{Tube: "delayed", Delayed: 1}}, {Stats: queue.Stats{Tube: "empty"}, puts: puts},
		}, now)
		if !slices.Equal(p.active, want) {
			t.Fatalf("watching %q, want %q", p.active, want)
		}
	}
	expectActive(0, 1, "delayed", "empty")
	expectActive(dormancy/2, 1, "delayed", "empty")
	expectActive(dormancy, 1, "delayed")
	expectActive(time.Second, 2, "delayed", "empty")
}

func TestStatsOfNewerServersAreUnquoted(t *testing.T) {
	var got []string
	for key, value := range fields([]byte("---\ntube: \"007\"\ntime-left: -1\n")) {
		got = append(got, key, value)
	}
	if !slices.Equal(got, []string{"tube", "007", "time-left", "-1"}) || seconds(got[3]) != 0 {
		t.Fatalf("got %q", got)
	}
}
