package supervisor

import (
	"cmp"
	"context"
	"slices"

	"github.com/beanrow/beanrow/config"
	"github.com/beanrow/beanrow/queue"
)

// source is where jobs come from.
type source struct {
	broker queue.Queue
	name   string // for people; it holds no password
	tubes  []string
	whole  *source // if this one has only some of its tubes
}

// narrow returns the source with some of the tubes that it first had.
func (s *source) narrow(tubes []string) *source {
	whole := cmp.Or(s.whole, s)
	if slices.Equal(tubes, whole.tubes) {
		return whole
	}
	return &source{s.broker, s.name, tubes, whole}
}

func (s *Supervisor) sourceOf(cfg *config.Pool) (*source, error) {
	if len(cfg.Tubes) == 0 {
		return nil, nil
	}
	broker, err := s.Open(cfg.Queue)
	if err != nil {
		return nil, err
	}
	return &source{broker: broker, name: cfg.Queue.String(), tubes: cfg.Tubes}, nil
}

func (s *source) equal(other *source) bool {
	return s == other || s != nil && other != nil && s.broker == other.broker && slices.Equal(s.tubes, other.tubes)
}

// Backlog counts the jobs in a pool's tubes.
type Backlog struct {
	Ready    int     `json:"ready"`
	Delayed  int     `json:"delayed"`
	Reserved int     `json:"reserved"`
	Buried   int     `json:"buried"`
	Oldest   float64 `json:"oldest_seconds"`  // the longest wait among the ready ones
	Stale    bool    `json:"stale,omitempty"` // the queue did not answer just now, and these are its last counts
}

func (s *source) backlog(ctx context.Context) (*Backlog, error) {
	tubes, err := s.broker.Stats(ctx, s.tubes)
	if err != nil && len(tubes) == 0 {
		return nil, err
	}
	return sum(tubes), err
}

func sum(tubes []queue.Stats) *Backlog {
	var b Backlog
	for _, t := range tubes {
		b.Ready += t.Ready
		b.Delayed += t.Delayed
		b.Reserved += t.Reserved
		b.Buried += t.Buried
		b.Oldest = max(b.Oldest, t.Oldest.Seconds())
	}
	return &b
}

// Feed is where a pool gets its jobs.
type Feed struct {
	Pool  string
	Queue queue.Queue
	Name  string // of the queue, without a password
	Tubes []string
}

// Feeds lists the pools that have tubes.
func (s *Supervisor) Feeds() (feeds []Feed) {
	for _, p := range s.list() {
		p.mu.Lock()
		if source := p.source; source != nil {
			feeds = append(feeds, Feed{p.name, source.broker, source.name, source.tubes})
		}
		p.mu.Unlock()
	}
	return feeds
}
