package jobs

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/beanrow/beanrow/config"
	"github.com/beanrow/beanrow/queue"
)

// Bounds on grouping, which is a look at a glance and must not take long however many jobs are buried.
const (
	groupedJobs     = 100_000
	groupingTime    = 2 * time.Second
	maxGroups       = 200
	examplesBodyMax = 1024
)

// Group is the buried jobs of one tube that failed for one reason.
type Group struct {
	Queue   string `json:"queue"`
	Tube    string `json:"tube"`
	Reason  string `json:"reason"` // empty where it is not known
	Count   int    `json:"count"`
	Example Job    `json:"example"`
}

// Reasons groups buried jobs, the largest group first.
type Reasons struct {
	Groups  []Group  `json:"groups"`
	Buried  int      `json:"buried"`
	Grouped int      `json:"grouped"` // below Buried where a bound was reached; the counts are then lower limits
	Queues  []Health `json:"queues"`
}

// Reasons groups the buried jobs of a tube, or with "" of all tubes.
func (d *Desk) Reasons(ctx context.Context, place Place, tube string) (Reasons, error) {
	if err := config.CheckAnyTube(tube); tube != "" && err != nil {
		return Reasons{}, refuse("%s", err)
	}
	census, err := d.Tubes(ctx, place)
	result := Reasons{Groups: []Group{}, Queues: census.Queues}
	if err != nil {
		return result, err
	}
	tubes := filter(census.Tubes, func(t Tube) bool { return t.Buried > 0 && (tube == "" || t.Tube == tube) })
	for _, t := range tubes {
		sites, err := d.sites(Place{Queue: t.Queue})
		if err != nil {
			return result, err
		}
		groups, err := sites[0].group(ctx, t.Tube, len(tubes))
		if i := slices.IndexFunc(result.Queues, func(h Health) bool { return h.Queue == t.Queue }); err != nil {
			result.Queues[i].Error = err.Error()
		}
		result.Groups, result.Buried = append(result.Groups, groups...), result.Buried+t.Buried
	}
	slices.SortStableFunc(result.Groups, func(a, b Group) int { return cmp.Compare(b.Count, a.Count) })
	result.Groups = result.Groups[:min(len(result.Groups), maxGroups)]
	for _, g := range result.Groups {
		result.Grouped += g.Count
	}
	return result, ctx.Err()
}

// group gives a tube its share of the bounds.
func (s *site) group(ctx context.Context, tube string, shares int) (groups []Group, _ error) {
	index, left, deadline := map[string]int{}, groupedJobs/shares, time.Now().Add(groupingTime/time.Duration(shares))
	err := s.Scan(ctx, tube, []queue.State{queue.Buried}, func(r queue.Record) bool {
		if i, known := index[r.Failure.Reason]; known {
			groups[i].Count++
		} else if len(groups) < maxGroups {
			index[r.Failure.Reason] = len(groups)
			groups = append(groups, Group{s.name, tube, r.Failure.Reason, 1, s.describe(r, examplesBodyMax)})
		}
		left--
		return left > 0 && (left%64 != 0 || time.Now().Before(deadline))
	})
	return groups, err
}
