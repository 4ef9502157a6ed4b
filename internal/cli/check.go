package cli

import (
	"fmt"
	"os"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/beanrow/beanrow/internal/app"
	"github.com/beanrow/beanrow/supervisor"
)

func checkCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check",
		Short: "Report the mistakes in a configuration, without running it",
		Long: "Report the mistakes in a configuration, without running it.\n\n" +
			"What is missing on this machine, such as a command, a directory or a user, is only a warning.\n" +
			"So is a Redis server that does not answer, or that may evict jobs.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			cfg, err := load(cmd, configPath(cmd))
			if err != nil {
				return err
			}
			for _, warning := range cfg.Warnings {
				warn(cmd, warning.Error())
			}
			for _, pool := range cfg.Pools {
				if err := supervisor.Preflight(pool.Process, os.Environ()); err != nil {
					warn(cmd, fmt.Sprintf("pool %q: %s", pool.Name, err))
				}
			}
			for _, schedule := range cfg.Schedules {
				if len(schedule.Process.Command) == 0 {
					continue
				}
				if err := supervisor.Preflight(schedule.Process, os.Environ()); err != nil {
					warn(cmd, fmt.Sprintf("schedule %q: %s", schedule.Name, err))
				}
			}
			if process := cfg.Alerts.Process; len(process.Command) > 0 {
				if err := supervisor.Preflight(process, os.Environ()); err != nil {
					warn(cmd, fmt.Sprintf("alerts: %s", err))
				}
			}
			for _, warning := range app.QueueWarnings(cmd.Context(), cfg) {
				warn(cmd, warning)
			}
			fmt.Fprintf(cmd.OutOrStdout(), "%s is valid: %s, %s\n", cfg.Path,
				english.Plural(len(cfg.Pools), "pool", ""), english.Plural(len(cfg.Schedules), "schedule", ""))
			return nil
		},
	}
	addSettings(cmd.Flags())
	return cmd
}
