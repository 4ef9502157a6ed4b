// Package cli is the command line. Each command has a file, and is named in commands.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/beanrow/beanrow/config"
	"github.com/beanrow/beanrow/internal/control"
	"github.com/beanrow/beanrow/internal/logs"
)

// The exit codes.
const (
	exitFailed     = 1
	exitUsage      = 2
	exitNotRunning = 3
)

type group struct {
	title    string
	commands []*cobra.Command
}

func commands() []group {
	return []group{
		{"Start:", []*cobra.Command{
			initCommand(),
			checkCommand(),
			runCommand(),
			serveCommand(),
			importCommand(),
		}},
		{"Operate:", slices.Concat(
			[]*cobra.Command{statusCommand(), restartCommand(), reloadCommand(), scaleCommand()},
			poolCommands(),
			[]*cobra.Command{signalCommand(), logsCommand(), healthCommand(), shutdownCommand()},
		)},
		{"Jobs:", []*cobra.Command{
			putCommand(),
			tubesCommand(),
			jobsCommand(),
			showCommand(),
			buriedCommand(),
			failuresCommand(),
			kickCommand(),
			deleteCommand(),
			purgeCommand(),
			exportCommand(),
		}},
		{"Other:", []*cobra.Command{
			dashboardCommand(),
			supervisorctlCommand(),
			repairCommand(),
			sdkCommand(),
			schemaCommand(),
			versionCommand(),
		}},
	}
}

// Root returns the whole tree of commands.
func Root() *cobra.Command {
	cobra.EnableCommandSorting = false
	root := &cobra.Command{
		Use:   "beanrow",
		Short: "Run queue workers: hand them jobs, keep slow jobs alive, and restart them without a pause",
		Long: "beanrow runs the worker commands in workers.yaml, hands them jobs, and turns their results into delete,\n" +
			"retry or bury.\n\nExit codes: 0 done, 1 failed, 2 wrong usage or configuration, 3 not running.",
		Version: version(), SilenceErrors: true, SilenceUsage: true,
	}
	root.PersistentFlags().StringP("config", "c", defaultFile, "the `file`: a workers.yaml, or supervisord's")
	addSettings(root.PersistentFlags(), "state-dir")
	for _, g := range commands() {
		root.AddGroup(&cobra.Group{ID: g.title, Title: g.title})
		for _, command := range g.commands {
			command.GroupID = g.title
			root.AddCommand(command)
		}
	}
	root.SetHelpCommandGroupID("Other:")
	root.SetCompletionCommandGroupID("Other:")
	return root
}

// addSettings defines the flags of some global settings, or of all but the state directory, which every command has.
func addSettings(flags *pflag.FlagSet, names ...string) {
	all := pflag.NewFlagSet("", pflag.ContinueOnError)
	config.AddFlags(all)
	all.VisitAll(func(flag *pflag.Flag) {
		if slices.Contains(names, flag.Name) || names == nil && flag.Name != "state-dir" {
			flags.AddFlag(flag)
		}
	})
}

// Main runs a command line and returns its exit code.
func Main(args []string) int {
	root := Root()
	if filepath.Base(args[0]) == "supervisorctl" {
		args = slices.Insert(args, 1, "supervisorctl")
	}
	root.SetArgs(args[1:])
	understood := false
	root.PersistentPreRun = func(*cobra.Command, []string) { understood = true }
	command, err := root.ExecuteContextC(context.Background())
	if code, silent := errors.AsType[exitCode](err); silent || err == nil {
		return int(code)
	}
	_, problems := errors.AsType[config.Problems](err)
	if !problems {
		fmt.Fprint(os.Stderr, "beanrow: ")
	}
	fmt.Fprintln(os.Stderr, logs.Escape(err.Error()))
	switch {
	case !understood:
		fmt.Fprintf(os.Stderr, "Run \"%s --help\" for usage.\n", command.CommandPath())
		return exitUsage
	case errors.Is(err, control.ErrNotRunning):
		return exitNotRunning
	case control.AsError(err).Usage:
		return exitUsage
	}
	return exitFailed
}

// exitCode ends a command that has already said all there is to say.
type exitCode int

func (c exitCode) Error() string { return "exit code " + strconv.Itoa(int(c)) }

// asUsage blames an error on what the user gave, as for a configuration file that is missing.
func asUsage(err error) error {
	if _, problems := errors.AsType[config.Problems](err); err == nil || problems {
		return err
	}
	return control.Usagef("%s", err)
}
