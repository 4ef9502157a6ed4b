package app

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/beanrow/beanrow/config"
	"github.com/beanrow/beanrow/internal/control"
	"github.com/beanrow/beanrow/internal/fleet"
	"github.com/beanrow/beanrow/queue"
	"github.com/beanrow/beanrow/supervisor"
)

// FleetOn returns the fleet of a configuration, which meets on each queue that feeds it.
func FleetOn(cfg *config.Config, feeds func() []supervisor.Feed) (fleet.Fleet, error) {
	if err := cfg.OutsideFleet(); err != nil {
		return fleet.Fleet{}, control.Usagef("%s", err)
	}
	return fleet.Fleet{Name: cfg.Name, Queues: func() (queues []fleet.Queue) {
		for _, feed := range feeds() {
			var boards fleet.Queue
			switch q := feed.Queue.(type) {
			case queue.Board:
				boards = fleet.Queue{q}
			case interface{ Boards() []queue.Board }:
				boards = q.Boards()
			}
			if boards != nil && !slices.ContainsFunc(queues, func(q fleet.Queue) bool { return q[0] == boards[0] }) {
				queues = append(queues, boards)
			}
		}
		return queues
	}}, nil
}

// Fleet implements control.App.
func (a *app) Fleet() (fleet.Fleet, error) { return FleetOn(a.Config, a.feeds) }

// enlist returns this host's part in the fleet, and what runs it until leave is called. A queue that is served alone
// has no code to restart, and is no host.
func (a *app) enlist() (turns supervisor.Turns, join func() (leave func())) {
	f, err := a.Fleet()
	if err != nil || a.Load == nil {
		return nil, func() func() { return func() {} }
	}
	f.Incomplete = a.awaitedQueue
	member := fleet.NewMember(f, host{a}, a.log)
	return member, func() func() { return background(member.Run) }
}

// awaitedQueue fails while the only queue that the hosts share may be one that a laravel pool has yet to name. On its
// own bundled queue each host would win the claim to a firing.
func (a *app) awaitedQueue() error {
	if slices.ContainsFunc(a.feeds(), func(feed supervisor.Feed) bool { return feed.Name != config.Bundled }) {
		return nil
	}
	for _, pool := range a.supervisor.Glance() {
		if pool.Mode == config.Laravel && pool.Queue == "" && pool.State != supervisor.Stopped {
			return fmt.Errorf("pool %s has not booted, so the queue on which the hosts meet is not known", pool.Name)
		}
	}
	return nil
}

// host implements fleet.Local.
type host struct{ *app }

func (h host) Describe() fleet.Host {
	status := control.Status{Pools: h.supervisor.Glance()}
	h.judge(&status)
	self := fleet.Host{
		Pid: h.Pid, StateDir: string(h.dir), Version: h.Version, State: string(status.State), Pools: len(status.Pools),
	}
	self.Name, _ = os.Hostname()
	if len(status.Problems) > 0 {
		self.Problem = status.Problems[0]
	}
	for _, pool := range status.Pools {
		self.Workers += len(pool.Workers)
	}
	return self
}

// Restart passes over the pools that this host lacks, since hosts may have different ones.
func (h host) Restart(ctx context.Context, order fleet.Order) fleet.Answer {
	answer := fleet.Answer{Result: fleet.Restarted}
	var names []string
	for _, name := range order.Pools {
		if h.supervisor.Has(name) {
			names = append(names, name)
		} else {
			answer.Lacks = append(answer.Lacks, name)
		}
	}
	if len(names) == 0 && len(order.Pools) > 0 {
		answer.Result, answer.Detail = fleet.Skipped, "it has none of these pools"
		return answer
	}
	switch err := h.supervisor.Restart(ctx, names, order.Drain, func(string, string) {}); {
	case err != nil && (h.ctx.Err() != nil || errors.Is(err, supervisor.ErrClosing)):
		answer.Result, answer.Detail = fleet.Skipped, "it is shutting down"
	case err != nil:
		answer.Result, answer.Detail = fleet.Failed, err.Error()
	}
	return answer
}
