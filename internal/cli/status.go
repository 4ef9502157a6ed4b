package cli

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/beanrow/beanrow/config"
	"github.com/beanrow/beanrow/internal/control"
	"github.com/beanrow/beanrow/internal/logs"
	"github.com/beanrow/beanrow/queue"
	"github.com/beanrow/beanrow/supervisor"
)

func statusCommand() *cobra.Command {
	var asJSON, watch, ofFleet bool
	cmd := &cobra.Command{
		Use: "status [POOL...]", Short: "Show the pools, their backlog and their workers", ValidArgsFunction: completePools,
		RunE: func(cmd *cobra.Command, pools []string) error {
			for ; ; time.Sleep(time.Second) {
				var page bytes.Buffer
				if watch && !asJSON && term.IsTerminal(int(os.Stdout.Fd())) {
					page.WriteString("\x1b[H\x1b[2J")
				}
				show := showStatus
				if ofFleet {
					show = showFleet
				}
				if err := show(cmd, &page, pools, asJSON); err != nil {
					return err
				}
				if _, err := page.WriteTo(cmd.OutOrStdout()); err != nil || !watch {
					return err
				}
			}
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	cmd.Flags().BoolVarP(&watch, "watch", "w", false, "show it again each second")
	cmd.Flags().BoolVar(&ofFleet, "fleet", false, "list the hosts of this app's queue instead")
	return cmd
}

func showStatus(cmd *cobra.Command, w io.Writer, pools []string, asJSON bool) error {
	status, err := fetchStatus(cmd, pools)
	switch {
	case err != nil:
		return err
	case asJSON:
		return printJSON(w, status)
	}
	printStatus(w, status)
	return nil
}

func fetchStatus(cmd *cobra.Command, pools []string) (control.Status, error) {
	client, err := connect(cmd)
	if err != nil {
		return control.Status{}, err
	}
	defer client.Close()
	return client.Status(cmd.Context(), pools)
}

func printStatus(w io.Writer, status control.Status) {
	fmt.Fprintf(w, "%s: %s, pid %d, up %s", status.Name, status.State, status.Pid,
		roughly(time.Since(status.Started).Seconds()))
	if status.Queue != "" {
		fmt.Fprintf(w, ", queue %s", status.Queue)
	}
	if status.Listen != "" {
		fmt.Fprintf(w, " on %s", status.Listen)
	}
	fmt.Fprintln(w)
	if len(status.Pools) > 0 {
		printPools(w, status.Pools)
		printWorkers(w, status.Pools)
	}
	if len(status.Schedules) > 0 {
		printSchedules(w, status.Schedules)
	}
	printNotes(w, status)
}

func printPools(w io.Writer, pools []supervisor.PoolStatus) {
	fmt.Fprintln(w)
	t := newTable(w, "POOL", "MODE", "STATE", "WORKERS", "READY", "DELAYED", "RESERVED", "BURIED", "DONE", "FAILED")
	for _, p := range pools {
		row := []any{p.Name, p.Mode, p.State, fmt.Sprintf("%d/%s", len(p.Workers), p.Numprocs), "", "", "", "", "", ""}
		if b := p.Backlog; b != nil {
			for i, count := range []int{b.Ready, b.Delayed, b.Reserved, b.Buried} {
				if row[4+i] = count; b.Stale {
					row[4+i] = fmt.Sprint(count, "?")
				}
			}
		}
		if p.Mode != config.Daemon {
			copy(row[8:], []any{p.Counts.Done, p.Counts.Failed()})
		}
		t.row(row...)
	}
	t.end()
}

func printWorkers(w io.Writer, pools []supervisor.PoolStatus) {
	fmt.Fprintln(w)
	t := newTable(w, "WORKER", "PID", "STATE", "RSS", "UPTIME", "JOBS", "JOB")
	for _, p := range pools {
		for _, worker := range p.Workers {
			var pid, rss, uptime, jobs, job string
			if worker.Pid != 0 {
				pid, rss = strconv.Itoa(worker.Pid), queue.FormatSize(worker.RSS)
			}
			if worker.Uptime > 0 {
				uptime = roughly(worker.Uptime)
			}
			if p.Mode != config.Daemon {
				jobs = strconv.Itoa(worker.Jobs)
			}
			if worker.Job != nil {
				job = fmt.Sprintf("%s for %s", worker.Job.ID, roughly(worker.Job.Running))
				job = strings.TrimSpace(worker.Job.Class + " " + job)
			}
			t.row(fmt.Sprintf("%s:%d", p.Name, worker.Slot), pid, worker.State, rss, uptime, jobs, job)
		}
	}
	t.end()
}

func printSchedules(w io.Writer, schedules []supervisor.ScheduleStatus) {
	fmt.Fprintln(w)
	t := newTable(w, "SCHEDULE", "WHEN", "NEXT", "LAST")
	for _, s := range schedules {
		var next, last string
		if !s.Next.IsZero() {
			next = "in " + roughly(max(time.Until(s.Next).Seconds(), 0))
		}
		switch {
		case s.Running:
			last = "running"
		case s.Error != "":
			last = "failed: " + s.Error
		case !s.Last.IsZero():
			last = roughly(time.Since(s.Last).Seconds()) + " ago"
			if s.Elsewhere {
				last += ", on another host"
			}
		}
		t.row(s.Name, s.When, next, last)
	}
	t.end()
}

func printNotes(w io.Writer, status control.Status) {
	var notes []string
	if status.QueueError != "" {
		notes = append(notes, "the bundled queue: "+status.QueueError)
	}
	for _, p := range status.Pools {
		if p.Reason != "" {
			notes = append(notes, fmt.Sprintf("%s is %s: %s%s", p.Name, p.State, p.Reason, p.Output))
		}
		for _, difference := range p.Differs {
			notes = append(notes, fmt.Sprintf("%s differs from the file: %s", p.Name, difference))
		}
	}
	for _, difference := range status.Differs {
		notes = append(notes, "differs from the file: "+difference)
	}
	if len(notes) > 0 {
		fmt.Fprintln(w)
	}
	for _, note := range notes {
		fmt.Fprintln(w, logs.Escape(note))
	}
}

func healthCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "health [POOL...]",
		Short: "Exit 0 if all is well: for container probes",
		Long: "Exit 0 if all is well, 1 if a pool or the queue is degraded, starting or shutting down, and 3 if beanrow\n" +
			"is not running. A pool that was paused or stopped on purpose is well.",
		ValidArgsFunction: completePools,
		RunE: func(cmd *cobra.Command, pools []string) error {
			status, err := fetchStatus(cmd, pools)
			if err != nil {
				return err
			}
			for _, problem := range status.Problems {
				fmt.Fprintln(cmd.OutOrStdout(), logs.Escape(problem))
			}
			if len(status.Problems) > 0 {
				return exitCode(exitFailed)
			}
			fmt.Fprintln(cmd.OutOrStdout(), "healthy")
			return nil
		},
	}
}
