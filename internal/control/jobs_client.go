package control

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/url"
	"strconv"

	"github.com/beanrow/beanrow/internal/jobs"
	"github.com/beanrow/beanrow/queue"
	"github.com/beanrow/beanrow/supervisor"
)

// The methods here are those of jobs.Desk, through the instance.

func placeQuery(place jobs.Place) url.Values {
	return url.Values{"queue": {place.Queue}, "pool": {place.Pool}}
}

// ErrUnanswered marks a put that was sent, and of which nobody knows what became.
var ErrUnanswered = errors.New("beanrow went away before it had answered")

// Put stores jobs.
func (c *Client) Put(ctx context.Context, place jobs.Place, batch []queue.NewJob) ([]string, error) {
	var result PutResult
	err := c.fetch(ctx, "/api/put?"+placeQuery(place).Encode(), encodeBatch(batch), &result)
	if _, refused := errors.AsType[*Error](err); refused {
		return nil, err
	} else if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrUnanswered, err)
	}
	return result.IDs, result.Error.orNil()
}

// Tubes counts the jobs in each tube.
func (c *Client) Tubes(ctx context.Context, place jobs.Place) (census jobs.Census, err error) {
	err = c.ask(ctx, "/api/tubes?"+placeQuery(place).Encode(), &census)
	return census, err
}

// Reasons groups buried jobs.
func (c *Client) Reasons(ctx context.Context, place jobs.Place, tube string) (reasons jobs.Reasons, err error) {
	query := placeQuery(place)
	query.Set("tube", tube)
	err = c.fetch(ctx, "/api/reasons?"+query.Encode(), nil, &reasons)
	return reasons, err
}

// Show returns one job.
func (c *Client) Show(ctx context.Context, sel jobs.Selection) (job jobs.Job, err error) {
	query := placeQuery(sel.Place)
	query["id"], query["tube"], query["max_body"] = sel.IDs, []string{sel.Tube}, []string{strconv.Itoa(sel.MaxBody)}
	err = c.fetch(ctx, "/api/job?"+query.Encode(), nil, &job)
	return job, err
}

// Failures lists the latest runs that failed.
func (c *Client) Failures(ctx context.Context, filter jobs.FailureFilter) (list []supervisor.Failure, err error) {
	err = c.ask(ctx, "/api/failures?"+url.Values{
		"pool": {filter.Pool}, "tube": {filter.Tube}, "final": {strconv.FormatBool(filter.Final)},
		"limit": {strconv.Itoa(filter.Limit)},
	}.Encode(), &list)
	return list, err
}

// List calls each with the chosen jobs.
func (c *Client) List(
	ctx context.Context, sel jobs.Selection, report func(jobs.Progress), each func(*jobs.Job) error,
) (jobs.Progress, error) {
	return c.operate(ctx, "list", sel, report, func(line []byte) error {
		var job jobs.Job
		if err := json.Unmarshal(line, &job); err != nil {
			return err
		}
		return each(&job)
	})
}

// Export passes the lines on unread, one with each write.
func (c *Client) Export(
	ctx context.Context, sel jobs.Selection, report func(jobs.Progress), w io.Writer,
) (jobs.Progress, error) {
	return c.operate(ctx, "list", sel, report, func(line []byte) error {
		_, err := w.Write(line)
		return err
	})
}

// Kick makes jobs ready.
func (c *Client) Kick(ctx context.Context, sel jobs.Selection, report func(jobs.Progress)) (jobs.Progress, error) {
	return c.operate(ctx, "kick", sel, report, nil)
}

// Delete deletes jobs by id.
func (c *Client) Delete(ctx context.Context, sel jobs.Selection, report func(jobs.Progress)) (jobs.Progress, error) {
	return c.operate(ctx, "delete", sel, report, nil)
}

// Purge deletes jobs by state.
func (c *Client) Purge(ctx context.Context, sel jobs.Selection, report func(jobs.Progress)) (jobs.Progress, error) {
	return c.operate(ctx, "purge", sel, report, nil)
}

func (c *Client) operate(
	ctx context.Context, name string, sel jobs.Selection, report func(jobs.Progress), each func(job []byte) error,
) (latest jobs.Progress, err error) {
	err = c.stream(ctx, "/api/jobs/"+name, sel, func(answer io.Reader) error {
		for lines := bufio.NewReaderSize(answer, streamBuffer); ; {
			line, err := lines.ReadBytes('\n')
			if err == nil && bytes.HasPrefix(line, []byte(jobStart)) {
				latest.Count++
				if err := each(line); err != nil {
					return err
				}
				continue
			}
			event := JobEvent{Progress: &latest}
			if err = cmp.Or(err, json.Unmarshal(line, &event)); err != nil {
				return fmt.Errorf("beanrow went away before the %s had finished: %w", name, err)
			}
			if event.Done {
				return event.Error.orNil()
			}
			report(latest)
		}
	})
	return latest, err
}
