package cli

import (
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/beanrow/beanrow/internal/state"
	"github.com/beanrow/beanrow/queue/bundled"
)

func repairCommand() *cobra.Command {
	var asJSON *bool
	cmd := &cobra.Command{
		Use:   "repair",
		Short: "Save the intact jobs of a damaged queue log",
		Long: "Write a new log for the bundled queue with each record that is intact, and list what is not.\n\n" +
			"The damaged log is kept beside it, unchanged, and a sound log is left alone. beanrow must be stopped.\n" +
			"For a queue that was started with \"serve -b DIR\", give --state-dir DIR.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			cfg, err := globals(cmd)
			if err != nil {
				return err
			}
			dir, err := state.Of(cfg)
			if err != nil {
				return err
			}
			if _, err := os.Stat(string(dir)); err != nil {
				return fmt.Errorf("%w; name the queue's state directory with --state-dir", err)
			}
			report, err := bundled.Repair(dir.Queue())
			if err != nil {
				return err
			}
			if *asJSON {
				return printJSON(cmd.OutOrStdout(), report)
			}
			printRepair(cmd.OutOrStdout(), report)
			return nil
		},
	}
	asJSON = addJSONFlag(cmd)
	return cmd
}

func printRepair(w io.Writer, report bundled.Report) {
	if len(report.Lost) == 0 {
		fmt.Fprintf(w, "The log is sound, and nothing was changed. Jobs in it: %d\n", report.Jobs)
		return
	}
	t := newTable(w, "FILE", "OFFSET", "BYTES", "DAMAGE")
	for _, lost := range report.Lost {
		var bytes any = lost.Bytes
		if lost.Bytes == 0 {
			bytes = "unknown"
		}
		t.row(lost.Path, lost.Offset, bytes, lost.Cause)
	}
	t.end()
	fmt.Fprintf(w, "\nJobs saved: %d\nThe damaged log is kept in %s\n", report.Jobs, report.Original)
	fmt.Fprintln(w, "A job that was put in a damaged stretch is lost, and one that was deleted there will run again.")
}
