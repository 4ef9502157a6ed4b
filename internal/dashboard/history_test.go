package dashboard

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/beanrow/beanrow/internal/control"
)

// counting returns a history whose samples each take a while, and how many it has taken.
func counting(t *testing.T, each time.Duration) (*History, *atomic.Int64) {
	taken := new(atomic.Int64)
	return NewHistory(t.Context(), func(ctx context.Context) control.Sample {
		select {
		case <-time.After(each):
		case <-ctx.Done():
		}
		return control.Sample{Done: taken.Add(1)}
	}), taken
}

func TestHistorySamplesOnlyWhileSomeoneLooks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h, taken := counting(t, 0)
		for range 2 {
			before := taken.Load()
			if time.Sleep(time.Hour); taken.Load() != before || len(h.Since(0)) != 0 {
				t.Fatalf("it took %d samples for nobody, or kept stale ones", taken.Load()-before)
			}
			time.Sleep(time.Minute + time.Second)
			all := h.Since(0)
			if len(all) != 13 || len(h.Since(all[10].At)) != 2 {
				t.Fatalf("after a minute it has %v", all)
			}
			time.Sleep(linger + sampleEvery)
		}
	})
}

func TestKeptHistoryHoldsTheLastHour(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h, taken := counting(t, 0)
		h.Keep()
		time.Sleep(3*time.Hour + time.Second)
		all := h.Since(0)
		first, last := all[0], all[len(all)-1]
		if last.Done != taken.Load() || last.At-first.At != time.Hour.Milliseconds() {
			t.Errorf("it runs from %+v to %+v", first, last)
		}
	})
}

func TestSlowSamplesAreTakenLessOften(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h, taken := counting(t, time.Second)
		h.Keep()
		if time.Sleep(1000 * time.Second); taken.Load() > 50 {
			t.Errorf("it spent %d of 1000 seconds on samples", taken.Load())
		}
	})
}
