package cli

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"
	"golang.org/x/term"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/beanrow/beanrow/config"
	"github.com/beanrow/beanrow/internal/control"
	"github.com/beanrow/beanrow/queue"
)

type putFlags struct {
	priority   uint32
	delay, ttr duration
	at         string
	lines      bool
}

func putCommand() *cobra.Command {
	f := putFlags{ttr: duration(queue.DefaultTTR)}
	cmd := &cobra.Command{
		Use:   "put TUBE [BODY]",
		Short: "Put a job, and print its id",
		Long:  "Put a job, and print its id. Without BODY, the body is standard input, byte for byte.",
		Example: "  beanrow put emails '{\"to\": 7}' --delay 10m\n  beanrow put images < photo.jpg\n" +
			"  seq 1000 | beanrow put reports --lines",
		Args: cobra.RangeArgs(1, 2),
		RunE: func(cmd *cobra.Command, args []string) error { return f.run(cmd, args) },
	}
	cmd.Flags().Uint32Var(&f.priority, "priority", queue.DefaultPriority, "lower goes first")
	cmd.Flags().Var(&f.delay, "delay", "how long until the job is ready")
	cmd.Flags().StringVar(&f.at, "at", "", "the `time` when it is ready: 2030-01-31T09:00:00Z, or \"2030-01-31 09:00\" here")
	cmd.Flags().Var(&f.ttr, "ttr", "time to run, which matters only to consumers other than beanrow")
	cmd.Flags().BoolVar(&f.lines, "lines", false, "put one job for each line of standard input that is not blank")
	addPlaceFlags(cmd)
	return cmd
}

func (f *putFlags) run(cmd *cobra.Command, args []string) error {
	job, err := f.template(cmd, args)
	if err != nil {
		return asUsage(err)
	}
	desk, err := openDesk(cmd)
	if err != nil {
		return err
	}
	defer desk.close()
	put := func(ctx context.Context, batch []queue.NewJob) ([]string, error) {
		ids, err := desk.Put(ctx, desk.place, batch)
		return ids, err
	}
	if len(args) == 1 && term.IsTerminal(int(os.Stdin.Fd())) {
		fmt.Fprintln(cmd.ErrOrStderr(), "Reading from the terminal; end with Ctrl-D.")
	}
	if f.lines {
		return putLines(cmd, put, job)
	}
	if len(args) == 2 {
		job.Body = []byte(args[1])
	} else if job.Body, err = io.ReadAll(io.LimitReader(cmd.InOrStdin(), control.MaxJobSize+1)); err != nil {
		return fmt.Errorf("cannot read standard input: %w", err)
	} else if len(job.Body) > control.MaxJobSize {
		return fmt.Errorf("%w: no queue takes more than %s", queue.ErrTooBig, config.FormatSize(control.MaxJobSize))
	}
	ids, err := put(cmd.Context(), []queue.NewJob{job})
	if err == nil {
		fmt.Fprintln(cmd.OutOrStdout(), ids[0])
	}
	return err
}

// template is the job to put, without its body.
func (f *putFlags) template(cmd *cobra.Command, args []string) (queue.NewJob, error) {
	job := queue.NewJob{Tube: args[0], Priority: f.priority, Delay: time.Duration(f.delay), TTR: time.Duration(f.ttr)}
	switch {
	case f.lines && len(args) == 2:
		return job, errors.New("--lines reads standard input, so it takes no BODY")
	case f.at != "" && cmd.Flag("delay").Changed:
		return job, errors.New("give --at or --delay, not both")
	case f.at != "":
		at, err := parseTime(f.at)
		if err != nil {
			return job, err
		}
		job.Delay = max(time.Until(at), 0)
	}
	return job, config.CheckAnyTube(job.Tube)
}

func parseTime(text string) (time.Time, error) {
	for _, layout := range []string{
		time.RFC3339, "2006-01-02 15:04:05Z07:00", "2006-01-02T15:04Z07:00", time.DateTime, "2006-01-02T15:04:05",
		"2006-01-02 15:04", "2006-01-02T15:04", time.DateOnly,
	} {
		if at, err := time.ParseInLocation(layout, text, time.Local); err == nil {
			return at, nil
		}
	}
	return time.Time{}, fmt.Errorf(`--at: %q is not a time; write 2030-01-31T09:00:00Z, or "2030-01-31 09:00" in this `+
		"machine's zone", text)
}

type putFunc func(context.Context, []queue.NewJob) ([]string, error)

// numberedJob is a job with the line of the input that it came from.
type numberedJob struct {
	queue.NewJob
	line int
}

// putLines reads ahead while a batch is on its way, and never waits to fill one, so a slow pipe's jobs go at once.
func putLines(cmd *cobra.Command, put putFunc, job queue.NewJob) error {
	const batchSize = 4096
	input := bufio.NewScanner(transform.NewReader(cmd.InOrStdin(), unicode.BOMOverride(transform.Nop)))
	input.Buffer(make([]byte, 64<<10), control.MaxJobSize)
	jobs, line := make(chan numberedJob, batchSize), 1
	go func() {
		defer close(jobs)
		for ; input.Scan(); line++ {
			if job.Body = bytes.TrimRight(input.Bytes(), " \r"); len(bytes.TrimSpace(job.Body)) > 0 {
				job.Body = bytes.Clone(job.Body)
				jobs <- numberedJob{job, line}
			}
		}
	}()

	out, count := bufio.NewWriter(cmd.OutOrStdout()), 0
	stopped := func(line int, err error) error {
		return fmt.Errorf("line %d: %w\n%s put; that line and those after it were not", line, err,
			english.Plural(count, "job was", "jobs were"))
	}
	for first := range jobs {
		batch, lines, size := []queue.NewJob{first.NewJob}, []int{first.line}, 0
		for len(jobs) > 0 && len(batch) < batchSize && size < control.MaxBatch {
			next := <-jobs
			batch, lines, size = append(batch, next.NewJob), append(lines, next.line), size+len(next.Body)
		}
		ids, err := put(cmd.Context(), batch)
		for _, id := range ids {
			fmt.Fprintln(out, id)
		}
		_ = out.Flush() // the jobs matter more than their ids
		if count += len(ids); err != nil {
			return stopped(lines[len(ids)], err)
		}
	}
	if err := input.Err(); err != nil {
		return stopped(line, err)
	}
	return nil
}
