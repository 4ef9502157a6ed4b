package control

import (
	"context"
	"os"

	"github.com/beanrow/beanrow/internal/fleet"
)

// FleetStatus lists the hosts of an app.
type FleetStatus struct {
	Name  string       `json:"name"`
	Hosts []fleet.Host `json:"hosts"`
	Error *Error       `json:"error,omitempty"` // why the list may lack some
}

// ListFleet fails only if no queue answers.
func ListFleet(ctx context.Context, find func() (fleet.Fleet, error)) (FleetStatus, error) {
	f, err := find()
	if err != nil {
		return FleetStatus{}, err
	}
	hosts, err := f.Hosts(ctx)
	if hosts == nil {
		return FleetStatus{}, err
	}
	return FleetStatus{Name: f.Name, Hosts: hosts, Error: AsError(err)}, nil
}

// RestartFleet carries out a request to restart on each host.
func RestartFleet(ctx context.Context, find func() (fleet.Fleet, error), r Request, report func(Event)) error {
	f, err := find()
	if err != nil {
		return err
	}
	order := fleet.Order{Pools: r.Pools, Drain: r.Drain}
	order.From, _ = os.Hostname()
	return f.Restart(ctx, order, func(host, text string) { report(Event{Host: host, Text: text}) })
}

// Fleet lists the hosts.
func (c *Client) Fleet(ctx context.Context) (status FleetStatus, err error) {
	err = c.ask(ctx, "/api/fleet", &status)
	return status, err
}
