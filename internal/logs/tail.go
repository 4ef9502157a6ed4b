package logs

import (
	"context"
	"log/slog"
	"slices"
	"time"
)

// followerSize is how far a follower may fall behind, in bytes, before it misses lines.
const followerSize = 2 << 20

// Filter selects entries. An empty Pools, Slot, Job or Stream selects all.
type Filter struct {
	Pools  []string
	Slot   *int
	Job    string
	Stream Stream // leaves out beanrow's own events
	Lines  int    // how many recent entries to start with: 0 for none, negative for all that are held
	Follow bool   // go on with new entries
}

func (f *Filter) matches(t *tags) bool {
	return (len(f.Pools) == 0 || slices.Contains(f.Pools, t.pool)) &&
		(f.Slot == nil || *f.Slot == t.slot) &&
		(f.Job == "" || f.Job == t.job) &&
		(f.Stream == "" || f.Stream == t.stream)
}

// Tail calls each with the recent entries that match, oldest first, and with Follow goes on until the hub closes.
// It ends early with the error of ctx or of each. A slow caller delays nobody: it misses lines, and gets a warning
// in their place.
func (h *Hub) Tail(ctx context.Context, filter Filter, each func(Entry) error) error {
	f := &follower{filter: filter, ready: make(chan struct{}, 1)}
	recent := h.history.subscribe(f)
	defer h.history.unsubscribe(f)
	skip := 0
	if filter.Lines >= 0 {
		skip = recent.lines() - filter.Lines
	}
	if err := recent.replay(ctx, skip, each); err != nil || !filter.Follow {
		return err
	}
	return f.follow(ctx, &h.history, each)
}

// follower gathers new records for one call of Tail. The history's lock guards pending and missed.
type follower struct {
	filter  Filter
	ready   chan struct{}
	pending page
	missed  int // lines that came after pending was full
}

func (f *follower) offer(r record, run []byte) {
	if !f.filter.matches(&r.tags) {
		return
	}
	if f.pending.size >= followerSize {
		f.missed += r.lines(run)
		return
	}
	f.pending.add(r, run)
	f.wake()
}

func (f *follower) wake() {
	select {
	case f.ready <- struct{}{}:
	default:
	}
}

func (f *follower) follow(ctx context.Context, h *history, each func(Entry) error) error {
	var batch page
	for {
		batch.reset()
		missed, closed := h.collect(f, &batch)
		err := batch.replay(ctx, 0, each)
		if err == nil && missed > 0 {
			err = each(*newNotice("this reader was too slow and missed lines", slog.Int("lines", missed)))
		}
		if err != nil || closed {
			return err
		}
		select {
		case <-f.ready:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func newNotice(msg string, attrs ...slog.Attr) *Entry {
	e := &Entry{Time: time.Now(), Level: slog.LevelWarn.String(), Message: msg}
	e.addAttr("", slog.GroupAttrs("", attrs...))
	return e
}

func (p *page) lines() int {
	n := 0
	for _, r := range p.records {
		n += r.lines(p.run(&r))
	}
	return n
}

// replay calls each with the page's entries, except for the first skip of them.
func (p *page) replay(ctx context.Context, skip int, each func(Entry) error) error {
	for e := range p.entries {
		if skip--; skip >= 0 {
			continue
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := each(e); err != nil {
			return err
		}
	}
	return nil
}

func (p *page) entries(yield func(Entry) bool) {
	for _, r := range p.records {
		if r.event != nil && !yield(*r.event) {
			return
		}
		e := Entry{Time: r.time, Stream: r.stream, Pool: r.pool, Slot: new(r.slot), Job: r.job}
		for run := p.run(&r); len(run) > 0; {
			var line []byte
			line, run, e.Continues = nextLine(run)
			if e.Message = string(line); !yield(e) {
				return
			}
		}
	}
}
