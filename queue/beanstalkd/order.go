package beanstalkd

import (
	"context"
	"slices"

	"github.com/beanrow/beanrow/internal/wait"
	"github.com/beanrow/beanrow/queue"
)

// order serves a list of tubes and patterns strictly from first to last.
type order struct {
	entries  []string
	patterns []*pattern // beside each entry; nil for a tube
	last     int        // the entry that the latest job came from; len(entries) if that is not known
}

func (q *Queue) newOrder(entries []string) order {
	o := order{entries: entries, patterns: make([]*pattern, len(entries))}
	for i, entry := range entries {
		if queue.IsPattern(entry) {
			shared, _ := q.patterns.LoadOrStore(entry, &pattern{text: entry})
			o.patterns[i] = shared.(*pattern)
		}
	}
	return o
}

func (o *order) single() bool {
	return len(o.entries) == 1 && o.patterns[0] == nil
}

// next reserves the first job in order that is ready now. It expects one where the last came from, and only looks at
// the entries before that, which takes one round trip for all of them and leaves the watch list alone.
func (o *order) next(c *conn) (reply, error) {
	first, err := o.firstReady(c, o.last)
	if err != nil {
		return reply{}, err
	}
	for entry := first; entry < len(o.entries); entry++ {
		if job, err := o.take(c, entry); err != nil || job.id != 0 {
			return job, err
		}
	}
	return reply{}, nil
}

// firstReady returns the first entry before limit that has a job ready, or else limit.
func (o *order) firstReady(c *conn, limit int) (int, error) {
	if limit == 0 {
		return 0, nil
	}
	stats, err := c.tubeStats(slices.DeleteFunc(slices.Clone(o.entries[:limit]), queue.IsPattern)...)
	if err != nil {
		return 0, err
	}
	for entry, p := range o.patterns[:limit] {
		var ready bool
		if p == nil {
			ready, stats = stats[0].servable(), stats[1:]
		} else if ready, err = p.hasReady(c); err != nil {
			return 0, err
		}
		if ready {
			return entry, nil
		}
	}
	return limit, nil
}

func (o *order) take(c *conn, entry int) (job reply, err error) {
	if p := o.patterns[entry]; p != nil {
		job, err = p.take(c)
	} else {
		job, err = c.reserve(o.entries[entry:entry+1], 0)
	}
	if job.id != 0 {
		o.last = entry
	}
	return job, err
}

// wait watches all the tubes at once. They were empty a moment ago, so the first job to come is the first in order.
func (o *order) wait(ctx context.Context, c *conn) (reply, error) {
	if o.single() {
		return c.reserve(o.entries, reserveWait)
	}
	tubes, err := o.watchList(c)
	if err != nil {
		return reply{}, err
	}
	o.last = len(o.entries)
	if len(tubes) == 0 {
		wait.For(ctx, idleSurvey)
		return reply{}, nil
	}
	// Jobs may have piled up during an outage, or in a tube that has just appeared.
	if !slices.Equal(tubes, c.watched) {
		if job, err := o.next(c); err != nil || job.id != 0 {
			return job, err
		}
	}
	return c.reserve(tubes, reserveWait)
}

func (o *order) watchList(c *conn) ([]string, error) {
	var tubes []string
	for entry, p := range o.patterns {
		if p == nil {
			tubes = append(tubes, o.entries[entry])
			continue
		}
		active, err := p.activeTubes(c)
		if err != nil {
			return nil, err
		}
		tubes = append(tubes, active...)
	}
	slices.Sort(tubes)
	return slices.Compact(tubes), nil
}
