package jobs

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/beanrow/beanrow/internal/wait"
	"github.com/beanrow/beanrow/queue"
)

// Tube counts the jobs of one tube.
type Tube struct {
	Queue    string   `json:"queue"`
	Tube     string   `json:"tube"`
	Pools    []string `json:"pools"` // that work on it
	Ready    int      `json:"ready"`
	Delayed  int      `json:"delayed"`
	Reserved int      `json:"reserved"`
	Buried   int      `json:"buried"`
	Oldest   float64  `json:"oldest_seconds"` // the longest wait among the ready jobs
	Deleted  int64    `json:"deleted"`        // grows until the queue restarts or forgets the tube
	// PerSecond is how fast jobs have left the tube in the last minute. It is nil until there are two readings.
	PerSecond *float64 `json:"per_second"`
}

// Health says whether a queue has answered.
type Health struct {
	Queue string `json:"queue"`
	Error string `json:"error,omitempty"`
}

// Census is the tubes of some queues at one moment, in order of their names.
type Census struct {
	Tubes  []Tube   `json:"tubes"`
	Queues []Health `json:"queues"`
}

// censusPatience keeps a queue that is slow to answer from hiding the others.
const censusPatience = 4 * time.Second

// Tubes counts the tubes that hold jobs, and those that a pool works on.
func (d *Desk) Tubes(ctx context.Context, place Place) (Census, error) {
	sites, err := d.sites(place)
	if err != nil && place != (Place{}) {
		return Census{}, err
	}
	return d.census(ctx, sites, func(*site) bool { return true }), nil
}

// WorkedTubes counts only the tubes that a pool works on, which spares Redis a search through all its keys. Of the
// queues that are named, it counts all tubes.
func (d *Desk) WorkedTubes(ctx context.Context, queues ...string) Census {
	whole := func(s *site) bool { return slices.Contains(queues, s.name) }
	return d.census(ctx, filter(d.allSites(), func(s *site) bool { return len(s.feeds) > 0 || whole(s) }), whole)
}

func (d *Desk) census(ctx context.Context, sites []*site, whole func(*site) bool) Census {
	ctx, cancel := context.WithTimeout(ctx, censusPatience)
	defer cancel()
	census := Census{Tubes: []Tube{}, Queues: make([]Health, len(sites))}
	found := make([][]queue.Stats, len(sites))
	var asking sync.WaitGroup
	for i, s := range sites {
		asking.Go(func() {
			var err error
			census.Queues[i].Queue = s.name
			entries := s.entries()
			if whole(s) {
				entries = append(entries, "*")
			}
			if found[i], err = s.Stats(ctx, entries); err != nil {
				census.Queues[i].Error = err.Error()
			}
		})
	}
	asking.Wait()
	now := time.Now()
	for i, s := range sites {
		for _, t := range found[i] {
			if pools := s.pools(t.Tube); len(pools) > 0 || t.Ready+t.Delayed+t.Reserved+t.Buried > 0 || t.Deleted > 0 {
				census.Tubes = append(census.Tubes, Tube{
					s.name, t.Tube, pools, t.Ready, t.Delayed, t.Reserved, t.Buried, t.Oldest.Seconds(), t.Deleted,
					d.meter.rate(tubeKey{s.name, t.Tube}, reading{now, t.Deleted}),
				})
			}
		}
	}
	slices.SortFunc(census.Tubes, func(a, b Tube) int {
		return cmp.Or(cmp.Compare(a.Tube, b.Tube), cmp.Compare(a.Queue, b.Queue))
	})
	return census
}

// Run takes readings until ctx ends, so that the first look at a tube has its throughput.
func (d *Desk) Run(ctx context.Context) {
	for delay := time.Second; wait.For(ctx, delay); delay = meterWindow / 6 {
		d.WorkedTubes(ctx)
	}
}
