package beanstalkd

import (
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/beanrow/beanrow/queue"
)

func reasonsIn(dir string) *Queue {
	q, _ := New("beanstalkd://127.0.0.1", slog.New(slog.DiscardHandler))
	q.KeepReasonsIn(dir)
	return q
}

func buriedJob(id uint64) sighting {
	return sighting{"one", jobStats{id: id, tube: "a", state: queue.Buried, reserves: 1, age: time.Hour}, []byte("x")}
}

func TestReasonsAreBoundedAndReachOtherProcesses(t *testing.T) {
	dir := t.TempDir()
	writer, reader := reasonsIn(dir), reasonsIn(dir)
	failure := queue.Failure{Reason: "why", Stderr: strings.Repeat("x", queue.MaxStderr)}
	const last = 2.5 * reasonFileSize / queue.MaxStderr
	for id := range uint64(last + 1) {
		if writer.noteBurial(buriedJob(id), failure); id == 0 || id == last {
			if reader.reasons.refresh(); reader.failureOf(buriedJob(id)) != failure {
				t.Fatalf("job %d has no reason", id)
			}
		}
	}
	if reader.failureOf(buriedJob(0)) == failure || reader.failureOf(buriedJob(last-1800)) != failure {
		t.Error("the oldest reason must be gone, and those of a whole file kept")
	}
	files, _ := filepath.Glob(filepath.Join(dir, "*"))
	for _, file := range files {
		if info, _ := os.Stat(file); len(files) != 2 || info.Size() > reasonFileSize+2*queue.MaxStderr {
			t.Errorf("%s, one of %d files, has %d bytes", file, len(files), info.Size())
		}
	}
}

func TestReasonFitsOnlyItsOwnBurial(t *testing.T) {
	q := reasonsIn(t.TempDir())
	if err := os.WriteFile(q.reasons.path, []byte(`{"id":7,"tu`), 0o600); err != nil {
		t.Fatal(err)
	}
	q.noteBurial(buriedJob(1), queue.Failure{Reason: "why"})
	q.reasons.refresh()
	for name, change := range map[string]func(*sighting){
		"":             func(*sighting) {},
		"younger":      func(j *sighting) { j.age = time.Minute },
		"another body": func(j *sighting) { j.body = []byte("y") },
		"another tube": func(j *sighting) { j.tube = "b" },
		"buried again": func(j *sighting) { j.reserves++ },
	} {
		job := buriedJob(1)
		job.instance = "restarted"
		if change(&job); (q.failureOf(job).Reason == "why") != (name == "") {
			t.Errorf("%q: the reason is %+v", name, q.failureOf(job))
		}
	}
}
