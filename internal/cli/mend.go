package cli

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/beanrow/beanrow/internal/control"
	"github.com/beanrow/beanrow/internal/jobs"
	"github.com/beanrow/beanrow/internal/logs"
	"github.com/beanrow/beanrow/queue"
)

func kickCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "kick TUBE",
		Short: "Run buried jobs again, with all their attempts ahead of them",
		Example: "  beanrow kick emails\n  beanrow kick emails --id 42\n  beanrow kick emails --grep timeout --limit 100\n" +
			"  beanrow kick emails --state delayed",
	}
	chosen, asJSON := newSelection(cmd, "buried, delayed (default buried)", 0), addJSONFlag(cmd)
	ids := cmd.Flags().StringSlice("id", nil, "only the buried or delayed jobs with these `ids`")
	return withDesk(cmd, func(cmd *cobra.Command, d *desk, args []string) error {
		sel := chosen.of(d, args[0])
		sel.IDs = *ids
		return mend(cmd, d.Kick, sel, "kicked", *asJSON)
	})
}

func deleteCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "delete ID...",
		Short: "Delete jobs that are not running",
		Long: "Delete jobs that are not running. Where pools use several queues, each has ids of its own, so --tube,\n" +
			"--pool or --queue must say which is meant.",
		Args: cobra.MinimumNArgs(1),
	}
	tube, asJSON := addTubeFlag(cmd), addJSONFlag(cmd)
	return withDesk(cmd, func(cmd *cobra.Command, d *desk, args []string) error {
		return mend(cmd, d.Delete, jobs.Selection{Place: d.place, Tube: *tube, IDs: args}, "deleted", *asJSON)
	})
}

func purgeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "purge TUBE --state STATE",
		Short:   "Delete all the jobs of a tube that are in a state",
		Long:    "Delete all the jobs of a tube that are in a state. It asks first. Jobs that are running stay.",
		Example: "  beanrow purge emails --state buried\n  beanrow purge emails --state ready,delayed --grep spam --yes",
	}
	chosen, asJSON := newSelection(cmd, "ready, delayed, buried", 0), addJSONFlag(cmd)
	yes := cmd.Flags().BoolP("yes", "y", false, "do not ask")
	return withDesk(cmd, func(cmd *cobra.Command, d *desk, args []string) error {
		sel := chosen.of(d, args[0])
		if len(sel.States) == 0 || slices.Contains(sel.States, queue.Reserved) {
			return control.Usagef("say which jobs to delete: --state ready, delayed or buried, or several with commas")
		}
		if !*yes {
			found, err := countJobs(cmd, d, sel, sel.States...)
			if err != nil {
				return err
			}
			if err := confirmPurge(cmd, sel, found); err != nil {
				return err
			}
			sel.Queue = found.Queue // the one that the question named
		}
		return mend(cmd, d.Purge, sel, "deleted", *asJSON)
	})
}

func confirmPurge(cmd *cobra.Command, sel jobs.Selection, found jobs.Progress) error {
	states := make([]string, len(sel.States))
	for i, state := range sel.States {
		states[i] = string(state)
	}
	what := fmt.Sprintf("the %s %s %s in tube %s on %s", comma(found.Total), english.OxfordWordSeries(states, "and"),
		english.PluralWord(found.Total, "job", ""), sel.Tube, found.Queue)
	if sel.Grep != "" || sel.Reason != nil || sel.Limit > 0 {
		what = "what the flags choose among " + what
	}
	if !isTerminal(cmd.InOrStdin()) {
		return control.Usagef("this would delete %s; there is no terminal to ask on, so add --yes", what)
	}
	fmt.Fprintf(cmd.ErrOrStderr(), "Delete %s? This cannot be undone. [y/N] ", logs.Escape(what))
	answer, _ := bufio.NewReader(cmd.InOrStdin()).ReadString('\n')
	if answer = strings.ToLower(strings.TrimSpace(answer)); answer != "y" && answer != "yes" {
		fmt.Fprintln(cmd.ErrOrStderr(), "Nothing was deleted.")
		return exitCode(exitFailed)
	}
	return nil
}

type mending func(context.Context, jobs.Selection, func(jobs.Progress)) (jobs.Progress, error)

// mend lets the batch under way finish after an interrupt. A kick on beanstalkd would otherwise leave twins.
func mend(cmd *cobra.Command, change mending, sel jobs.Selection, verb string, asJSON bool) error {
	ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop)
	meter := newProgress(cmd)
	result, err := change(ctx, sel, meter.of(verb))
	meter.end()
	switch {
	case err != nil && ctx.Err() != nil:
		return fmt.Errorf("interrupted; %s at least %s", verb, countOfJobs(result.Count))
	case err != nil && result.Count > 0:
		return fmt.Errorf("%w\nIt had %s %s by then", err, verb, countOfJobs(result.Count))
	case err != nil:
		return err
	case asJSON:
		err = printJSON(cmd.OutOrStdout(), result)
	default:
		fmt.Fprintln(cmd.OutOrStdout(), verb, countOfJobs(result.Count))
	}
	for _, skip := range result.Skipped {
		fmt.Fprintln(cmd.ErrOrStderr(), "beanrow:", logs.Escape(skip.Reason))
		err = exitCode(exitFailed)
	}
	return err
}
