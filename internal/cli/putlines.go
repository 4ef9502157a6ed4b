package cli

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"
	"golang.org/x/sync/semaphore"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/beanrow/beanrow/internal/control"
	"github.com/beanrow/beanrow/internal/jobs"
	"github.com/beanrow/beanrow/queue"
)

func (f *putFlags) putLines(cmd *cobra.Command, d *desk) error {
	out := bufio.NewWriter(cmd.OutOrStdout())
	_, err := putEachLine(cmd, d, func(line []byte) (queue.NewJob, error) {
		job := f.job
		job.Body, job.Delay = bytes.Clone(bytes.TrimRight(line, " \r")), f.delayNow()
		return job, nil
	}, func(ids []string) {
		for _, id := range ids {
			fmt.Fprintln(out, id)
		}
		_ = out.Flush() // the jobs matter more than their ids
	})
	return err
}

func (f *putFlags) putJSONL(cmd *cobra.Command, d *desk) error {
	given := cmd.Flags().Changed
	priority, ttr, delay := given("priority"), given("ttr"), given("delay") || given("at")
	meter, put := newProgress(cmd), 0
	count, err := putEachLine(cmd, d, func(line []byte) (queue.NewJob, error) {
		job, err := jobs.ParseLine(line)
		if job.Tube = cmp.Or(f.job.Tube, job.Tube); err == nil && job.Tube == "" {
			err = errors.New(`"tube" is missing; add it, or name one: beanrow put TUBE --jsonl`)
		}
		if priority {
			job.Priority = f.job.Priority
		}
		if ttr {
			job.TTR = f.job.TTR
		}
		if delay && job.Buried == nil {
			job.Delay = f.delayNow()
		}
		return job, err
	}, func(ids []string) {
		put += len(ids)
		meter.show("put " + countOfJobs(put))
	})
	if meter.end(); err == nil {
		fmt.Fprintln(cmd.OutOrStdout(), "put", countOfJobs(count))
	}
	return err
}

// aheadBytes bounds the jobs that are read ahead.
const aheadBytes = 2 * control.MaxBatch

// numberedJob is a job with the line of the input that it came from.
type numberedJob struct {
	queue.NewJob
	line int
	err  error // in place of the job
}

func (j numberedJob) weight() int64 { return min(int64(len(j.Body)), aheadBytes) }

// putEachLine reads ahead while a batch is on its way, and never waits to fill one, so a slow pipe's jobs go at once.
// It stops at the first line that fails, so that the input can be taken up again from there.
func putEachLine(
	cmd *cobra.Command, d *desk, parse func([]byte) (queue.NewJob, error), stored func(ids []string),
) (count int, _ error) {
	read, room := make(chan numberedJob, control.MaxBatchJobs), semaphore.NewWeighted(aheadBytes)
	go readJobs(cmd.InOrStdin(), parse, room, read)

	for next := range read {
		var batch []queue.NewJob
		var lines []int
		var weight int64
		for next.err == nil {
			batch, lines, weight = append(batch, next.NewJob), append(lines, next.line), weight+next.weight()
			if len(read) == 0 || len(batch) == control.MaxBatchJobs || weight >= control.MaxBatch {
				break
			}
			next = <-read
		}
		if len(batch) > 0 {
			ids, err := d.Put(cmd.Context(), d.place, batch)
			stored(ids)
			if count += len(ids); err != nil {
				next.line, next.err = lines[min(len(ids), len(lines)-1)], err
			}
			room.Release(weight)
		}
		if next.err != nil {
			return count, stoppedAt(next, count)
		}
	}
	return count, nil
}

func stoppedAt(job numberedJob, count int) error {
	rest := "that line and those after it were not"
	if errors.Is(job.err, control.ErrUnanswered) {
		rest = "some from that line on may have been too"
	}
	return fmt.Errorf("line %d: %w\n%s put; %s", job.line, job.err, english.Plural(count, "job was", "jobs were"), rest)
}

// errInnerReturn keeps a file with the line ends of an old Mac from becoming one job.
var errInnerReturn = errors.New(`it has a carriage return inside; if that ends a line, pipe the input through ` +
	`tr '\r' '\n', and if it belongs to the body, write it as \r with --jsonl`)

func readJobs(r io.Reader, parse func([]byte) (queue.NewJob, error), room *semaphore.Weighted, out chan<- numberedJob) {
	defer close(out)
	input := bufio.NewScanner(transform.NewReader(r, unicode.BOMOverride(transform.Nop)))
	input.Buffer(make([]byte, 64<<10), control.MaxJobSize)
	job := numberedJob{line: 1}
	for ; input.Scan(); job.line++ {
		if len(bytes.TrimSpace(input.Bytes())) == 0 {
			continue
		}
		if job.NewJob, job.err = parse(input.Bytes()); bytes.IndexByte(bytes.TrimSpace(input.Bytes()), '\r') >= 0 {
			job.err = errInnerReturn
		}
		_ = room.Acquire(context.Background(), job.weight())
		if out <- job; job.err != nil {
			return
		}
	}
	if job.err = input.Err(); errors.Is(job.err, bufio.ErrTooLong) {
		job.err = fmt.Errorf("%w: a line may have %s", queue.ErrTooBig, queue.FormatSize(control.MaxJobSize))
	}
	if job.err != nil {
		out <- job
	}
}
