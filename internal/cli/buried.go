package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"
)

func buriedCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:               "buried [TUBE]",
		Short:             "Count the buried jobs by the reason for which they failed",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: completeTubes,
	}
	asJSON := addJSONFlag(cmd)
	return withDesk(cmd, func(cmd *cobra.Command, d *desk, args []string) error {
		reasons, err := d.Reasons(cmd.Context(), d.place, strings.Join(args, ""))
		switch {
		case err != nil:
			return err
		case *asJSON:
			if err := printJSON(cmd.OutOrStdout(), reasons); err != nil {
				return err
			}
		default:
			columns := withQueue(reasons.Queues)
			t := newTable(cmd.OutOrStdout(), columns("TUBE", "QUEUE", "JOBS", "EXAMPLE", "REASON")...)
			for _, g := range reasons.Groups {
				t.row(columns(g.Tube, g.Queue, g.Count, g.Example.ID, g.Reason)...)
			}
			t.end()
		}
		if reasons.Grouped < reasons.Buried {
			warn(cmd, fmt.Sprintf("these are %s of the %s that are buried", comma(reasons.Grouped), countOfJobs(reasons.Buried)))
		}
		return reportQueues(cmd, reasons.Queues)
	})
}
