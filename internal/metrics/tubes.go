package metrics

import (
	"strings"
	"sync"

	"github.com/beanrow/beanrow/internal/jobs"
	"github.com/beanrow/beanrow/queue"
)

var (
	queueUp = describe("queue_up", "1 if a queue answers and its pools can work on it.", "queue")
	depth   = describe("tube_jobs", "Jobs in a tube, by state.", "queue", "tube", "state")
	oldest  = describe("tube_oldest_ready_seconds", "The longest wait among the ready jobs of a tube.", "queue", "tube")
)

const (
	maxUnnamed = 200 // tubes that get a label although no pool names them
	otherTubes = "*" // the label of the rest
)

type tubeKey struct{ queue, tube string }

// tubeLabels bounds the labels that producers can create. A tube keeps its place for good: handing it on would bound
// each scrape, but not the series that Prometheus stores.
type tubeLabels struct {
	mu       sync.Mutex
	admitted map[tubeKey]bool
}

func (l *tubeLabels) admit(key tubeKey) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.admitted == nil {
		l.admitted = map[tubeKey]bool{}
	}
	if len(l.admitted) < maxUnnamed {
		l.admitted[key] = true
	}
	return l.admitted[key]
}

func (s sink) queues(r Reading, labels *tubeLabels) {
	named, failing := map[string]bool{}, map[string]bool{}
	for _, pool := range r.Pools {
		failing[pool.Queue] = failing[pool.Queue] || pool.QueueError != ""
		for _, tube := range pool.Tubes {
			named[tube] = true
		}
	}
	for _, health := range r.Census.Queues {
		s.flag(queueUp, health.Error == "" && !failing[health.Queue], label(health.Queue))
	}
	sums := map[tubeKey]jobs.Tube{}
	for _, t := range r.Census.Tubes {
		key := tubeKey{label(t.Queue), label(t.Tube)}
		if !named[t.Tube] && !labels.admit(key) {
			key.tube = otherTubes
		}
		sum := sums[key]
		sums[key] = jobs.Tube{
			Ready: sum.Ready + t.Ready, Delayed: sum.Delayed + t.Delayed, Reserved: sum.Reserved + t.Reserved,
			Buried: sum.Buried + t.Buried, Oldest: max(sum.Oldest, t.Oldest),
		}
	}
	for key, t := range sums {
		for state, count := range map[queue.State]int{
			queue.Ready: t.Ready, queue.Delayed: t.Delayed, queue.Reserved: t.Reserved, queue.Buried: t.Buried,
		} {
			s.gauge(depth, float64(count), key.queue, key.tube, string(state))
		}
		s.gauge(oldest, t.Oldest, key.queue, key.tube)
	}
}

// label makes text of a name. On Redis that may be any bytes, and one bad label would fail the whole scrape.
func label(name string) string { return strings.ToValidUTF8(name, "\ufffd") }
