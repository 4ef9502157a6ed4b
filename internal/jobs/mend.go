package jobs

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/beanrow/beanrow/queue"
)

// mendBatch is how many ids are gathered before the queue is told.
const mendBatch = 2048

// mending is one way to change jobs.
type mending struct {
	verb   string
	states []queue.State // in which a job can take it
	apply  func(queue.Queue, context.Context, []string) (int, error)
}

var (
	kicking  = mending{"kicked", []queue.State{queue.Buried, queue.Delayed}, queue.Queue.Kick}
	deleting = mending{"deleted", []queue.State{queue.Ready, queue.Delayed, queue.Buried}, queue.Queue.Remove}
)

// Kick makes jobs ready, with all their attempts ahead of them. Without ids or states it takes the buried ones.
func (d *Desk) Kick(ctx context.Context, sel Selection, report func(Progress)) (Progress, error) {
	if len(sel.IDs) > 0 {
		return d.mendNamed(ctx, sel, kicking, report)
	}
	if len(sel.States) == 0 {
		sel.States = []queue.State{queue.Buried}
	}
	return d.mendFound(ctx, sel, kicking, report)
}

// Delete deletes the jobs of sel.IDs.
func (d *Desk) Delete(ctx context.Context, sel Selection, report func(Progress)) (Progress, error) {
	if len(sel.IDs) == 0 {
		return Progress{}, refuse("name the jobs to delete")
	}
	return d.mendNamed(ctx, sel, deleting, report)
}

// Purge deletes the chosen jobs of a tube. The states must be named.
func (d *Desk) Purge(ctx context.Context, sel Selection, report func(Progress)) (Progress, error) {
	if len(sel.States) == 0 || len(sel.IDs) > 0 {
		return Progress{}, refuse("a purge takes no ids, and needs the states: ready, delayed or buried")
	}
	return d.mendFound(ctx, sel, deleting, report)
}

func (d *Desk) mendFound(ctx context.Context, sel Selection, m mending, report func(Progress)) (p Progress, _ error) {
	if err := sel.check(m.states, m.verb); err != nil {
		return p, err
	}
	s, err := d.siteOf(ctx, sel.Place, sel.Tube)
	if err != nil {
		return p, err
	}
	var batch []string
	flush := func() error {
		count, err := m.apply(s.Queue, ctx, batch)
		p.Count, batch = p.Count+count, batch[:0]
		return err
	}
	err = s.walk(ctx, sel, &p, report, func(r queue.Record) error {
		if batch = append(batch, r.ID); len(batch) < mendBatch {
			return nil
		}
		return flush()
	})
	// After a scan that broke off, the server may have restarted and given the gathered ids to other jobs.
	if err == nil {
		err = flush()
	}
	return p, err
}

// mendNamed does not search several queues for an id: the job that was meant may be gone, and its number in use
// elsewhere.
func (d *Desk) mendNamed(ctx context.Context, sel Selection, m mending, report func(Progress)) (p Progress, _ error) {
	if sel.Grep != "" || sel.Reason != nil || sel.Limit != 0 || sel.Offset != 0 || len(sel.States) > 0 {
		return p, refuse("choose jobs by their ids or by a filter, not both")
	}
	sites, err := d.sitesForIDs(ctx, sel)
	if err != nil {
		return p, err
	}
	if len(sites) > 1 {
		return p, refuse("each queue has ids of its own; name the job's --tube, or choose one of:%s", choices(sites))
	}
	s, seen := sites[0], map[string]bool{}
	p.Queue, p.Total = s.name, len(sel.IDs)
	for _, id := range sel.IDs {
		if p.Scanned++; p.Scanned%mendBatch == 0 {
			report(p)
		}
		if seen[id] {
			continue
		}
		seen[id] = true
		why, err := s.mendOne(ctx, sel.Tube, id, m)
		switch {
		case err != nil:
			return p, err
		case why == "":
			p.Count++
		default:
			p.Skipped = append(p.Skipped, Skip{id, why})
		}
	}
	return p, nil
}

// mendOne says why not, if the job stays as it was.
func (s *site) mendOne(ctx context.Context, tube, id string, m mending) (string, error) {
	r, err := s.peek(ctx, tube, id)
	switch {
	case errors.Is(err, queue.ErrNotFound):
		return err.Error(), nil
	case err != nil:
		return "", err
	case !slices.Contains(m.states, r.State):
		return fmt.Sprintf("job %s is %s, so it cannot be %s", id, r.State, m.verb), nil
	}
	if count, err := m.apply(s.Queue, ctx, []string{id}); count == 0 {
		return fmt.Sprintf("job %s has just moved on, so it was not %s", id, m.verb), err
	}
	return "", nil
}
