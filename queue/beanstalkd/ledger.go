package beanstalkd

import (
	"hash/crc32"
	"log/slog"
	"sync"
	"time"

	"github.com/beanrow/beanrow/queue"
)

// The ledger remembers at least this many of the latest entries, and at most twice as many.
const (
	keptCounts   = 100_000
	keptFailures = 2_500
)

// ledger holds what the server does not store about a job: which reserves were no runs, and why a run failed.
type ledger struct {
	path   string // of the file that keeps the counts; empty for none
	logger *slog.Logger
	warn   sync.Once
	saving sync.Mutex // keeps saves in order; taken before mu

	mu       sync.Mutex
	loaded   bool
	changed  bool
	due      *time.Timer   // of the next save
	saveTook time.Duration // the last time
	counts   recent[count]
	failures recent[queue.Failure]
}

// count says that a job had had so many attempts when the server had counted so many reserves.
type count struct {
	attempts, reserves int
}

// sighting is a job as one run of the server described it just now.
type sighting struct {
	instance string
	jobStats
	body []byte
}

func newLedger() *ledger {
	return &ledger{counts: recent[count]{limit: keptCounts}, failures: recent[queue.Failure]{limit: keptFailures}}
}

// attempts returns how often a job has run. A reserve that the ledger knows nothing of was a run.
func (l *ledger) attempts(job sighting) int {
	l.lock()
	defer l.mu.Unlock()
	known, _ := l.counts.get(job)
	since := max(0, job.reserves-known.reserves)
	if job.state == queue.Reserved && job.reserves < known.reserves {
		since = 1 // a restart has made the server forget some reserves, but not this one
	}
	return known.attempts + since
}

func (l *ledger) setAttempts(job sighting, attempts int) {
	l.lock()
	defer l.mu.Unlock()
	if attempts == job.reserves {
		l.counts.forget(job.id)
	} else {
		l.counts.set(job, count{attempts, job.reserves})
		l.saveSoon()
	}
}

func (l *ledger) failure(job sighting) queue.Failure {
	l.lock()
	defer l.mu.Unlock()
	failure, _ := l.failures.get(job)
	return failure
}

func (l *ledger) setFailure(job sighting, failure queue.Failure) {
	l.lock()
	defer l.mu.Unlock()
	l.failures.set(job, failure)
}

func (l *ledger) forget(id uint64) {
	l.lock()
	defer l.mu.Unlock()
	l.counts.forget(id)
	l.failures.forget(id)
}

// recent maps jobs to values. When the young generation is full it replaces the old one.
type recent[V any] struct {
	limit      int
	young, old map[uint64]entry[V]
}

type entry[V any] struct {
	value V
	identity
}

// identity tells a job that has outlived a restart of the server from a new one with its id.
type identity struct {
	Instance string `json:"instance"`
	Born     int64  `json:"born"` // in Unix seconds
	Checksum uint32 `json:"checksum"`
}

func identityOf(job sighting) identity {
	return identity{job.instance, bornAt(job), crc32.ChecksumIEEE(job.body)}
}

func (i identity) is(job sighting) bool {
	if i.Instance == job.instance {
		return true
	}
	const rounding = 2
	apart := bornAt(job) - i.Born
	return max(apart, -apart) <= rounding && i.Checksum == crc32.ChecksumIEEE(job.body)
}

func bornAt(job sighting) int64 {
	return time.Now().Add(-job.age).Unix()
}

func (r *recent[V]) set(job sighting, value V) { r.store(job.id, entry[V]{value, identityOf(job)}) }

func (r *recent[V]) store(id uint64, e entry[V]) {
	if r.young == nil || len(r.young) >= r.limit {
		r.young, r.old = map[uint64]entry[V]{}, r.young
	}
	delete(r.old, id)
	r.young[id] = e
}

func (r *recent[V]) get(job sighting) (value V, ok bool) {
	e, ok := r.young[job.id]
	if !ok {
		e, ok = r.old[job.id]
	}
	if !ok || !e.is(job) {
		return value, false
	}
	return e.value, true
}

func (r *recent[V]) forget(id uint64) {
	delete(r.young, id)
	delete(r.old, id)
}
