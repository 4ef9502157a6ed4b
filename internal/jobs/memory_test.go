package jobs

import (
	"testing"
	"time"

	"github.com/beanrow/beanrow/supervisor"
)

func TestAStormOfRetriesDoesNotPushOutABuriedJob(t *testing.T) {
	var f Failures
	f.Add(supervisor.Failure{At: time.Unix(0, 0), ID: "buried", Fate: supervisor.Buried})
	for i := 1; i <= 3*keptFailures; i++ {
		f.Add(supervisor.Failure{At: time.Unix(int64(i), 0), Attempt: i, Fate: supervisor.Retried})
	}
	all := f.List(FailureFilter{})
	if len(all) != keptFailures+1 || all[0].Attempt != 3*keptFailures || all[keptFailures].ID != "buried" {
		t.Errorf("%d are kept, from %+v to %+v", len(all), all[0], all[len(all)-1])
	}
	if final := f.List(FailureFilter{Final: true, Limit: 5}); len(final) != 1 || final[0].ID != "buried" {
		t.Errorf("the final ones are %+v", final)
	}
}

func TestThroughputCoversTheLastMinuteAndSurvivesAReset(t *testing.T) {
	var m meter
	for _, step := range []struct {
		second, deleted int64
		want            float64 // -1 for unknown
	}{{0, 1000, -1}, {10, 1100, 10}, {60, 1600, 10}, {110, 1600, 0}, {115, 3, -1}, {125, 23, 2}} {
		got := -1.0
		if rate := m.rate(tubeKey{}, reading{time.Unix(step.second, 0), step.deleted}); rate != nil {
			got = *rate
		}
		if got != step.want {
			t.Errorf("at second %d the rate is %v, want %v", step.second, got, step.want)
		}
	}
}
