package app

import (
	"github.com/beanrow/beanrow/config"
	"github.com/beanrow/beanrow/internal/alerts"
	"github.com/beanrow/beanrow/internal/jobs"
)

func (a *app) startAlerts() (stop func()) {
	return alerts.Start(a.ctx, alerts.Options{
		Instance: a.Config.Name, RunCommand: a.supervisor.RunCommand, Log: a.log,
		Config: func() config.Alerts { return a.config().Alerts },
		Read: func() alerts.Reading {
			return alerts.Reading{
				Pools: a.supervisor.Glance(), BundledError: a.bundledError(),
				Failures: a.desk.Failures.List(jobs.FailureFilter{Final: true}),
			}
		},
	})
}
