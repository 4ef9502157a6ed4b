package app

import (
	"context"
	"net/http"

	"github.com/beanrow/beanrow/config"
	"github.com/beanrow/beanrow/internal/metrics"
)

func (a *app) metrics() http.Handler {
	return metrics.Handler(func() metrics.Reading {
		r := metrics.Reading{Name: a.Config.Name, Version: a.Version}
		r.Census, r.Pools = a.desk.WorkedTubes(context.Background(), config.Bundled), a.supervisor.Glance()
		for i := range r.Pools {
			r.Pools[i].Weigh()
		}
		for i, health := range r.Census.Queues {
			if err := a.bundledError(); err != nil && health.Queue == config.Bundled {
				r.Census.Queues[i].Error = err.Error()
			}
		}
		return r
	})
}

// bundledError says why the bundled queue refuses jobs although it answers, as on a full disk.
func (a *app) bundledError() error {
	if h := a.bundled(); h != nil {
		return h.queue.Err()
	}
	return nil
}
