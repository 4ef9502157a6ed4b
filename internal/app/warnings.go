package app

import (
	"context"
	"slices"
	"sync"

	"github.com/beanrow/beanrow/config"
	"github.com/beanrow/beanrow/queue/redis"
)

// QueueWarnings asks each Redis server in a configuration whether it is set up to lose jobs.
func QueueWarnings(ctx context.Context, cfg *config.Config) []string {
	sources := []config.Source{cfg.Queue.Source}
	for _, pool := range cfg.Pools {
		sources = append(sources, pool.Queue)
	}
	warnings, asked := make([]string, len(sources)), map[string]bool{}
	var asking sync.WaitGroup
	for i, source := range sources {
		if source.IsRedis() && !asked[source.String()] {
			asked[source.String()] = true
			asking.Go(func() {
				var err error
				if warnings[i], err = evictionWarning(ctx, source); err != nil {
					warnings[i] = "cannot check the queue: " + err.Error()
				}
			})
		}
	}
	asking.Wait()
	return slices.DeleteFunc(warnings, func(warning string) bool { return warning == "" })
}

func evictionWarning(ctx context.Context, source config.Source) (string, error) {
	q, err := redis.New(source.URLs[0], redis.Options{})
	if err != nil {
		return "", err
	}
	defer q.Close()
	return q.EvictionWarning(ctx)
}
