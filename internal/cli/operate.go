package cli

import (
	"cmp"
	"fmt"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/beanrow/beanrow/config"
	"github.com/beanrow/beanrow/internal/control"
	"github.com/beanrow/beanrow/internal/logs"
)

// operation makes a command send a request to the running instance and print its progress. Without fill, the
// arguments are the pools.
func operation(cmd *cobra.Command, request *control.Request, fill func(args []string) error) *cobra.Command {
	var timeout duration
	cmd.Flags().Var(&timeout, "timeout", "stop waiting after this long and exit 1; the command itself goes on")
	cmd.ValidArgsFunction = completePools
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		request.Pools, request.Timeout = args, time.Duration(timeout).Seconds()
		if fill != nil {
			if err := fill(args); err != nil {
				return err
			}
		}
		report := func(e control.Event) { printEvent(cmd, e) }
		client, err := connect(cmd)
		switch {
		case err != nil && request.Fleet:
			return restartFleetFromOutside(cmd, err, *request, report)
		case err != nil:
			return err
		}
		return client.Command(cmd.Context(), cmd.Name(), *request, report)
	}
	return cmd
}

func printEvent(cmd *cobra.Command, e control.Event) {
	if subject := cmp.Or(e.Host, e.Pool); subject != "" {
		e.Text = subject + ": " + e.Text
	}
	if e.Warning {
		warn(cmd, e.Text)
	} else {
		fmt.Fprintln(cmd.OutOrStdout(), logs.Escape(e.Text))
	}
}

func completePools(cmd *cobra.Command, _ []string, _ string) (names []string, _ cobra.ShellCompDirective) {
	if client, err := connect(cmd); err == nil {
		status, _ := client.Status(cmd.Context(), nil)
		for _, pool := range status.Pools {
			names = append(names, pool.Name)
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

func restartCommand() *cobra.Command {
	var request control.Request
	cmd := &cobra.Command{
		Use:   "restart [POOL...]",
		Short: "Have new workers take over, without a pause: the deploy hook",
		Long: "Have new workers take over, without a pause.\n\n" +
			"It exits 0 when the new code has booted and no old worker can start another job.\n" +
			"If the pool's check fails or the new code does not boot, the old workers stay and it exits 1.",
	}
	cmd.Flags().BoolVar(&request.Drain, "wait-drained", false, "also wait for the jobs that old workers are finishing")
	cmd.Flags().BoolVar(&request.Fleet, "fleet", false, "restart on each host of this app's queue, and report on each")
	return operation(cmd, &request, nil)
}

func reloadCommand() *cobra.Command {
	var request control.Request
	cmd := &cobra.Command{Use: "reload", Short: "Read the file again, and apply what has changed", Args: cobra.NoArgs}
	cmd.Flags().BoolVar(&request.DryRun, "dry-run", false, "only show what would change")
	return operation(cmd, &request, nil)
}

func scaleCommand() *cobra.Command {
	var request control.Request
	cmd := &cobra.Command{
		Use:   "scale POOL N|auto",
		Short: "Set the number of a pool's workers",
		Long: "Set the number of a pool's workers. Idle ones retire first, and the others keep their pids.\n\n" +
			`The number holds until a reload changes numprocs, or "auto" gives control back to the file.`,
		Args: cobra.ExactArgs(2),
	}
	return operation(cmd, &request, func(args []string) error {
		if request.Pools = args[:1]; args[1] == "auto" {
			return nil
		}
		workers, err := strconv.Atoi(args[1])
		if err != nil {
			return control.Usagef(`%q is not a number of workers, or "auto"`, args[1])
		}
		request.Workers = &workers
		return nil
	})
}

func poolCommands() (commands []*cobra.Command) {
	for _, c := range [][2]string{
		{"pause [POOL...]", "Start no more jobs; the workers stay, and running jobs finish"},
		{"resume [POOL...]", "Start jobs again after a pause or a tripped breaker"},
		{"start [POOL[:SLOT]...]", "Start what is stopped, and wait until it has booted"},
		{"stop [POOL[:SLOT]...]", "End workers after their jobs, and wait for that"},
	} {
		commands = append(commands, operation(&cobra.Command{Use: c[0], Short: c[1]}, &control.Request{}, nil))
	}
	return commands
}

func signalCommand() *cobra.Command {
	var request control.Request
	cmd := &cobra.Command{
		Use: "signal SIGNAL POOL[:SLOT]...", Short: "Send a signal to workers", Args: cobra.MinimumNArgs(2),
		Example: "  beanrow signal USR2 php-fpm\n  beanrow signal HUP all",
	}
	return operation(cmd, &request, func(args []string) error {
		signal, err := config.ParseSignal(args[0])
		request.Pools = args[1:]
		if swapped, other := config.ParseSignal(args[len(args)-1]); err != nil && other == nil {
			signal, err, request.Pools = swapped, nil, args[:len(args)-1]
		}
		request.Signal = int(signal)
		return asUsage(err)
	})
}

func shutdownCommand() *cobra.Command {
	var request control.Request
	cmd := &cobra.Command{
		Use: "shutdown", Short: "Stop beanrow after the running jobs, and wait for that", Args: cobra.NoArgs,
	}
	cmd.Flags().BoolVar(&request.Force, "force", false, "cut running jobs short; they go back unspent")
	return operation(cmd, &request, nil)
}
