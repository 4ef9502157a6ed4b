package app

import (
	"context"
	"slices"
	"strings"

	"github.com/beanrow/beanrow/internal/control"
	"github.com/beanrow/beanrow/supervisor"
)

// Instance implements control.App.
func (a *app) Instance() control.Instance {
	instance := control.Instance{
		Name: a.Config.Name, Pid: a.Pid, Version: a.Version, Config: a.configPath, StateDir: string(a.dir),
		Started: a.started,
	}
	source, h := a.config().Queue.Source, a.bundled()
	if h != nil {
		instance.Listen, instance.MaxJobSize = h.address(), h.settings.MaxJobSize
	}
	if h != nil || !source.IsBundled() {
		instance.Queue = source.String()
	}
	return instance
}

// Status implements control.App.
func (a *app) Status(ctx context.Context, names []string) (control.Status, error) {
	pools, err := a.supervisor.Status(ctx, names)
	if err != nil {
		return control.Status{}, err
	}
	status := control.Status{Instance: a.Instance(), Pools: pools, Schedules: a.supervisor.Schedules()}
	a.judge(&status)
	a.addDifferences(&status)
	return status, nil
}

// judge sums up the state of the instance, and lists what keeps it from being healthy.
func (a *app) judge(status *control.Status) {
	status.State = supervisor.Running
	if err := a.bundledError(); err != nil {
		status.State, status.QueueError = supervisor.Degraded, err.Error()
		status.Problems = []string{"the bundled queue: " + err.Error()}
	}
	for _, pool := range status.Pools {
		switch pool.State {
		case supervisor.Degraded:
			status.State, status.Problems = supervisor.Degraded, append(status.Problems, pool.Name+": "+pool.Reason)
		case supervisor.Starting:
			if status.Problems = append(status.Problems, pool.Name+": still starting"); status.State == supervisor.Running {
				status.State = supervisor.Starting
			}
		}
	}
	if a.ctx.Err() != nil {
		status.State, status.Problems = supervisor.Stopping, append(status.Problems, supervisor.ErrClosing.Error())
	}
}

func (a *app) addDifferences(status *control.Status) {
	if a.Load == nil {
		return
	}
	file, err := a.Load()
	if err != nil {
		first, _, _ := strings.Cut(err.Error(), "\n")
		status.Differs = []string{"the file no longer loads: " + first}
		return
	}
	live, fixed := a.compare(file)
	status.Differs = slices.Concat(live, fixed)
	for _, change := range a.supervisor.Compare(file) {
		text := "a reload would apply: " + change.String()
		if i := slices.IndexFunc(status.Pools, func(p supervisor.PoolStatus) bool { return p.Name == change.Pool }); i >= 0 {
			status.Pools[i].Differs = append(status.Pools[i].Differs, text)
		} else if change.Effect == supervisor.Added {
			status.Differs = append(status.Differs, change.Pool+": "+text)
		}
	}
}
