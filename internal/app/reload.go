package app

import (
	"context"
	"fmt"
	"strings"

	"github.com/beanrow/beanrow/config"
	"github.com/beanrow/beanrow/internal/control"
	"github.com/beanrow/beanrow/supervisor"
)

func (a *app) config() *config.Config {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.current
}

// Reload implements control.App.
func (a *app) Reload(ctx context.Context, dryRun bool, report func(control.Event), only ...string) error {
	if a.Load == nil {
		return control.Usagef("beanrow serve has no file to reload")
	}
	next, err := a.Load()
	if err != nil {
		return control.Usagef("%s\nNothing was changed.", err)
	}
	for _, warning := range next.Warnings {
		report(control.Event{Text: warning.Error(), Warning: true})
	}
	live, fixed := a.compare(next)
	if a.ctx.Err() != nil {
		return supervisor.ErrClosing
	}
	if !dryRun {
		if err := a.host(next); err != nil {
			return fmt.Errorf("%w; nothing was changed", err)
		}
	}
	for _, text := range live {
		report(control.Event{Text: text})
	}
	for _, text := range fixed {
		report(control.Event{Text: text, Warning: true})
	}

	changes := a.supervisor.Compare(next, only...)
	for _, change := range changes {
		report(control.Event{Pool: change.Pool, Text: change.String(), Change: &change})
	}
	for _, text := range a.supervisor.Stranded(ctx, next, changes) {
		report(control.Event{Text: text, Warning: true})
	}
	if len(changes)+len(live)+len(fixed) == 0 {
		report(control.Event{Text: "no changes"})
	}
	if dryRun {
		return nil
	}
	a.mu.Lock()
	a.current = next
	a.mu.Unlock()
	progress := func(pool, text string) { report(control.Event{Pool: pool, Text: text}) }
	return a.supervisor.Reload(ctx, next, progress, only...)
}

// compare names the differences from a file outside its pools: those that a reload applies, and those that it cannot.
func (a *app) compare(next *config.Config) (live, fixed []string) {
	running := *a.Config
	if running.Queue = next.Queue; a.bundled() != nil {
		running.Queue = a.bundled().settings
	}
	running.Queue.Source, running.MaxWorkers = a.config().Queue.Source, a.config().MaxWorkers
	running.Alerts = a.config().Alerts
	for _, key := range config.Differences(running, *next) {
		if key == "queue" || strings.HasPrefix(key, "max_workers") || strings.HasPrefix(key, "alerts") {
			live = append(live, "changed: "+key)
		} else {
			fixed = append(fixed, key+": takes effect only when beanrow itself is stopped and started again")
		}
	}
	return append(live, a.supervisor.CompareSchedules(next)...), fixed
}
