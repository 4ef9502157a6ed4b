package bundled

import (
	"time"

	"github.com/beanrow/beanrow/queue/core"
)

// clock is the queue's own time, which never jumps. The wall clock only tells how long the queue was down, so the log
// keeps the skew between the two.
type clock struct {
	started time.Time
	origin  core.Time
}

// startClock starts no earlier than the latest instant in the log, even if the wall clock was set back meanwhile.
func startClock(skew time.Duration, latest core.Time) clock {
	now := time.Now()
	return clock{started: now, origin: max(latest, core.Time(now.UnixNano()).Add(-skew))}
}

func (c clock) now() core.Time {
	return c.origin.Add(time.Since(c.started))
}

func (c clock) skew() time.Duration {
	now := time.Now()
	return time.Duration(core.Time(now.UnixNano()) - c.origin.Add(now.Sub(c.started)))
}
