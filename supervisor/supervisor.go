// Package supervisor pairs jobs with processes.
//
// A pool has one lock, which guards all its state, and one loop, which reconciles what runs with what is wanted.
// Commands and events only change that state and poke the loop. A slot is one goroutine that owns a Consumer and hands
// its jobs to the slot's worker, so jobs never pass through the loop. A worker's own goroutine starts and ends it.
package supervisor

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/beanrow/beanrow/config"
	"github.com/beanrow/beanrow/internal/logs"
	"github.com/beanrow/beanrow/queue"
)

// Options are what a Supervisor gets from the program around it.
type Options struct {
	// Open returns the queue at an address, the same one each time. It does no I/O.
	Open func(config.Source) (queue.Queue, error)
	Logs *logs.Hub
	Env  []string // what every process inherits
	// Failed, if set, hears of each run that failed. It runs on the job's slot, so it must not wait.
	Failed func(Failure)
	Turns  Turns // nil outside a fleet
}

// Supervisor runs the pools and schedules of one configuration. Its methods may be called from any goroutine.
type Supervisor struct {
	Options
	budget    budget
	schedules scheduler
	started   chan struct{}
	forced    context.Context
	force     context.CancelFunc
	loops     sync.WaitGroup

	mu       sync.Mutex
	pools    []*pool       // in file order, then those that a reload removed and that still drain
	reloaded chan struct{} // closed when the latest reload's trials are decided; nil before the first
	closing  bool
}

// New returns a Supervisor whose pools wait for Run.
func New(cfg *config.Config, options Options) *Supervisor {
	s := &Supervisor{Options: options, started: make(chan struct{})}
	s.forced, s.force = context.WithCancel(context.Background())
	s.budget.setLimit(cfg.MaxWorkers)
	s.schedules.init(s, cfg)
	for _, pool := range cfg.Pools {
		s.pools = append(s.pools, s.newPool(&pool))
	}
	return s
}

// Run starts everything, and stops it when ctx ends. It returns when the last job and worker are gone.
func (s *Supervisor) Run(ctx context.Context) {
	s.startInOrder(ctx)
	close(s.started)
	s.schedules.start()
	<-ctx.Done()

	s.mu.Lock()
	s.closing = true
	s.mu.Unlock()
	s.schedules.stop()
	s.stopInOrder()
	s.schedules.wait()
	for _, p := range s.list() {
		p.end()
	}
	s.loops.Wait()
}

// Started is closed once each pool has had its chance to boot.
func (s *Supervisor) Started() <-chan struct{} { return s.started }

// Force cuts a shutdown short: running jobs are stopped and go back to their queue unspent.
func (s *Supervisor) Force() { s.force() }

func (s *Supervisor) list() []*pool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.pools)
}

// tiers groups the pools by start order, lowest first.
func tiers(pools []*pool) (tiers [][]*pool) {
	byOrder := map[int][]*pool{}
	for _, p := range pools {
		order := p.config().Daemon.StartOrder
		byOrder[order] = append(byOrder[order], p)
	}
	for _, order := range slices.Sorted(maps.Keys(byOrder)) {
		tiers = append(tiers, byOrder[order])
	}
	return tiers
}

// inStartOrder acts on one tier of pools after another.
func inStartOrder(pools []*pool, act func(*pool) error) (err error) {
	for _, tier := range tiers(pools) {
		err = errors.Join(err, each(tier, act))
	}
	return err
}

func inStopOrder(pools []*pool, act func(*pool) error) (err error) {
	for _, tier := range slices.Backward(tiers(pools)) {
		err = errors.Join(err, each(tier, act))
	}
	return err
}

// tierPatience is how long a slow boot may hold up the pools that start later.
const tierPatience = 5 * time.Second

func (s *Supervisor) startInOrder(ctx context.Context) {
	for _, tier := range tiers(s.list()) {
		if ctx.Err() != nil {
			return
		}
		limited, cancel := context.WithTimeout(ctx, tierPatience)
		_ = each(tier, func(p *pool) error {
			p.update(func() { p.waiting = false })
			return p.await(limited, func() bool { return !p.starting() })
		})
		cancel()
	}
}

func (s *Supervisor) stopInOrder() {
	pools := s.list()
	for _, p := range pools {
		p.update(func() { p.closing = true })
	}
	_ = inStopOrder(pools, func(p *pool) error {
		p.update(p.stop)
		return p.await(context.Background(), p.empty)
	})
}
