package policy

import (
	"time"

	"github.com/beanrow/beanrow/config"
)

// Gate decides when a pool may start its next job, under its rate limit and its breaker. The zero value is open.
type Gate struct {
	next     time.Time // the rate limit's earliest start
	failures int       // in a row
	probeAt  time.Time // zero unless the breaker has tripped
}

// Tripped reports whether the breaker has stopped the pool, which then runs only probes, one at a time.
func (g *Gate) Tripped() bool { return !g.probeAt.IsZero() }

// Narrow reports whether slots must take turns at reserving. Otherwise each idle slot would be let through ahead of
// time, and a burst would start a job on all of them at once.
func (g *Gate) Narrow(pool *config.Pool) bool { return pool.RateLimit.Jobs > 0 || g.Tripped() }

// OpensAt is the earliest time for the next reserve.
func (g *Gate) OpensAt() time.Time {
	if g.probeAt.After(g.next) {
		return g.probeAt
	}
	return g.next
}

// Started records that a job was reserved. Starts are spread evenly, and idle time earns no burst.
func (g *Gate) Started(now time.Time, limit config.RateLimit) {
	const oversleep = 2 * time.Millisecond // forgiven, or high rates would fall short
	if limit.Jobs == 0 {
		return
	}
	if now.Sub(g.next) > oversleep {
		g.next = now
	}
	g.next = g.next.Add(limit.Per / time.Duration(limit.Jobs))
}

// Finished records the result of a run. While the breaker is tripped only a probe counts, not a job from before.
func (g *Gate) Finished(now time.Time, failed, probe bool, breaker config.Breaker) {
	switch {
	case g.Tripped() && !probe:
	case !failed:
		g.Reset()
	default:
		g.failures++
		if breaker.Failures > 0 && g.failures >= breaker.Failures {
			g.probeAt = now.Add(breaker.Cooldown)
		}
	}
}

// Reset clears the breaker.
func (g *Gate) Reset() { g.failures, g.probeAt = 0, time.Time{} }
