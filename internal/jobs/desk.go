// Package jobs is what an operator does with jobs: count, list, kick, delete and move them, on any kind of queue. The
// same code runs behind the control API and, for an external queue, inside the command line.
package jobs

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/beanrow/beanrow/config"
	"github.com/beanrow/beanrow/queue"
	"github.com/beanrow/beanrow/supervisor"
)

// Desk works on the queues of one instance. It is safe for concurrent use.
type Desk struct {
	Failures Failures

	feeds func() []supervisor.Feed
	meter meter
}

// New returns a Desk. The first feed without a pool is the queue for the tubes that no pool works on.
func New(feeds func() []supervisor.Feed) *Desk { return &Desk{feeds: feeds} }

// Place chooses among several queues. Mostly a tube's name is enough, and it stays empty.
type Place struct {
	Queue string `json:"queue,omitempty"` // a name as Tubes reports it
	Pool  string `json:"pool,omitempty"`  // the queue of this pool
}

// site is one queue, with the pools that work on it.
type site struct {
	queue.Queue
	name     string
	feeds    []supervisor.Feed
	fallback bool
}

func refuse(format string, args ...any) error {
	return supervisor.RequestError(fmt.Sprintf(format, args...))
}

// allSites gives each queue a name of its own. Two on one Redis server differ only in settings, which no name shows.
func (d *Desk) allSites() (sites []*site) {
	namesakes, haveFallback := map[string]int{}, false
	for _, feed := range d.feeds() {
		i := slices.IndexFunc(sites, func(s *site) bool { return s.Queue == feed.Queue })
		if i < 0 {
			name := feed.Name
			if namesakes[feed.Name]++; namesakes[feed.Name] > 1 {
				name += "#" + cmp.Or(feed.Pool, "default")
			}
			i, sites = len(sites), append(sites, &site{Queue: feed.Queue, name: name})
		}
		if feed.Pool != "" {
			sites[i].feeds = append(sites[i].feeds, feed)
		} else if !haveFallback {
			sites[i].fallback, haveFallback = true, true
		}
	}
	return sites
}

// sites returns the queues that a place leaves open, at least one.
func (d *Desk) sites(place Place) ([]*site, error) {
	all := d.allSites()
	chosen := filter(all, func(s *site) bool {
		return (place.Queue == "" || place.Queue == s.name) && (place.Pool == "" ||
			slices.ContainsFunc(s.feeds, func(f supervisor.Feed) bool { return f.Pool == place.Pool }))
	})
	switch {
	case len(chosen) > 0:
		return chosen, nil
	case len(all) == 0:
		return nil, refuse("this beanrow uses no queue; name one with --queue")
	case place.Pool != "":
		return nil, refuse("there is no pool %.60q with a queue; choose one of:%s", place.Pool, choices(all))
	}
	return nil, refuse("this beanrow does not use the queue %.100q; choose one of:%s", place.Queue, choices(all))
}

func filter[T any](all []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(all), func(item T) bool { return !keep(item) })
}

// choices lists the flag that chooses each queue.
func choices(sites []*site) string {
	var text strings.Builder
	for _, s := range sites {
		text.WriteString("\n  " + s.choice())
	}
	return text.String()
}

func (s *site) choice() string {
	if len(s.feeds) > 0 {
		return fmt.Sprintf("--pool %s (%s)", s.feeds[0].Pool, s.name)
	}
	return "--queue " + s.name
}

// pools names those that work on a tube.
func (s *site) pools(tube string) []string {
	pools := []string{}
	for _, feed := range s.feeds {
		if slices.ContainsFunc(feed.Tubes, func(entry string) bool { return queue.Match(entry, tube) }) {
			pools = append(pools, feed.Pool)
		}
	}
	return pools
}

// entries are the tubes and patterns of the queue's pools.
func (s *site) entries() (entries []string) {
	for _, feed := range s.feeds {
		entries = append(entries, feed.Tubes...)
	}
	return entries
}

func (s *site) count(ctx context.Context, tube string, states []queue.State) (total int, err error) {
	stats, err := s.Stats(ctx, []string{tube})
	for _, t := range stats {
		total += t.Count(states...)
	}
	return total, err
}

// siteOf finds the queue of a tube: the one where a pool works on it, else the one that has jobs in it, else the
// fallback. It refuses to guess between two.
func (d *Desk) siteOf(ctx context.Context, place Place, tube string) (*site, error) {
	if err := config.CheckAnyTube(tube); err != nil {
		return nil, refuse("%s", err)
	}
	sites, err := d.sites(place)
	if err != nil {
		return nil, err
	}
	if len(sites) == 1 {
		return sites[0], nil
	}
	found := filter(sites, func(s *site) bool { return len(s.pools(tube)) > 0 })
	if len(found) == 0 {
		found = filter(sites, func(s *site) bool {
			count, _ := s.count(ctx, tube, queue.States)
			return count > 0
		})
	}
	if len(found) == 0 {
		found = filter(sites, func(s *site) bool { return s.fallback })
	}
	if len(found) == 1 {
		return found[0], nil
	}
	if len(found) == 0 {
		found = sites
	}
	return nil, refuse("tube %.60q could be on several queues; choose one of:%s", tube, choices(found))
}

// Put is Broker.Put for jobs whose tubes may lie on different queues. Neighbours on one queue go in one call, which
// costs the bundled queue one sync.
func (d *Desk) Put(ctx context.Context, place Place, jobs []queue.NewJob) (ids []string, _ error) {
	sites := map[string]*site{}
	var refusal error
	for i, job := range jobs {
		if sites[job.Tube] == nil {
			if sites[job.Tube], refusal = d.siteOf(ctx, place, job.Tube); refusal != nil {
				jobs = jobs[:i]
				break
			}
		}
	}
	for len(jobs) > 0 {
		q, count := sites[jobs[0].Tube].Queue, 1
		for count < len(jobs) && sites[jobs[count].Tube].Queue == q {
			count++
		}
		more, err := q.Put(ctx, jobs[:count])
		if ids = append(ids, more...); err != nil {
			return ids, err
		}
		jobs = jobs[count:]
	}
	return ids, refusal
}
