package app

import (
	"github.com/beanrow/beanrow/config"
	"github.com/beanrow/beanrow/supervisor"
)

// feeds lists the queues of the instance: those of its pools, its own, and the bundled one if that runs.
func (a *app) feeds() []supervisor.Feed {
	feeds := a.supervisor.Feeds()
	for _, source := range []config.Source{a.config().Queue.Source, config.BundledSource()} {
		if q, err := a.queues.Open(source); err == nil {
			feeds = append(feeds, supervisor.Feed{Queue: q, Name: source.String()})
		}
	}
	return feeds
}
