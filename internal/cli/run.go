package cli

import (
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/beanrow/beanrow/config"
	"github.com/beanrow/beanrow/internal/app"
	"github.com/beanrow/beanrow/internal/guardian"
)

func runCommand() *cobra.Command {
	var untilEmpty bool
	cmd := &cobra.Command{
		Use:   "run",
		Short: "Run the pools of a configuration, in the foreground",
		Long: "Run the pools of a configuration, in the foreground.\n\n" +
			"TERM, INT and QUIT shut down after the running jobs; a second one cuts those short and hands them back.\n" +
			"HUP reloads the file, USR1 makes the bundled queue refuse puts, and USR2 reopens the log files.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if !guardian.Guarded() {
				code, err := guardian.Guard()
				if err != nil {
					return err
				}
				return exitCode(code)
			}
			return runGuarded(cmd, untilEmpty)
		},
	}
	cmd.Flags().BoolVar(&untilEmpty, "until-empty", false,
		"exit when the pools' tubes have no ready, delayed or reserved job")
	addSettings(cmd.Flags())
	return cmd
}

func runGuarded(cmd *cobra.Command, untilEmpty bool) error {
	ward, err := guardian.Attach()
	if err != nil {
		return err
	}
	cfg, err := load(cmd, configPath(cmd))
	if err != nil {
		return err
	}
	// These keep the name that the folder was entered by, so that they follow a deploy which deletes it.
	folder, path := absolute("."), absolute(cfg.Path)
	reload := func() (*config.Config, error) {
		if os.Chdir(folder) != nil {
			_ = os.Chdir("/")
		}
		return load(cmd, path)
	}
	return app.Run(cmd.Context(), app.Options{
		Config: cfg, Load: reload,
		UntilEmpty: untilEmpty, Version: version(), Invocation: invocation(cmd), Stderr: cmd.ErrOrStderr(),
		Pid: ward.Pid, Signals: ward.Signals, Notify: ward.Notify, Watchdog: ward.Watchdog,
	})
}

// invocation is how to reach this instance from another terminal in the same folder.
func invocation(cmd *cobra.Command) string {
	words := []string{config.Quote(os.Args[0])}
	if strings.Contains(os.Args[0], "go-build") {
		words[0] = "go run ./cmd/beanrow"
	}
	for _, name := range []string{"config", "state-dir"} {
		if flag := cmd.Flag(name); flag.Changed {
			words = append(words, "--"+name, config.Quote(flag.Value.String()))
		}
	}
	return strings.Join(words, " ")
}
