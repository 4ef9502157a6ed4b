package jobs

import (
	"sync"

	"github.com/beanrow/beanrow/supervisor"
)

// keptFailures bounds each of the two kinds.
const keptFailures = 500

// Failures remembers the latest runs that failed. Those that ended a job are kept apart, so that a storm of retries
// cannot push them out.
type Failures struct {
	mu             sync.Mutex
	retried, final ring
}

type ring struct {
	items [keptFailures]*supervisor.Failure
	added int
}

// back returns the nth latest, or nil.
func (r *ring) back(n int) *supervisor.Failure {
	if n >= min(r.added, keptFailures) {
		return nil
	}
	return r.items[(r.added-1-n)%keptFailures]
}

// Add records a failure.
func (f *Failures) Add(failure supervisor.Failure) {
	f.mu.Lock()
	defer f.mu.Unlock()
	r := &f.final
	if failure.Fate == supervisor.Retried {
		r = &f.retried
	}
	r.items[r.added%keptFailures] = &failure
	r.added++
}

// FailureFilter chooses failures. What is empty matches all.
type FailureFilter struct {
	Pool  string `json:"pool,omitempty"`
	Tube  string `json:"tube,omitempty"`
	Final bool   `json:"final,omitempty"` // leaves out the runs that were retried
	Limit int    `json:"limit,omitempty"`
}

// List returns failures, the latest first.
func (f *Failures) List(filter FailureFilter) []supervisor.Failure {
	f.mu.Lock()
	defer f.mu.Unlock()
	list := []supervisor.Failure{}
	for i, j := 0, 0; filter.Limit <= 0 || len(list) < filter.Limit; {
		next := f.final.back(i)
		if retried := f.retried.back(j); retried != nil && !filter.Final && (next == nil || retried.At.After(next.At)) {
			next, j = retried, j+1
		} else {
			i++
		}
		if next == nil {
			break
		}
		if (filter.Pool == "" || filter.Pool == next.Pool) && (filter.Tube == "" || filter.Tube == next.Tube) {
			list = append(list, *next)
		}
	}
	return list
}
