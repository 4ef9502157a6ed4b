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

func startClock(skew time.Duration) clock {
	now := time.Now()
	return clock{started: now, origin: core.Time(now.UnixNano()).Add(-skew)}
}

func (c clock) now() core.Time {
	return c.origin.Add(time.Since(c.started))
}

func (c clock) skew() time.Duration {
	now := time.Now()
	return time.Duration(core.Time(now.UnixNano()) - c.origin.Add(now.Sub(c.started)))
}
