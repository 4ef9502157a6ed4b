package cli

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/beanrow/beanrow/config"
	"github.com/beanrow/beanrow/internal/control"
	"github.com/beanrow/beanrow/internal/jobs"
	"github.com/beanrow/beanrow/queue"
)

type putFlags struct {
	priority     uint32
	delay, ttr   duration
	at           string
	lines, jsonl bool

	job   queue.NewJob // as the flags describe it, without a body or a delay
	ready time.Time    // from --at
}

func putCommand() *cobra.Command {
	f := putFlags{ttr: duration(queue.DefaultTTR)}
	cmd := &cobra.Command{
		Use:   "put TUBE [BODY]",
		Short: "Put a job, and print its id",
		Long: "Put a job, and print its id. Without BODY, the body is standard input, byte for byte.\n\n" +
			"With --jsonl, TUBE may be left out. If it or a flag is given, it overrides what the lines say.",
		Example: "  beanrow put emails '{\"to\": 7}' --delay 10m\n  beanrow put images < photo.jpg\n" +
			"  seq 1000 | beanrow put reports --lines\n  beanrow put --jsonl < backlog.jsonl",
		Args:    cobra.MaximumNArgs(2),
		PreRunE: func(cmd *cobra.Command, args []string) error { return asUsage(f.check(cmd, args)) },
	}
	cmd.Flags().Uint32Var(&f.priority, "priority", queue.DefaultPriority, "lower goes first")
	cmd.Flags().Var(&f.delay, "delay", "how long until the job is ready")
	cmd.Flags().StringVar(&f.at, "at", "",
		"the `time` when it is ready: 2030-01-31T09:00:00Z, or \"2030-01-31 09:00\" here")
	cmd.Flags().Var(&f.ttr, "ttr", "time to run, which matters only to consumers other than beanrow")
	cmd.Flags().BoolVar(&f.lines, "lines", false, "put one job for each line of standard input that is not blank")
	cmd.Flags().BoolVar(&f.jsonl, "jsonl", false, "put the jobs that standard input describes, as export writes them")
	return withDesk(cmd, f.run)
}

func (f *putFlags) check(cmd *cobra.Command, args []string) error {
	f.job = queue.NewJob{Priority: f.priority, TTR: time.Duration(f.ttr)}
	switch {
	case f.lines && f.jsonl:
		return errors.New("give --lines or --jsonl, not both")
	case (f.lines || f.jsonl) && len(args) == 2:
		return errors.New("--lines and --jsonl read standard input, so they take no BODY; for a file, write < FILE")
	case len(args) == 0 && !f.jsonl:
		return errors.New("name the tube: beanrow put TUBE [BODY]")
	case f.at != "" && cmd.Flag("delay").Changed:
		return errors.New("give --at or --delay, not both")
	case f.at != "":
		var err error
		if f.ready, err = parseTime(f.at); err != nil {
			return err
		}
	}
	if len(args) == 0 {
		return nil
	}
	f.job.Tube = args[0]
	return config.CheckAnyTube(f.job.Tube)
}

func (f *putFlags) run(cmd *cobra.Command, d *desk, args []string) (err error) {
	if len(args) < 2 && isTerminal(os.Stdin) {
		fmt.Fprintln(cmd.ErrOrStderr(), "Reading from the terminal; end with Ctrl-D.")
	}
	job := f.job
	switch {
	case f.lines:
		return f.putLines(cmd, d)
	case f.jsonl:
		return f.putJSONL(cmd, d)
	case len(args) == 2:
		job.Body = []byte(args[1])
	default:
		if job.Body, err = readBody(cmd, d, job.Tube); err != nil {
			return err
		}
	}
	job.Delay = f.delayNow()
	ids, err := d.Put(cmd.Context(), d.place, []queue.NewJob{job})
	if err == nil {
		fmt.Fprintln(cmd.OutOrStdout(), ids[0])
	}
	return err
}

// readBody stops at the bundled queue's limit, if the job is for that queue, rather than read and send a gigabyte.
func readBody(cmd *cobra.Command, d *desk, tube string) ([]byte, error) {
	var body bytes.Buffer
	for _, limit := range []int64{cmp.Or(d.maxBundled, control.MaxJobSize), control.MaxJobSize} {
		if _, err := io.CopyN(&body, cmd.InOrStdin(), limit+1-int64(body.Len())); errors.Is(err, io.EOF) {
			return body.Bytes(), nil
		} else if err != nil {
			return nil, fmt.Errorf("cannot read standard input: %w", err)
		}
		if at, _ := countJobs(cmd, d, jobs.Selection{Place: d.place, Tube: tube}, queue.Buried); at.Queue == config.Bundled {
			return nil, fmt.Errorf("%w: queue.max_job_size allows %s", queue.ErrTooBig, queue.FormatSize(limit))
		}
	}
	return nil, fmt.Errorf("%w: no queue takes more than %s", queue.ErrTooBig, queue.FormatSize(control.MaxJobSize))
}

// delayNow is the delay of a job that has just been read, which on a slow pipe is long after the command began.
func (f *putFlags) delayNow() time.Duration {
	if f.ready.IsZero() {
		return time.Duration(f.delay)
	}
	return max(time.Until(f.ready), 0)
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
