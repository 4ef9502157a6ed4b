package cli

import (
	"fmt"
	"os"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/beanrow/beanrow/config"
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
				preflight(cmd, fmt.Sprintf("pool %q", pool.Name), pool.Process)
			}
			for _, schedule := range cfg.Schedules {
				preflight(cmd, fmt.Sprintf("schedule %q", schedule.Name), schedule.Process)
			}
			preflight(cmd, "alerts", cfg.Alerts.Process)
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

// preflight warns of what would keep a command, if there is one, from starting on this machine.
func preflight(cmd *cobra.Command, owner string, process config.Process) {
	if len(process.Command) == 0 {
		return
	}
	if err := supervisor.Preflight(process, os.Environ()); err != nil {
		warn(cmd, owner+": "+err.Error())
	}
}
