package cli

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/beanrow/beanrow/internal/jobs"
	"github.com/beanrow/beanrow/internal/logs"
)

func tubesCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "tubes",
		Short: "Count the jobs in each tube",
		Long: "Count the jobs in each tube that has some, or that a pool works on. OLDEST is the longest wait among the\n" +
			"ready jobs, and JOBS/S how fast jobs have left the tube in the last minute.",
		Args: cobra.NoArgs,
	}
	asJSON := addJSONFlag(cmd)
	return withDesk(cmd, func(cmd *cobra.Command, d *desk, _ []string) error {
		census, err := d.Tubes(cmd.Context(), d.place)
		// With no instance that has been counting, the throughput takes a second reading.
		if err == nil && d.local && slices.ContainsFunc(census.Tubes, func(t jobs.Tube) bool { return t.Deleted > 0 }) {
			time.Sleep(jobs.ShortestSpan)
			census, err = d.Tubes(cmd.Context(), d.place)
		}
		switch {
		case err != nil:
			return err
		case *asJSON:
			if err := printJSON(cmd.OutOrStdout(), census); err != nil {
				return err
			}
		default:
			printTubes(cmd, census)
		}
		return reportQueues(cmd, census.Queues)
	})
}

func printTubes(cmd *cobra.Command, census jobs.Census) {
	columns := withQueue(census.Queues)
	t := newTable(cmd.OutOrStdout(),
		columns("TUBE", "QUEUE", "READY", "DELAYED", "RESERVED", "BURIED", "OLDEST", "JOBS/S", "POOLS")...)
	for _, tube := range census.Tubes {
		var oldest, rate string
		if tube.Ready > 0 {
			oldest = roughly(tube.Oldest)
		}
		if tube.PerSecond != nil {
			rate = fmt.Sprintf("%.1f", *tube.PerSecond)
		}
		t.row(columns(tube.Tube, tube.Queue, tube.Ready, tube.Delayed, tube.Reserved, tube.Buried, oldest, rate,
			strings.Join(tube.Pools, ","))...)
	}
	t.end()
}

// withQueue keeps the second cell of a row, which names a queue, only where there are several.
func withQueue(queues []jobs.Health) func(cells ...any) []any {
	return func(cells ...any) []any {
		if len(queues) > 1 {
			return cells
		}
		return slices.Delete(cells, 1, 2)
	}
}

// reportQueues fails a command whose output lacks the queues that did not answer.
func reportQueues(cmd *cobra.Command, queues []jobs.Health) (err error) {
	for _, q := range queues {
		if q.Error != "" {
			why := strings.TrimPrefix(q.Error, q.Queue+": ")
			fmt.Fprintln(cmd.ErrOrStderr(), logs.Escape(fmt.Sprintf("beanrow: the jobs on %s are left out: %s", q.Queue, why)))
			err = exitCode(exitFailed)
		}
	}
	return err
}
