package redis

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/beanrow/beanrow/queue"
)

// shelf is a key of a tube, or the part of one, whose jobs are in one state.
type shelf struct {
	key, part string
	state     queue.State
}

var (
	listShelf    = shelf{"ready", "all", queue.Ready}
	dueShelf     = shelf{"delayed", "due", queue.Ready}
	delayedShelf = shelf{"delayed", "later", queue.Delayed}
	heldShelf    = shelf{"leases", "later", queue.Reserved}
	expiredShelf = shelf{"leases", "due", queue.Ready}

	// The ready jobs come last, so that a job which falls due during a scan is not missed.
	shelves = []shelf{
		heldShelf, {"buried", "all", queue.Buried}, {"waiting", "later", queue.Delayed}, delayedShelf,
		{"waiting", "due", queue.Ready}, listShelf, dueShelf, expiredShelf,
	}
)

// Bounds on a page of jobs. Pages start small, because many scans want only the first few.
const (
	firstPage         = 32
	largestPage       = 512
	largestSiftedPage = 2048
	maxPageBytes      = 4 << 20
	allLeases         = 10_000 // in one page, because each touch moves a lease to the end
)

// sighting is a job on a shelf.
type sighting struct {
	queue.Record
	name  string // within the tube
	entry string // as it stands in the list or the delay set
}

// Scan implements queue.Inspector.
func (q *Queue) Scan(ctx context.Context, tube string, states []queue.State, each func(queue.Record) bool) error {
	if err := q.checkTube(tube); err != nil {
		return err
	}
	for _, s := range shelves {
		if slices.Contains(states, s.state) {
			if more, err := q.walk(ctx, tube, s, nil, func(job sighting) bool { return each(job.Record) }); !more {
				return err
			}
		}
	}
	return nil
}

// walk visits the jobs on a shelf, and reports whether it came to the end. With names to seek, the server leaves out
// most other jobs, and a blank sighting marks the end of each page.
func (q *Queue) walk(
	ctx context.Context, tube string, s shelf, sought []string, each func(sighting) bool,
) (bool, error) {
	keys, size, largest := q.keysOf(tube), firstPage, largestPage
	if sought != nil {
		largest = largestSiftedPage
	}
	if s.key == "leases" {
		size = allLeases
	}
	var anchor, place string
	var memory reply
	var removed int64
	for {
		if err := ctx.Err(); err != nil {
			return false, err
		}
		args := append([]any{s.key, s.part, size, anchor, place, removed, strings.Join(sought, " ")}, memory...)
		page, err := q.run(ctx, q.scripts.page, keys, args...)
		if err != nil {
			return false, err
		}
		before, bytes, jobs := q.unlisted.Load(), 0, page.list(3)
		for i := range jobs {
			job := sight(tube, s.state, jobs.list(i))
			if bytes += len(job.Body); !each(job) {
				return false, nil
			}
		}
		anchor, place, memory, removed = page.text(0), page.text(1), page.list(2), q.unlisted.Load()-before
		if place == "" {
			return true, nil
		}
		if sought != nil && !each(sighting{}) {
			return false, nil
		}
		size = min(2*size, largest, 1+size*maxPageBytes/(max(bytes, page.number(4))+1))
	}
}

func sight(tube string, state queue.State, r reply) sighting {
	return sighting{name: r.text(1), entry: cmp.Or(r.text(0), r.text(2)), Record: queue.Record{
		ID: idPrefix(tube) + r.text(1), Tube: tube, State: state, Body: []byte(r.text(2)), Priority: queue.DefaultPriority,
		Attempts: r.number(3), Age: r.duration(4), Delay: r.duration(5),
		Failure: queue.Failure{Reason: r.text(6), Stderr: r.text(7)},
	}}
}
