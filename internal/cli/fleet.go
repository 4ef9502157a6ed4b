package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/beanrow/beanrow/internal/app"
	"github.com/beanrow/beanrow/internal/control"
	"github.com/beanrow/beanrow/internal/fleet"
	"github.com/beanrow/beanrow/internal/jobs"
	"github.com/beanrow/beanrow/internal/logs"
	"github.com/beanrow/beanrow/supervisor"
)

// fromOutside reaches a fleet through the file's external queues, on a machine where no beanrow runs. absent is why
// none was found.
func fromOutside(cmd *cobra.Command, absent error, work func(find func() (fleet.Fleet, error)) error) error {
	cfg, err := globals(cmd)
	if err != nil || !errors.Is(absent, control.ErrNotRunning) {
		return cmp.Or(absent, err)
	}
	d, err := localDesk(cfg, jobs.Place{}, absent)
	if err != nil {
		return err
	}
	defer d.close()
	return work(func() (fleet.Fleet, error) { return app.FleetOn(cfg, func() []supervisor.Feed { return d.feeds }) })
}

func restartFleetFromOutside(cmd *cobra.Command, absent error, r control.Request, report func(control.Event)) error {
	ctx, cancel := r.Bound(cmd.Context())
	defer cancel()
	return fromOutside(cmd, absent, func(find func() (fleet.Fleet, error)) error {
		return control.RestartFleet(ctx, find, r, report)
	})
}

func fetchFleet(cmd *cobra.Command) (status control.FleetStatus, err error) {
	client, absent := connect(cmd)
	if absent == nil {
		defer client.Close()
		return client.Fleet(cmd.Context())
	}
	err = fromOutside(cmd, absent, func(find func() (fleet.Fleet, error)) (err error) {
		status, err = control.ListFleet(cmd.Context(), find)
		return err
	})
	return status, err
}

func showFleet(cmd *cobra.Command, w io.Writer, pools []string, asJSON bool) error {
	if len(pools) > 0 {
		return control.Usagef("--fleet lists hosts, and takes no pools")
	}
	status, err := fetchFleet(cmd)
	switch {
	case err != nil:
		return err
	case asJSON:
		return printJSON(w, status)
	}
	fmt.Fprintf(w, "%s: %s\n", status.Name, english.Plural(len(status.Hosts), "host", ""))
	var notes []string
	if len(status.Hosts) > 0 {
		fmt.Fprintln(w)
		notes = printHosts(w, status.Hosts)
	}
	if status.Error != nil {
		notes = append(notes, "some hosts may be missing: "+status.Error.Message)
	}
	if len(notes) > 0 {
		fmt.Fprintln(w)
	}
	for _, note := range notes {
		fmt.Fprintln(w, logs.Escape(note))
	}
	return nil
}

// printHosts returns what is too long for the table.
func printHosts(w io.Writer, hosts []fleet.Host) (notes []string) {
	t := newTable(w, "HOST", "STATE", "VERSION", "UPTIME", "POOLS", "WORKERS", "SEEN", "LAST ORDER")
	for _, h := range hosts {
		var last fleet.Answer
		if len(h.Restarts) > 0 {
			last = h.Restarts[len(h.Restarts)-1]
		}
		t.row(h.Name, h.State, h.Version, roughly(h.Uptime), h.Pools, h.Workers, roughly(h.Seen)+" ago", last.Result)
		if h.Problem != "" {
			notes = append(notes, h.Name+": "+h.Problem)
		}
		if last.Result == fleet.Failed {
			notes = append(notes, h.Name+" could not restart: "+last.Detail)
		}
	}
	t.end()
	return notes
}
