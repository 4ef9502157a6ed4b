package bundled

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/beanrow/beanrow/queue"
	"github.com/beanrow/beanrow/queue/core"
)

// Stats implements queue.Broker. The tubes that match a pattern come in order of their names.
func (q *Queue) Stats(_ context.Context, tubes []string) ([]queue.Stats, error) {
	if err := queue.CheckPatterns(tubes); err != nil {
		return nil, err
	}
	var all []queue.Stats
	seen := map[string]bool{}
	for _, entry := range tubes {
		found := q.stats(entry)
		slices.SortFunc(found, func(a, b queue.Stats) int { return strings.Compare(a.Tube, b.Tube) })
		for _, s := range found {
			if !seen[s.Tube] {
				seen[s.Tube] = true
				all = append(all, s)
			}
		}
	}
	return all, nil
}

func (q *Queue) stats(entry string) (found []queue.Stats) {
	q.mu.Lock()
	defer q.mu.Unlock()
	now := q.clock.now()
	if !queue.IsPattern(entry) {
		if t := q.core.Tube(entry); t != nil {
			return []queue.Stats{tubeStats(t, now)}
		}
		return []queue.Stats{{Tube: entry}}
	}
	for t := range q.core.Tubes() {
		if queue.Match(entry, t.Name) {
			found = append(found, tubeStats(t, now))
		}
	}
	return found
}

func tubeStats(t *core.Tube, now core.Time) queue.Stats {
	s := t.Stats()
	return queue.Stats{
		Tube: t.Name, Ready: s.Ready, Delayed: s.Delayed, Reserved: s.Reserved, Buried: s.Buried,
		Oldest: t.Oldest(now), Deleted: int64(s.Deletes),
	}
}

// Scan implements queue.Inspector. Within a state, jobs come in the order in which they entered it. The ready ones
// come last, so that a job which falls due meanwhile is not missed.
func (q *Queue) Scan(ctx context.Context, tube string, states []queue.State, each func(queue.Record) bool) error {
	if err := queue.CheckTube(tube); err != nil {
		return err
	}
	for _, state := range []core.State{core.Reserved, core.Buried, core.Delayed, core.Ready} {
		if slices.Contains(states, queue.State(state.String())) && !q.scan(ctx, tube, state, each) {
			return ctx.Err()
		}
	}
	return nil
}

func (q *Queue) scan(ctx context.Context, tube string, state core.State, each func(queue.Record) bool) bool {
	q.mu.Lock()
	t := q.core.Tube(tube)
	if t == nil {
		q.mu.Unlock()
		return true
	}
	cursor := t.Walk(state)
	q.mu.Unlock()
	defer q.Look(func(*core.Queue, core.Time) { cursor.Close() })

	var page []queue.Record
	for ctx.Err() == nil {
		page = page[:0]
		q.Look(func(_ *core.Queue, now core.Time) {
			for len(page) < batch {
				j := cursor.Next()
				if j == nil {
					break
				}
				page = append(page, record(j, now))
			}
		})
		// Whoever has waited for the lock is now next on this processor, and would wait until the scan is preempted.
		runtime.Gosched()
		for _, r := range page {
			if !each(r) {
				return false
			}
		}
		if len(page) < batch {
			return true
		}
	}
	return false
}

// Look calls f under the queue's lock. It must be quick, and change no job.
func (q *Queue) Look(f func(c *core.Queue, now core.Time)) {
	q.mu.Lock()
	defer q.mu.Unlock()
	f(q.core, q.clock.now())
}

func record(j *core.Job, now core.Time) queue.Record {
	r := queue.Record{
		ID: strconv.FormatUint(j.ID, 10), Tube: j.Tube.Name, State: queue.State(j.State.String()), Body: j.Body,
		Priority: j.Priority, TTR: time.Duration(j.TTR) * time.Second, Age: j.Created.Until(now), Attempts: int(j.Attempts),
	}
	if j.State == core.Delayed {
		r.Delay = j.TimeLeft(now)
	}
	if j.Failure != nil {
		r.Failure = *j.Failure
	}
	return r
}

// find returns a job or nil. The caller has the lock.
func (q *Queue) find(id string) *core.Job {
	number, err := strconv.ParseUint(id, 10, 64)
	if err != nil {
		return nil
	}
	return q.core.Job(number)
}

// Peek implements queue.Inspector.
func (q *Queue) Peek(_ context.Context, id string) (queue.Record, error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	j := q.find(id)
	if j == nil {
		return queue.Record{}, fmt.Errorf("job %q: %w", id, queue.ErrNotFound)
	}
	return record(j, q.clock.now()), nil
}

// Kick implements queue.Inspector.
func (q *Queue) Kick(ctx context.Context, ids []string) (int, error) {
	return q.mend(ctx, ids, q.core.Kick)
}

// Remove implements queue.Inspector.
func (q *Queue) Remove(ctx context.Context, ids []string) (int, error) {
	return q.mend(ctx, ids, func(j *core.Job, _ core.Time) bool {
		if j.State == core.Reserved {
			return false
		}
		q.core.Delete(j)
		return true
	})
}

// mend applies a change to each job that exists, and counts those that it took.
func (q *Queue) mend(ctx context.Context, ids []string, change func(*core.Job, core.Time) bool) (count int, err error) {
	for ids := range slices.Chunk(ids, batch) {
		if err := ctx.Err(); err != nil {
			return count, err
		}
		now, err := q.begin()
		if err != nil {
			return count, err
		}
		for _, id := range ids {
			if j := q.find(id); j != nil && change(j, now) {
				count++
			}
		}
		if err := q.write(q.end(now)); err != nil {
			return count, err
		}
	}
	return count, nil
}
