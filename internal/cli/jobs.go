package cli

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/beanrow/beanrow/internal/jobs"
	"github.com/beanrow/beanrow/queue"
)

func jobsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "jobs TUBE",
		Short:   "List the jobs in a tube",
		Long:    "List the jobs in a tube. Looking never reserves a job or spends an attempt.",
		Example: "  beanrow jobs emails --state buried\n  beanrow jobs emails --grep alice@example.com --limit 0 --json",
	}
	chosen, asJSON := newSelection(cmd, "ready, delayed, reserved, buried (default all)", 50), addJSONFlag(cmd)
	return withDesk(cmd, func(cmd *cobra.Command, d *desk, args []string) error {
		sel, list := chosen.of(d, args[0]), jobArray
		if !*asJSON {
			sel.MaxBody, list = 4*cellWidth, jobTable
		}
		result, err := printJobs(cmd, d, sel, list, "listed")
		if err == nil && result.More {
			fmt.Fprintf(cmd.ErrOrStderr(), "These are the first %s; --limit 0 lists all.\n", countOfJobs(result.Count))
		}
		return err
	})
}

// countJobs finds the queue of a selection's tube, and how many jobs it has in some states.
func countJobs(cmd *cobra.Command, d *desk, sel jobs.Selection, states ...queue.State) (jobs.Progress, error) {
	sel = jobs.Selection{Place: sel.Place, Tube: sel.Tube, States: states, Limit: 1, MaxBody: 1}
	return d.List(cmd.Context(), sel, func(jobs.Progress) {}, func(*jobs.Job) error { return nil })
}

// listing prints any number of jobs in bounded memory.
type listing func(context.Context, *desk, jobs.Selection, func(jobs.Progress), io.Writer) (jobs.Progress, error)

func printJobs(cmd *cobra.Command, d *desk, sel jobs.Selection, list listing, verb string) (jobs.Progress, error) {
	meter := newProgress(cmd)
	out := bufio.NewWriterSize(afterProgress{cmd.OutOrStdout(), meter, isTerminal(cmd.OutOrStdout())}, 64<<10)
	result, err := list(cmd.Context(), d, sel, meter.of(verb), out)
	if meter.end(); err != nil && result.Count == 0 {
		return result, err
	}
	return result, cmp.Or(err, out.Flush())
}

// afterProgress keeps output from landing in the line of progress, where both go to the terminal.
type afterProgress struct {
	io.Writer
	meter    *progress
	terminal bool
}

func (w afterProgress) Write(text []byte) (int, error) {
	if w.terminal {
		w.meter.end()
		w.meter.terminal = false
	}
	return w.Writer.Write(text)
}

func jobLines(
	ctx context.Context, d *desk, sel jobs.Selection, report func(jobs.Progress), w io.Writer,
) (jobs.Progress, error) {
	return d.Export(ctx, sel, report, inertJSON{w})
}

func jobArray(
	ctx context.Context, d *desk, sel jobs.Selection, report func(jobs.Progress), w io.Writer,
) (jobs.Progress, error) {
	fmt.Fprint(w, "[")
	defer fmt.Fprintln(w, "]")
	return jobLines(ctx, d, sel, report, &commaWriter{Writer: w})
}

// commaWriter puts a comma between two writes.
type commaWriter struct {
	io.Writer
	before string
}

func (w *commaWriter) Write(text []byte) (int, error) {
	fmt.Fprint(w.Writer, w.before)
	w.before = ","
	return w.Writer.Write(text)
}

func jobTable(
	ctx context.Context, d *desk, sel jobs.Selection, report func(jobs.Progress), w io.Writer,
) (jobs.Progress, error) {
	const alignedRows = 1000 // a table holds its rows until it has aligned them
	t, rows := newTable(w, "ID", "STATE", "PRIORITY", "AGE", "ATTEMPTS", "REASON", "BODY"), 0
	defer t.end()
	return d.List(ctx, sel, report, func(job *jobs.Job) error {
		state := string(job.State)
		if job.State == queue.Delayed {
			state += " " + roughly(job.Delay)
		}
		t.row(job.ID, state, job.Priority, roughly(job.Age), job.Attempts, clip(job.Reason), clip(string(job.Bytes())))
		if rows++; rows%alignedRows == 0 {
			return t.writer.Flush()
		}
		return nil
	})
}

// cellWidth is how many characters of a reason or a body a table shows.
const cellWidth = 60

func clip(text string) string {
	count := 0
	for i := range text {
		if count++; count == cellWidth && len(text)-i > 1 {
			return text[:i] + "…"
		}
	}
	return text
}
