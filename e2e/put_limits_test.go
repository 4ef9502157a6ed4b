package e2e

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/beanrow/beanrow/internal/control"
	"github.com/beanrow/beanrow/internal/jobs"
	"github.com/beanrow/beanrow/queue"
)

func TestPutRefusesWhatIsOverALimitOrAmbiguous(t *testing.T) {
	s := newSite(t).on("beanstalkd")
	s.write("workers.yaml", "queue: {listen: off, max_job_size: 1KB}\ndefaults: {command: cat, autostart: false}\n"+
		"pools: {near: {}, far: {queue: 'beanstalkd://"+s.addr+"'}}")
	i := s.run()

	// Its input never ends, so the refusal cannot wait for that.
	endless, feed, err := os.Pipe()
	s.check(err)
	defer endless.Close()
	defer feed.Close()
	_, err = feed.Write(make([]byte, 1025))
	s.check(err)
	cmd := s.command(binary, "put", "near")
	cmd.Stdin = endless
	s.wantCode(finish(cmd), 1, "max_job_size allows 1KB")

	s.wantCode(s.feed("a\rb\r", "put", "near", "--lines"), 1, "line 1", "carriage return")
	batch := slices.Repeat([]queue.NewJob{{Tube: "near"}}, control.MaxBatchJobs+1)
	if _, err := i.client.Put(t.Context(), jobs.Place{}, batch); err == nil || !strings.Contains(err.Error(), "limit") {
		t.Errorf("too many jobs gave %v", err)
	}
	s.wantCode(s.try("export", "near"), 0, "exported 0 jobs")

	for tube, size := range map[string]int{"near": 1024, "far": 5000} {
		id := strings.TrimSpace(s.wantCode(s.feed(strings.Repeat("x", size), "put", tube), 0).stdout)
		if got := len(s.must("show", id, "--tube", tube, "--body")); got != size {
			t.Errorf("%s has %d bytes of %d", tube, got, size)
		}
	}
}
