package cli

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/beanrow/beanrow/internal/control"
	"github.com/beanrow/beanrow/internal/jobs"
	"github.com/beanrow/beanrow/internal/logs"
	"github.com/beanrow/beanrow/queue"
)

// shownBody is how much of a body show prints for people.
const shownBody = 16 << 10

func showCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "show ID",
		Short:   "Show a job: its body, its attempts and why it failed",
		Example: "  beanrow show 42\n  beanrow show 42 --body | php worker.php",
		Args:    cobra.ExactArgs(1),
	}
	tube, asJSON := addTubeFlag(cmd), addJSONFlag(cmd)
	bare := cmd.Flags().Bool("body", false, "print only the body; into a pipe or a file, byte for byte")
	return withDesk(cmd, func(cmd *cobra.Command, d *desk, args []string) error {
		sel, out := jobs.Selection{Place: d.place, Tube: *tube, IDs: args}, cmd.OutOrStdout()
		if *asJSON && *bare {
			return control.Usagef("give --body or --json, not both")
		}
		if !*asJSON && !*bare {
			sel.MaxBody = shownBody
		}
		job, err := d.Show(cmd.Context(), sel)
		switch {
		case err != nil:
		case *asJSON:
			err = printJSON(out, job)
		case *bare && isTerminal(out):
			_, err = fmt.Fprintln(out, logs.Escape(string(job.Bytes())))
		case *bare:
			_, err = out.Write(job.Bytes())
		default:
			printJob(out, job)
		}
		return err
	})
}

func printJob(w io.Writer, job jobs.Job) {
	state := string(job.State)
	if job.State == queue.Delayed {
		state += ", ready in " + roughly(job.Delay)
	}
	t := newTable(w, "id", job.ID)
	t.row("tube", job.Tube)
	t.row("queue", job.Queue)
	t.row("state", state)
	t.row("priority", job.Priority)
	t.row("age", roughly(job.Age))
	t.row("attempts", job.Attempts)
	if job.Reason != "" {
		t.row("reason", job.Reason)
	}
	t.end()
	if job.Stderr != "" {
		printBlock(w, "stderr of the last failed run", job.Stderr)
	}
	title := fmt.Sprintf("body, %s bytes", comma(job.Size))
	if job.Cut {
		title += " (this is its start; --body prints all)"
	}
	printBlock(w, title, string(job.Bytes()))
}

// printBlock indents a job's text, so that it cannot pass for our own.
func printBlock(w io.Writer, title, text string) {
	fmt.Fprintf(w, "\n%s:\n", title)
	for line := range strings.Lines(logs.Escape(text)) {
		fmt.Fprintln(w, "  "+strings.TrimSuffix(line, "\n"))
	}
}
