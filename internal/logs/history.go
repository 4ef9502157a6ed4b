package logs

import (
	"cmp"
	"slices"
	"sync"
)

const (
	// pageSize is the memory of one page of history. A ring holds one to two pages' worth.
	pageSize = 128 << 10
	// recordSize is about what a record takes apart from its texts.
	recordSize = 128
)

// record is an event, or a run of a worker's lines.
type record struct {
	tags
	event      *Entry
	order      uint64
	start, end int // the run's place in the text of its page
}

// page holds records, with their runs in one buffer that is used again and again.
type page struct {
	records []record
	text    []byte
	size    int
}

func (p *page) add(r record, run []byte) {
	r.start, r.end = len(p.text), len(p.text)+len(run)
	p.records = append(p.records, r)
	p.text = append(p.text, run...)
	p.size += r.size(run)
}

func (p *page) run(r *record) []byte {
	return p.text[r.start:r.end]
}

func (p *page) reset() {
	clear(p.records)
	*p = page{records: p.records[:0], text: p.text[:0]}
}

func (r *record) size(run []byte) int {
	size := recordSize + len(r.job) + len(run)
	if r.event != nil {
		size += recordSize + len(r.event.Message)
		for _, a := range r.event.Attrs {
			size += recordSize/2 + len(a.Value)
		}
	}
	return size
}

func (r *record) lines(run []byte) int {
	if r.event != nil {
		return 1
	}
	return countLines(run)
}

// ring keeps the newest records of one source. When the newer page is full, the older one makes way.
type ring struct {
	older, newer page
}

func (g *ring) add(r record, run []byte) {
	if g.newer.size+r.size(run) > pageSize {
		g.older, g.newer = g.newer, g.older
		g.newer.reset()
	}
	g.newer.add(r, run)
}

// source names a ring. Pools have their own, and so have their events, so that chatter wipes out nothing but itself.
type source struct {
	pool   string
	stream Stream
}

// history holds the recent entries and feeds the followers. Adding to it costs a copy; the lines of a run are taken
// apart only when somebody reads them.
type history struct {
	mu        sync.Mutex
	rings     map[source]*ring
	order     uint64
	followers []*follower
	closed    bool
}

func (h *history) add(r record, run []byte) {
	h.mu.Lock()
	defer h.mu.Unlock()
	from := source{r.pool, r.stream}
	g := h.rings[from]
	if g == nil {
		if h.rings == nil {
			h.rings = map[source]*ring{}
		}
		g = new(ring)
		h.rings[from] = g
	}
	h.order++
	r.order = h.order
	g.add(r, run)
	for _, f := range h.followers {
		f.offer(r, run)
	}
}

// subscribe returns a copy of the recent records that f wants, oldest first. If it follows, f gets each later one.
func (h *history) subscribe(f *follower) *page {
	recent := new(page)
	h.mu.Lock()
	for _, g := range h.rings {
		g.older.copyMatches(recent, &f.filter)
		g.newer.copyMatches(recent, &f.filter)
	}
	if f.filter.Follow {
		h.followers = append(h.followers, f)
	}
	h.mu.Unlock()
	slices.SortFunc(recent.records, func(a, b record) int { return cmp.Compare(a.order, b.order) })
	return recent
}

// copyMatches copies the newest records that match, and no more of them than the filter's lines can need.
func (p *page) copyMatches(to *page, filter *Filter) {
	wanted := filter.Lines
	for _, r := range slices.Backward(p.records) {
		if filter.Lines >= 0 && wanted <= 0 {
			return
		}
		if filter.matches(&r.tags) {
			to.add(r, p.run(&r))
			wanted -= r.lines(p.run(&r))
		}
	}
}

func (h *history) unsubscribe(f *follower) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.followers = slices.DeleteFunc(h.followers, func(other *follower) bool { return other == f })
}

// collect swaps what has gathered for f with an empty page.
func (h *history) collect(f *follower, into *page) (missed int, closed bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	f.pending, *into = *into, f.pending
	missed, f.missed = f.missed, 0
	return missed, h.closed
}

func (h *history) close() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.closed = true
	for _, f := range h.followers {
		f.wake()
	}
}
