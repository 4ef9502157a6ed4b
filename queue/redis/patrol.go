package redis

import (
	"context"
	"errors"
	"slices"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"github.com/beanrow/beanrow/internal/wait"
)

const (
	// sweepGap is the longest time between two looks at the sorted sets. No command blocks until a score is due.
	sweepGap = time.Second
	retryGap = 200 * time.Millisecond
	// maxBlocked bounds the connections that wait on empty lists, one for each. The sweep serves any further tubes.
	maxBlocked = 128
	blockFor   = 10 * time.Second
	// forgetAfter is how long a pattern's tube is watched once it is empty.
	forgetAfter = 5 * time.Minute
)

// block waits on the list of an empty tube in the background. It needs the lock.
func (l *lookout) block(t *tube) {
	if t.blocked || t.stocked || l.blocked == maxBlocked {
		return
	}
	t.blocked = true
	l.blocked++
	l.spawn(func() {
		err := error(goredis.Nil)
		for wanted := true; wanted && errors.Is(err, goredis.Nil); {
			// Moving an end of the list onto itself changes nothing, so no job is at risk in this command.
			ctx, cancel := context.WithTimeout(l.ctx, blockFor+patience)
			err = l.blocker.BLMove(ctx, t.keys[0], t.keys[0], "LEFT", "LEFT", blockFor).Err()
			cancel()
			l.mu.Lock()
			wanted = len(t.lanes) > 0
			l.mu.Unlock()
		}
		l.mu.Lock()
		defer l.mu.Unlock()
		t.blocked = false
		l.blocked--
		if err == nil {
			t.stock()
		} else {
			l.sweepIn(retryGap) // which reports the trouble, or blocks again
		}
	})
}

// sweepIn brings the next sweep forward. It needs the lock.
func (l *lookout) sweepIn(delay time.Duration) {
	if at := time.Now().Add(delay); l.sweepAt.IsZero() || at.Before(l.sweepAt) {
		l.sweepAt = at
		l.alarm.Reset(delay)
	}
}

// sweep makes jobs ready when they are due or their leases expire, and so also checks the server's pulse.
func (l *lookout) sweep() {
	for {
		select {
		case <-l.ctx.Done():
			return
		case <-l.alarm.C:
		}
		l.mu.Lock()
		l.sweepAt = time.Time{}
		l.sweepIn(sweepGap)
		var tubes []*tube
		for _, t := range l.tubes {
			if t.sweeps++; t.sweeps == 1 {
				tubes = append(tubes, t)
			}
		}
		l.mu.Unlock()

		// A node that is frozen must not hold up the tubes of the others.
		for _, group := range l.q.byServer(l.ctx, tubes) {
			l.running.Go(func() { l.sweepServer(group) })
		}
	}
}

func (l *lookout) sweepServer(tubes []*tube) {
	keys := make([][]string, len(tubes))
	for i, t := range tubes {
		keys[i] = t.keys
	}
	replies, errs := l.q.runEach(l.ctx, l.q.scripts.sweep, keys)
	for i, t := range tubes {
		result, err := replies[i], errs[i]
		if err == nil && len(result) > 3 {
			result, err = l.expire(t, result)
		}
		if err != nil {
			l.fail(t, err)
		} else {
			l.swept(t, result)
		}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, t := range tubes {
		if t.sweeps > 1 && t.err == nil {
			l.sweepIn(0) // this one may have come too early for what the other was to find
		}
		t.sweeps = 0
	}
}

func (l *lookout) swept(t *tube, result reply) {
	l.mu.Lock()
	defer l.mu.Unlock()
	t.heal()
	if result.number(0) == 1 {
		t.stock()
	}
	l.block(t)
	l.sweepIn(result.duration(1))
}

// expire ends the leases that a sweep found expired, except those of the jobs that our own consumers have.
func (l *lookout) expire(t *tube, found reply) (reply, error) {
	running := map[string]bool{}
	l.mu.Lock()
	// After an outage any lease may have run out through no fault of its holder, who gets the time to touch it.
	spare := t.err != nil || time.Since(t.healed) < min(l.q.url.Lease, maxTouchGap)+sweepGap
	for _, ln := range l.lanes {
		for c := range ln.consumers {
			running[l.q.mark(c.token.Load())] = true
			for token := range c.doubted {
				running[l.q.mark(token)] = true
			}
		}
	}
	l.mu.Unlock()
	doomed := slices.DeleteFunc(slices.Clone(found[3:]), func(mark any) bool {
		text, _ := mark.(string)
		return running[text]
	})
	if spare || len(doomed) == 0 {
		return found, nil
	}
	result, err := l.q.run(l.ctx, l.q.scripts.sweep, t.keys, doomed...)
	if err == nil && result.number(2) > 0 {
		l.q.log.Warn("jobs whose leases expired are ready again", "tube", t.name, "jobs", result.number(2))
	}
	return result, err
}

// search keeps the tubes of a pattern up to date.
func (l *lookout) search(ctx context.Context, ln *lane, g *group) {
	for {
		start := time.Now()
		names, err := l.q.discover(ctx, g.entry)
		l.mu.Lock()
		if ctx.Err() == nil {
			l.found(ln, g, names, err)
		}
		l.mu.Unlock()
		// Among millions of keys a search is slow, and must not take more than a twentieth of the server's time.
		pause := max(sweepGap, 20*time.Since(start))
		if err != nil {
			pause = retryGap
		}
		if !wait.For(ctx, pause) {
			return
		}
	}
}

func (l *lookout) found(ln *lane, g *group, names []string, err error) {
	for _, name := range names {
		l.admit(ln, g, name)
	}
	if !g.searched || err != nil {
		ln.wakeAll()
	}
	if g.searched, g.err = true, err; err != nil {
		return
	}
	g.tubes = slices.DeleteFunc(g.tubes, func(t *tube) bool {
		named := slices.ContainsFunc(ln.groups, func(g *group) bool { return g.entry == t.name })
		stale := !named && time.Since(t.seen) > forgetAfter
		if stale {
			l.dismiss(ln, t)
		}
		return stale
	})
}
