package redis

import (
	"context"
	"slices"
	"sync"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"github.com/beanrow/beanrow/queue"
)

// maxEarlier bounds the earlier tubes that a take checks by itself. For the rest it relies on the lookout, which hears
// of a new job a moment after its producer does.
const maxEarlier = 16

// lookout knows which of the consumers' tubes have work. This file has that knowledge, and patrol.go gathers it.
type lookout struct {
	q       *Queue
	blocker goredis.UniversalClient // for the blocking commands, which would starve the shared connections
	ctx     context.Context
	stop    context.CancelFunc
	running sync.WaitGroup
	alarm   *time.Timer // starts the next sweep

	mu       sync.Mutex
	tubes    map[string]*tube
	lanes    map[string]*lane
	sweepAt  time.Time
	sweeping bool
	blocked  int
}

// tube is a tube that consumers want.
type tube struct {
	name, base, tag, idPrefix string
	keys                      []string

	lanes   []*lane
	stocked bool   // it may have a ready job
	news    uint64 // counts the reports that it has one
	blocked bool   // a goroutine waits on its list
	err     error  // of the last request, until a sweep succeeds
	sweeps  int    // asked for since the one under way began, which counts too
	healed  time.Time
	seen    time.Time // when it was last known to hold jobs
}

// choice is the tube to take from next.
type choice struct {
	tube    *tube
	news    uint64
	group   *group
	earlier []*tube // must be empty
}

func newLookout(q *Queue) *lookout {
	l := &lookout{
		q: q, blocker: newClient(q.url, maxBlocked, 4096), alarm: time.NewTimer(time.Hour),
		tubes: map[string]*tube{}, lanes: map[string]*lane{},
	}
	l.ctx, l.stop = context.WithCancel(context.Background())
	return l
}

func (l *lookout) close() error {
	l.mu.Lock()
	l.stop()
	l.mu.Unlock()
	err := l.blocker.Close()
	l.running.Wait()
	return err
}

// spawn needs the lock, which orders it with close.
func (l *lookout) spawn(run func()) {
	if l.ctx.Err() == nil {
		l.running.Go(run)
	}
}

// await waits until one of a lane's tubes may have work.
func (l *lookout) await(ctx context.Context, ln *lane) (choice, error) {
	for {
		l.mu.Lock()
		g, index, err := ln.next()
		next, upset := l.choice(ln, g, index), ln.upset
		l.mu.Unlock()
		if g != nil || err != nil {
			return next, err
		}
		select {
		case <-ln.wake:
		case <-upset:
		case <-ctx.Done():
			return choice{}, ctx.Err()
		case <-l.ctx.Done():
			return choice{}, l.q.explain(goredis.ErrClosed)
		}
	}
}

// choose is await without the waiting. Where no tube is known to have work it picks the fallback, if there is one.
func (l *lookout) choose(ln *lane, fallback *tube) choice {
	l.mu.Lock()
	defer l.mu.Unlock()
	g, index, _ := ln.next()
	for i := 0; g == nil && fallback != nil && i < len(ln.groups); i++ {
		if index = slices.Index(ln.groups[i].tubes, fallback); index >= 0 {
			g = ln.groups[i]
		}
	}
	return l.choice(ln, g, index)
}

func (l *lookout) choice(ln *lane, g *group, index int) choice {
	if g == nil {
		return choice{}
	}
	next := choice{tube: g.tubes[index], news: g.tubes[index].news, group: g}
	g.turn = index + 1
	checked := 0
	for _, earlier := range ln.groups[:slices.Index(ln.groups, g)] {
		for _, t := range earlier.tubes {
			if checked++; checked > maxEarlier {
				return next
			}
			if t.err == nil && l.q.together(t, next.tube) {
				next.earlier = append(next.earlier, t)
			}
		}
	}
	return next
}

// unchoose gives a tube back the turn that it did not get.
func (l *lookout) unchoose(c choice) {
	l.mu.Lock()
	defer l.mu.Unlock()
	c.group.turn = max(slices.Index(c.group.tubes, c.tube), 0)
}

// relay passes the word on when a consumer stops waiting and work is left. Each one wakes two more, so a burst reaches
// a thousand consumers in ten round trips, while a single job wakes a single consumer.
func (l *lookout) relay(ln *lane) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if g, _, _ := ln.next(); g != nil {
		ln.wakeOne()
		ln.wakeOne()
	}
}

// expect notes that this process has made a job ready after a delay.
func (l *lookout) expect(name string, delay time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, ln := range l.lanes {
		for _, g := range ln.groups {
			if queue.IsPattern(g.entry) && queue.Match(g.entry, name) {
				l.admit(ln, g, name)
			}
		}
	}
	if t := l.tubes[name]; t != nil && delay > 0 {
		l.sweepIn(delay)
	} else if t != nil {
		t.stock()
	}
}

func (t *tube) stock() {
	t.stocked = true
	t.news++
	for _, ln := range t.lanes {
		ln.wakeOne()
	}
}

// emptied notes that a take left nothing in a tube, unless a job has been reported since the tube was chosen.
func (l *lookout) emptied(c choice) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if t := c.tube; t.news == c.news {
		t.stocked, t.seen = false, time.Now()
		l.block(t)
	}
}

func (l *lookout) healthy(t *tube) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return t.err == nil
}

// doubt notes that a request may have taken a job without its consumer's knowing. Sweeps spare such a lease.
func (l *lookout) doubt(c *consumer, r *request) {
	l.mu.Lock()
	defer l.mu.Unlock()
	c.doubted[r.token] = true
}

// answered ends the doubt about a request. A take also shows that its tube works again.
func (l *lookout) answered(c *consumer, r *request) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if delete(c.doubted, r.token); r.outcome == nil {
		r.tube.heal()
	}
}

func (t *tube) heal() {
	if t.err != nil {
		t.err, t.healed = nil, time.Now()
		t.stock()
	}
}

// fail takes a tube out of service until a sweep or the failed take finds it working.
func (l *lookout) fail(t *tube, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	t.err = err
	for _, ln := range t.lanes {
		ln.wakeAll()
	}
	l.sweepIn(retryGap)
}
