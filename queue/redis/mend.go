package redis

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/beanrow/beanrow/queue"
)

// mendBatch is how many jobs one script kicks or removes. Each removal from a list walks it up to the job.
const mendBatch = 100

// maxSought is how many names the server looks for by itself. More come from a scan, and lie close together.
const maxSought = 16

// target is a job to kick or remove. Its key and entry are empty until a search has found it bare.
type target struct {
	name, key, entry string
}

// Peek implements queue.Inspector.
func (q *Queue) Peek(ctx context.Context, id string) (queue.Record, error) {
	notFound := fmt.Errorf("%w: %.80q", queue.ErrNotFound, id)
	tube, name, ok := q.splitID(id)
	if !ok {
		return queue.Record{}, notFound
	}
	result, err := q.run(ctx, q.scripts.peek, q.keysOf(tube), name)
	if err != nil {
		return queue.Record{}, err
	}
	if len(result) > 1 {
		return sight(tube, queue.State(result.text(0)), result.list(1)).Record, nil
	}
	var record queue.Record
	if result.text(0) != "" {
		places := []shelf{heldShelf, expiredShelf, dueShelf, delayedShelf, listShelf}
		err = q.search(ctx, tube, []string{name}, places, func(_ string, _ shelf, job sighting) { record = job.Record })
	}
	if err == nil && record.ID == "" {
		return record, notFound
	}
	record.ID = id
	return record, err
}

// Kick implements queue.Inspector.
func (q *Queue) Kick(ctx context.Context, ids []string) (int, error) {
	return q.mend(ctx, "kick", ids, []shelf{delayedShelf})
}

// Remove implements queue.Inspector.
func (q *Queue) Remove(ctx context.Context, ids []string) (int, error) {
	return q.mend(ctx, "remove", ids, []shelf{listShelf, dueShelf, delayedShelf})
}

func (q *Queue) mend(ctx context.Context, verb string, ids []string, places []shelf) (done int, err error) {
	tubes, listed := map[string][]target{}, map[string]bool{}
	for _, id := range ids {
		if tube, name, ok := q.splitID(id); ok && !listed[id] {
			tubes[tube], listed[id] = append(tubes[tube], target{name: name}), true
		}
	}
	for _, tube := range slices.Sorted(maps.Keys(tubes)) {
		stored, bare, err := q.apply(ctx, verb, tube, tubes[tube])
		if done += stored; err != nil {
			return done, err
		}
		var found []target
		err = q.search(ctx, tube, bare, places, func(name string, s shelf, job sighting) {
			found = append(found, target{name, s.key, job.entry})
		})
		if err != nil {
			return done, err
		}
		searched, _, err := q.apply(ctx, verb, tube, found)
		if done += searched; err != nil {
			return done, err
		}
		if verb == "kick" {
			q.lookout.expect(tube, 0)
		}
	}
	return done, nil
}

// apply runs the mend script, and returns the names that need a search.
func (q *Queue) apply(ctx context.Context, verb, tube string, targets []target) (done int, bare []string, err error) {
	for batch := range slices.Chunk(targets, mendBatch) {
		args := []any{verb}
		for _, t := range batch {
			args = append(args, t.name, t.key, t.entry)
		}
		result, err := q.run(ctx, q.scripts.mend, q.keysAndReceipt(tube), args...)
		if err != nil {
			return done, nil, err
		}
		for i, t := range batch {
			switch result.number(i) {
			case -1:
				bare = append(bare, t.name)
			case 1:
				if done++; t.key == listShelf.key {
					q.unlisted.Add(1)
				}
			}
		}
	}
	return done, bare, nil
}

// search looks for jobs that are not stored under their names, and stops when it has one for each. It goes through the
// shelves side by side, so that a long one does not slow down a purge of another.
func (q *Queue) search(
	ctx context.Context, tube string, names []string, places []shelf, found func(string, shelf, sighting),
) (err error) {
	wanted := map[string][]string{}
	for _, name := range names {
		wanted[q.likeness(name)] = append(wanted[q.likeness(name)], name)
	}
	var sought []string
	if len(names) <= maxSought {
		sought = names
	}
	walks := map[shelf]func() (sighting, bool){}
	for _, s := range places {
		if slices.ContainsFunc(names, func(name string) bool { return q.mayBeOn(s, name) }) {
			next, stop := iter.Pull(func(yield func(sighting) bool) {
				_, failure := q.walk(ctx, tube, s, sought, yield)
				err = cmp.Or(err, failure)
			})
			defer stop()
			walks[s] = next
		}
	}
	for len(walks) > 0 && len(wanted) > 0 && err == nil {
		for s, next := range walks {
			job, more := next()
			like := q.likeness(job.name)
			if waiting := wanted[like]; !more {
				delete(walks, s)
			} else if waiting != nil && job.name != "" {
				found(waiting[0], s, job)
				if wanted[like] = waiting[1:]; len(waiting) == 1 {
					delete(wanted, like)
				}
			}
		}
	}
	return err
}

// inDelaySet ends the name of a bare body in a plain list's delay set.
const inDelaySet = "-d"

// likeness is the part of a name by which a bare job is recognized. In a plain list that is the digest of its body: its
// position shifts, and equal bodies are interchangeable.
func (q *Queue) likeness(name string) string {
	if q.url.Layout == List && !strings.HasSuffix(name, inDelaySet) {
		name, _, _ = strings.Cut(name, "-")
	}
	return name
}

// mayBeOn keeps the name of a job in the plain list from standing for an equal body elsewhere, and the reverse.
func (q *Queue) mayBeOn(s shelf, name string) bool {
	if q.url.Layout == Laravel {
		return true
	}
	if strings.HasSuffix(name, inDelaySet) {
		return s.key == delayedShelf.key
	}
	return s == listShelf
}
