package cli

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/beanrow/beanrow/queue"
)

func exportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "export TUBE",
		Short: "Print the jobs of a tube as JSON Lines, for put --jsonl",
		Long: "Print the jobs of a tube as JSON Lines, with their state, priority, delay and body. The tube stays as it\n" +
			"is. Jobs that are running are left out, unless --state names them.",
		Example: "  beanrow export emails > emails.jsonl\n" +
			"  beanrow export emails --queue beanstalkd://old-host | beanrow put --jsonl",
	}
	chosen := newSelection(cmd, "ready, delayed, reserved, buried (default all but reserved)", 0)
	return withDesk(cmd, func(cmd *cobra.Command, d *desk, args []string) error {
		sel := chosen.of(d, args[0])
		if len(sel.States) == 0 {
			sel.States = []queue.State{queue.Ready, queue.Delayed, queue.Buried}
		}
		result, err := printJobs(cmd, d, sel, jobLines, "exported")
		if err != nil {
			return fmt.Errorf("%w\nThe export is incomplete: it has %s", err, countOfJobs(result.Count))
		}
		fmt.Fprintf(cmd.ErrOrStderr(), "exported %s from %s\n", countOfJobs(result.Count), result.Queue)
		if !slices.Contains(sel.States, queue.Reserved) {
			if running, _ := countJobs(cmd, d, sel, queue.Reserved); running.Total > 0 {
				warn(cmd, fmt.Sprintf("left out %s that a worker holds; for a complete copy, stop the workers first",
					countOfJobs(running.Total)))
			}
		}
		return nil
	})
}
