package supervisor

import "time"

// Bounds are the upper ends of a Histogram's buckets.
var Bounds = [...]time.Duration{
	time.Millisecond, 5 * time.Millisecond, 25 * time.Millisecond, 100 * time.Millisecond, 250 * time.Millisecond,
	500 * time.Millisecond, time.Second, 2500 * time.Millisecond, 5 * time.Second, 10 * time.Second, 30 * time.Second,
	time.Minute, 5 * time.Minute, 15 * time.Minute, time.Hour,
}

// Histogram counts durations. It is a plain value under the lock that a pool takes anyway to count a run, so it costs
// a job a few comparisons.
type Histogram struct {
	Buckets [len(Bounds) + 1]uint64 // each duration is in one; the last is for those beyond all Bounds
	Seconds float64                 // their sum
}

func (h *Histogram) add(d time.Duration) {
	i := 0
	for i < len(Bounds) && d > Bounds[i] {
		i++
	}
	h.Buckets[i]++
	h.Seconds += d.Seconds()
}
