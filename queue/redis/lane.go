package redis

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/beanrow/beanrow/queue"
)

// lane is the consumers of one list of tubes.
type lane struct {
	name      string
	groups    []*group
	consumers map[*consumer]bool
	wake      chan struct{} // wakes one consumer
	upset     chan struct{} // is closed and replaced to wake them all
	stop      context.CancelFunc
}

// group is the tubes that one entry stands for.
type group struct {
	entry    string
	tubes    []*tube
	turn     int
	searched bool // the tubes of a pattern have been looked for
	err      error
}

func (l *lookout) join(c *consumer) *lane {
	l.mu.Lock()
	defer l.mu.Unlock()
	name := strings.Join(c.entries, "\n")
	if l.lanes[name] == nil {
		ln := &lane{name: name, consumers: map[*consumer]bool{}, wake: make(chan struct{}, 1), upset: make(chan struct{})}
		ctx, stop := context.WithCancel(l.ctx)
		l.lanes[name], ln.stop = ln, stop
		for _, entry := range c.entries {
			g := &group{entry: entry, searched: !queue.IsPattern(entry)}
			if ln.groups = append(ln.groups, g); g.searched {
				l.admit(ln, g, entry)
			} else {
				l.spawn(func() { l.search(ctx, ln, g) })
			}
		}
	}
	if !l.sweeping {
		l.sweeping = true
		l.spawn(l.sweep)
	}
	l.lanes[name].consumers[c] = true
	return l.lanes[name]
}

func (l *lookout) leave(c *consumer) {
	l.mu.Lock()
	defer l.mu.Unlock()
	ln := c.lane
	clear(c.doubted)
	if delete(ln.consumers, c); len(ln.consumers) > 0 {
		return
	}
	ln.stop()
	delete(l.lanes, ln.name)
	for _, g := range ln.groups {
		for _, t := range g.tubes {
			l.dismiss(ln, t)
		}
	}
}

// admit adds a tube to a lane, unless an earlier entry has it already.
func (l *lookout) admit(ln *lane, g *group, name string) {
	t := l.tubes[name]
	if t == nil {
		keys := l.q.keysOf(name)
		t = &tube{name: name, base: l.q.baseOf(name), tag: hashTag(keys[0]), idPrefix: idPrefix(name), keys: keys}
		l.tubes[name], t.stocked = t, true
		l.sweepIn(0)
	}
	owner := slices.IndexFunc(ln.groups, func(g *group) bool { return g.entry == name || queue.Match(g.entry, name) })
	if !slices.Contains(t.lanes, ln) {
		if owner >= 0 {
			g = ln.groups[owner]
		}
		t.lanes, g.tubes = append(t.lanes, ln), append(g.tubes, t)
		ln.wakeOne()
	}
	t.seen = time.Now()
}

func (l *lookout) dismiss(ln *lane, t *tube) {
	if t.lanes = slices.DeleteFunc(t.lanes, func(other *lane) bool { return other == ln }); len(t.lanes) == 0 {
		delete(l.tubes, t.name)
	}
}

func (ln *lane) wakeOne() {
	select {
	case ln.wake <- struct{}{}:
	default:
	}
}

func (ln *lane) wakeAll() {
	close(ln.upset)
	ln.upset = make(chan struct{})
}

// next returns the first tube that may have work. Without one, it returns the error of a tube that is out of order.
func (ln *lane) next() (g *group, index int, err error) {
	if slices.ContainsFunc(ln.groups, func(g *group) bool { return !g.searched }) {
		return nil, 0, nil
	}
	for _, g := range ln.groups {
		if g.err != nil {
			err = g.err
		}
		for i := range g.tubes {
			index := (g.turn + i) % len(g.tubes)
			if t := g.tubes[index]; t.err != nil {
				err = t.err
			} else if t.stocked {
				return g, index, nil
			}
		}
	}
	return nil, 0, err
}
