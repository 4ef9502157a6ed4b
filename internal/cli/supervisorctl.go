package cli

import (
	"net/url"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/beanrow/beanrow/config"
	"github.com/beanrow/beanrow/internal/control"
	"github.com/beanrow/beanrow/internal/supervisorctl"
)

// The files that supervisorctl looks for.
var (
	localSupervisordFiles  = []string{"supervisord.conf", "etc/supervisord.conf"}
	systemSupervisordFiles = []string{"/etc/supervisord.conf", "/etc/supervisor/supervisord.conf"}
)

func supervisorctlCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "supervisorctl [ACTION [ARGUMENT...]]",
		Short: "Take supervisorctl's commands, and answer with its output and exit codes",
		Long: "Take supervisorctl's commands, and answer with its output and exit codes.\n" +
			"A symlink to beanrow that is named supervisorctl does the same.\n\n" + supervisorctl.Help,
	}
	flags := cmd.Flags()
	flags.SetInterspersed(false) // the -f of "tail -f" belongs to the action
	flags.SetNormalizeFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		if name == "configuration" {
			name = "config"
		}
		return pflag.NormalizedName(name)
	})
	server := flags.StringP("serverurl", "s", "", "ignored, but refused if the `url` is another host's")
	flags.StringP("username", "u", "", "ignored")
	flags.StringP("password", "p", "", "ignored")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if !isLocal(*server) {
			return control.Usagef("--serverurl must be on this host: beanrow is controlled through a local socket; use ssh")
		}
		shell := supervisorctl.Shell{
			Stdin: cmd.InOrStdin(), Stdout: cmd.OutOrStdout(), Stderr: cmd.ErrOrStderr(),
			Connect: func() (*control.Client, error) { return connectAsSupervisorctl(cmd) },
		}
		return exitCode(shell.Run(cmd.Context(), args))
	}
	return cmd
}

func isLocal(server string) bool {
	address, err := url.Parse(server)
	return server == "" || err == nil &&
		(address.Scheme == "unix" || slices.Contains([]string{"localhost", "127.0.0.1", "::1"}, address.Hostname()))
}

// connectAsSupervisorctl lets no file in the working directory hide the instance, since deploy scripts run anywhere.
// A script that names the system's file means the system's supervisor, also once that runs a workers.yaml.
func connectAsSupervisorctl(cmd *cobra.Command) (*control.Client, error) {
	likely := slices.Concat(localSupervisordFiles, systemSupervisordFiles, []string{defaultFile})
	if path := configPath(cmd); slices.Contains(systemSupervisordFiles, path) {
		likely = []string{path}
	} else if cmd.Flag("config").Changed {
		return connect(cmd)
	}
	cfg, err := config.Globals("", cmd.Flags())
	if err != nil {
		return nil, err
	}
	if here, err := globals(cmd); err == nil && here.StateDir != "" {
		cfg = here
	}
	return connectTo(cmd, cfg, likely...)
}
