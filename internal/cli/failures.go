package cli

import (
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/beanrow/beanrow/internal/jobs"
	"github.com/beanrow/beanrow/supervisor"
)

func failuresCommand() *cobra.Command {
	var filter jobs.FailureFilter
	cmd := &cobra.Command{
		Use:   "failures [POOL]",
		Short: "List the latest runs that failed, and what became of their jobs",
		Long: "List the latest runs that failed since beanrow started, the latest first. For a job that Laravel has moved\n" +
			"to failed_jobs, NEXT is the command that retries it. --json adds the exit code, the signal and the stderr.",
		Args: cobra.MaximumNArgs(1), ValidArgsFunction: completePools,
	}
	cmd.Flags().StringVar(&filter.Tube, "tube", "", "only those in this `tube`")
	cmd.Flags().BoolVar(&filter.Final, "final", false, "leave out the runs that were retried")
	cmd.Flags().IntVar(&filter.Limit, "limit", 20, "at most this `many`; 0 for all that are kept")
	asJSON := addJSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		client, err := connect(cmd)
		if err != nil {
			return err
		}
		if filter.Pool = strings.Join(args, ""); filter.Pool != "" {
			// A misspelt pool must not look like one without failures.
			if _, err := client.Status(cmd.Context(), args); err != nil {
				return err
			}
		}
		failures, err := client.Failures(cmd.Context(), filter)
		if err != nil {
			return err
		}
		if *asJSON {
			return printJSON(cmd.OutOrStdout(), failures)
		}
		t := newTable(cmd.OutOrStdout(), "AGO", "POOL", "TUBE", "JOB", "ATTEMPT", "NEXT", "REASON")
		for _, f := range failures {
			t.row(roughly(time.Since(f.At).Seconds()), f.Pool, f.Tube, strings.TrimSpace(f.ID+" "+f.Class), f.Attempt,
				nextStep(f), f.Reason)
		}
		t.end()
		return nil
	}
	return cmd
}

func nextStep(f supervisor.Failure) string {
	switch {
	case f.RetryCommand != "":
		return f.RetryCommand
	case f.Fate == supervisor.Retried:
		return "retry after " + roughly(f.RetryIn)
	}
	return string(f.Fate)
}
