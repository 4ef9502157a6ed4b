package app

import (
	"context"
	"slices"

	"github.com/beanrow/beanrow/config"
	"github.com/beanrow/beanrow/internal/control"
	"github.com/beanrow/beanrow/internal/jobs"
	"github.com/beanrow/beanrow/supervisor"
)

// sampler sums up the instance for the dashboard's charts.
type sampler struct {
	app *app

	// Daemons and outside consumers take jobs by themselves, so only the queue knows how many they have done.
	deleted  map[[2]string]int64 // by queue and tube, at the last sample
	doneAway int64
}

func (s *sampler) take(ctx context.Context) (sample control.Sample) {
	a, counted := s.app, map[string]bool{}
	for _, pool := range a.supervisor.Glance() {
		sample.Done, sample.Failed = sample.Done+pool.Counts.Done, sample.Failed+pool.Counts.Failed()
		counted[pool.Name] = pool.Mode != config.Daemon
	}
	// By tube, because pools may share one.
	census := a.desk.WorkedTubes(ctx)
	if len(census.Queues) == 0 && a.bundled() != nil { // no pool has tubes, as under "beanrow serve"
		census, _ = a.desk.Tubes(ctx, jobs.Place{Queue: config.Bundled})
	}
	b, deleted := &supervisor.Backlog{}, map[[2]string]int64{}
	for _, t := range census.Tubes {
		b.Ready, b.Delayed, b.Reserved = b.Ready+t.Ready, b.Delayed+t.Delayed, b.Reserved+t.Reserved
		b.Buried, b.Oldest = b.Buried+t.Buried, max(b.Oldest, t.Oldest)
		if key := [2]string{t.Queue, t.Tube}; !slices.ContainsFunc(t.Pools, func(p string) bool { return counted[p] }) {
			if before, known := s.deleted[key]; known {
				s.doneAway += max(t.Deleted-before, 0)
			}
			deleted[key] = t.Deleted
		}
	}
	s.deleted = deleted
	sample.Done += s.doneAway
	// Otherwise the chart has a gap, because part of the sum would look like a drop.
	if len(census.Queues) > 0 && !slices.ContainsFunc(census.Queues, func(h jobs.Health) bool { return h.Error != "" }) {
		sample.Backlog = b
	}
	return sample
}
