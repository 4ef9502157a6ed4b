package jobs

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/beanrow/beanrow/queue"
)

// Selection chooses jobs of one tube. What is empty matches all.
type Selection struct {
	Place
	Tube   string        `json:"tube,omitempty"`
	IDs    []string      `json:"ids,omitempty"` // for Kick and Delete
	States []queue.State `json:"states,omitempty"`
	Grep   string        `json:"grep,omitempty"`   // text in the body, the reason or the stderr
	Reason *string       `json:"reason,omitempty"` // the whole reason; "" chooses the jobs without one
	Offset int           `json:"offset,omitempty"`
	Limit  int           `json:"limit,omitempty"`

	MaxBody int `json:"max_body,omitempty"` // how many bytes of each body to show
}

// Progress is how far an operation has come.
type Progress struct {
	Queue   string `json:"queue"`
	Total   int    `json:"total"` // the jobs in the chosen states when it began
	Scanned int    `json:"scanned"`
	Count   int    `json:"count"`             // listed, kicked or deleted
	More    bool   `json:"more,omitempty"`    // the limit has left jobs out
	Skipped []Skip `json:"skipped,omitempty"` // ids that nothing was done to
}

// Skip says why a job that was named was left alone.
type Skip struct {
	ID     string `json:"id"`
	Reason string `json:"reason"`
}

const (
	progressEvery = 200 * time.Millisecond
	longestScan   = time.Hour // spares remembering the jobs that are due much later
)

func (sel *Selection) check(allowed []queue.State, verb string) error {
	for _, state := range sel.States {
		if !slices.Contains(queue.States, state) {
			return refuse("there is no state %.20q; write ready, delayed, reserved or buried", state)
		}
		if !slices.Contains(allowed, state) {
			return refuse("a %s job cannot be %s", state, verb)
		}
	}
	if sel.Limit < 0 || sel.Offset < 0 || sel.MaxBody < 0 {
		return refuse("a limit or an offset cannot be negative")
	}
	return nil
}

func (sel *Selection) matcher() func(*queue.Record) bool {
	text := []byte(sel.Grep)
	return func(r *queue.Record) bool {
		return (sel.Reason == nil || *sel.Reason == r.Failure.Reason) && (bytes.Contains(r.Body, text) ||
			bytes.Contains([]byte(r.Failure.Reason), text) || bytes.Contains([]byte(r.Failure.Stderr), text))
	}
}

// walk calls each with the chosen jobs, and report now and then. It leaves p.Count to each.
func (s *site) walk(
	ctx context.Context, sel Selection, p *Progress, report func(Progress), each func(queue.Record) error,
) (err error) {
	p.Queue = s.name
	p.Total, _ = s.count(ctx, sel.Tube, sel.States) // the scan names what is wrong, and may get further
	matches, matched, reported := sel.matcher(), 0, time.Now()
	dueSoon, seesReady := map[string]bool{}, slices.Contains(sel.States, queue.Ready)
	scanErr := s.Scan(ctx, sel.Tube, sel.States, func(r queue.Record) bool {
		// A job that falls due during the scan comes again as a ready one, and an export would make two of it.
		if r.State == queue.Delayed && seesReady && r.Delay < longestScan {
			dueSoon[r.ID] = true
		} else if dueSoon[r.ID] {
			delete(dueSoon, r.ID)
			return true
		}
		if p.Scanned++; p.Scanned%64 == 0 && time.Since(reported) >= progressEvery {
			reported = time.Now()
			report(*p)
		}
		if !matches(&r) {
			return true
		}
		if matched++; matched <= sel.Offset {
			return true
		}
		if p.More = sel.Limit > 0 && matched-sel.Offset > sel.Limit; !p.More {
			err = each(r)
		}
		return err == nil && !p.More
	})
	return cmp.Or(err, scanErr)
}

// List calls each with the chosen jobs, until it fails.
func (d *Desk) List(
	ctx context.Context, sel Selection, report func(Progress), each func(*Job) error,
) (p Progress, _ error) {
	if err := sel.check(queue.States, "listed"); err != nil {
		return p, err
	}
	if len(sel.States) == 0 {
		sel.States = queue.States
	}
	s, err := d.siteOf(ctx, sel.Place, sel.Tube)
	if err != nil {
		return p, err
	}
	var job Job
	err = s.walk(ctx, sel, &p, report, func(r queue.Record) error {
		p.Count++
		job = s.describe(r, sel.MaxBody)
		return each(&job)
	})
	return p, err
}

// Export writes the chosen jobs as JSON Lines, one with each write.
func (d *Desk) Export(ctx context.Context, sel Selection, report func(Progress), w io.Writer) (Progress, error) {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return d.List(ctx, sel, report, func(job *Job) error { return encoder.Encode(job) })
}

// Show returns the one job of sel.IDs. Where several queues have a job with that id, it asks which.
func (d *Desk) Show(ctx context.Context, sel Selection) (Job, error) {
	sites, err := d.sitesForIDs(ctx, sel)
	if err != nil {
		return Job{}, err
	}
	if len(sel.IDs) != 1 {
		return Job{}, refuse("name one job")
	}
	var job Job
	var holders []*site
	for _, s := range sites {
		r, err := s.peek(ctx, sel.Tube, sel.IDs[0])
		switch {
		case err == nil:
			job, holders = s.describe(r, sel.MaxBody), append(holders, s)
		case len(sites) == 1:
			return job, err
		case !errors.Is(err, queue.ErrNotFound):
			return job, fmt.Errorf("%w\nTo look on one queue only, choose one of:%s", err, choices(sites))
		}
	}
	switch len(holders) {
	case 0:
		return job, fmt.Errorf("job %.80q: %w", sel.IDs[0], queue.ErrNotFound)
	case 1:
		return job, nil
	}
	return Job{}, refuse("several queues have a job %s; choose one of:%s", job.ID, choices(holders))
}

func (d *Desk) sitesForIDs(ctx context.Context, sel Selection) ([]*site, error) {
	if sel.Tube == "" {
		return d.sites(sel.Place)
	}
	s, err := d.siteOf(ctx, sel.Place, sel.Tube)
	return []*site{s}, err
}

// peek finds a job only if it is in the tube, where one is given.
func (s *site) peek(ctx context.Context, tube, id string) (queue.Record, error) {
	r, err := s.Peek(ctx, id)
	if err == nil && tube != "" && r.Tube != tube {
		return r, fmt.Errorf("job %s: %w in tube %s; it is in %s", id, queue.ErrNotFound, tube, r.Tube)
	}
	return r, err
}
