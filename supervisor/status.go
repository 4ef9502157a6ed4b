package supervisor

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/beanrow/beanrow/config"
	"github.com/beanrow/beanrow/queue"
	"github.com/beanrow/beanrow/runner"
)

// State is where a pool or a worker stands.
type State string

// The states.
const (
	Starting State = "starting"
	Running  State = "running" // a pool, or a daemon
	Degraded State = "degraded"
	Paused   State = "paused"
	Stopping State = "stopping"
	Stopped  State = "stopped"
	Exited   State = "exited" // a daemon that has ended and is not to be started again
	Idle     State = "idle"
	Busy     State = "busy"
	Backoff  State = "backoff" // a slot between two failed starts
)

// PoolStatus is one pool at one moment.
type PoolStatus struct {
	Name       string          `json:"name"`
	Group      string          `json:"group,omitempty"`
	Mode       config.Mode     `json:"mode"`
	State      State           `json:"state"`
	Reason     string          `json:"reason,omitempty"`  // for the state
	Output     string          `json:"output,omitempty"`  // what the worker to blame printed last
	Paused     bool            `json:"paused,omitempty"`  // by an operator; a degraded state would hide it
	Failing    bool            `json:"failing,omitempty"` // it is degraded by its workers, and not only by its queue
	Numprocs   config.Numprocs `json:"numprocs"`
	Autostart  bool            `json:"autostart"`
	StartOrder int             `json:"start_order"`
	StoppedAt  time.Time       `json:"stopped_at,omitzero"` // when it was last told to stop
	Removed    bool            `json:"removed,omitempty"`   // from the file; it is still finishing
	Generation int             `json:"generation"`
	Directory  string          `json:"directory"`
	Queue      string          `json:"queue,omitempty"`
	QueueError string          `json:"queue_error,omitempty"`
	Tubes      []string        `json:"tubes,omitempty"`
	Backlog    *Backlog        `json:"backlog,omitempty"`
	Counts     Counts          `json:"counts"`
	Differs    []string        `json:"differs,omitempty"` // how it differs from the file
	Workers    []WorkerStatus  `json:"workers"`

	// Unstarted are the slots of a pool that is stopped or waits for its turn to start.
	Unstarted []WorkerStatus `json:"unstarted,omitempty"`
}

// WorkerStatus is one slot and the process in it.
type WorkerStatus struct {
	Slot       int        `json:"slot"`
	Name       string     `json:"name,omitempty"` // from process_name
	Pid        int        `json:"pid"`            // 0 where there is no process, as in exec mode between two jobs
	State      State      `json:"state"`
	RSS        int64      `json:"rss"`
	Jobs       int        `json:"jobs"` // finished
	Uptime     float64    `json:"uptime_seconds"`
	Generation int        `json:"generation"`
	Job        *JobStatus `json:"job,omitempty"`
	LastExit   *LastExit  `json:"last_exit,omitempty"`

	FailedStarts int    `json:"failed_starts,omitempty"` // in a row, up to now
	Reason       string `json:"reason,omitempty"`        // why the last of them failed

	process *runner.Process
}

// JobStatus is a job that is running.
type JobStatus struct {
	ID      string  `json:"id"`
	Running float64 `json:"running_seconds"`
	Class   string  `json:"class,omitempty"` // of a Laravel job
}

// LastExit is how a slot's previous long-lived process ended.
type LastExit struct {
	At     time.Time `json:"at"`
	Exit   string    `json:"exit"`
	Output string    `json:"output,omitempty"`
}

// Counts are what a pool has done since beanrow started.
type Counts struct {
	Done       int64            `json:"done"`
	Retried    int64            `json:"retried"`
	Deferred   int64            `json:"deferred"`
	Buried     int64            `json:"buried"`
	Returned   int64            `json:"returned"` // cut short by a stop, and handed back unspent
	Timeouts   int64            `json:"timeouts"`
	LostLeases int64            `json:"lost_leases"`
	Restarts   map[string]int64 `json:"restarts"` // workers replaced, by reason

	RunTime Histogram `json:"-"`
	Wait    Histogram `json:"-"` // of the jobs whose queue could tell

	started int64
}

// Failed counts the runs that did not succeed.
func (c Counts) Failed() int64 { return c.Retried + c.Buried }

func (c *Counts) add(action queue.Action) {
	*[...]*int64{&c.Done, &c.Retried, &c.Deferred, &c.Buried, &c.Returned}[action]++
}

// Status describes the named pools, or all of them.
func (s *Supervisor) Status(ctx context.Context, names []string) ([]PoolStatus, error) {
	pools := s.list()
	if len(names) > 0 {
		var err error
		if pools, err = s.findPools(names); err != nil {
			return nil, err
		}
	}
	// A queue that is slow to answer must not hold this up. Its last counts will do.
	ctx, cancel := context.WithTimeout(ctx, 250*time.Millisecond)
	defer cancel()
	statuses, fresh := make([]PoolStatus, len(pools)), make([]chan *Backlog, len(pools))
	for i, p := range pools {
		p.mu.Lock()
		statuses[i] = p.status(time.Now())
		if source := p.source; source != nil && p.outage == nil {
			fresh[i] = make(chan *Backlog, 1)
			go func() {
				backlog, _ := source.backlog(context.WithoutCancel(ctx))
				fresh[i] <- backlog
			}()
		}
		p.mu.Unlock()
	}
	for i := range statuses {
		statuses[i].Weigh()
		var backlog *Backlog
		if fresh[i] != nil {
			select {
			case backlog = <-fresh[i]:
			case <-ctx.Done():
			}
		}
		if last := statuses[i].Backlog; backlog == nil && last != nil {
			backlog = new(*last)
			backlog.Stale = true
		}
		statuses[i].Backlog = backlog
	}
	return statuses, nil
}

// Glance is Status at almost no cost: the backlogs are the last that were seen, and no worker is weighed.
func (s *Supervisor) Glance() (statuses []PoolStatus) {
	for _, p := range s.list() {
		p.mu.Lock()
		statuses = append(statuses, p.status(time.Now()))
		p.mu.Unlock()
	}
	return statuses
}

// Weigh fills in the RSS of the workers, which Glance leaves out.
func (s *PoolStatus) Weigh() {
	for i, w := range s.Workers {
		if w.process != nil {
			s.Workers[i].RSS = w.process.RSS()
		}
	}
}

func (p *pool) status(now time.Time) PoolStatus {
	status := PoolStatus{
		Name: p.name, Group: p.cfg.Group, Mode: p.cfg.Mode, Numprocs: p.bounds(), Directory: p.cfg.Directory,
		Paused: p.paused, Backlog: p.backlog, Counts: p.counts, Workers: []WorkerStatus{},
		Autostart: p.cfg.Autostart, StartOrder: p.cfg.Daemon.StartOrder, StoppedAt: p.stoppedAt, Removed: p.removed,
	}
	status.Counts.Restarts = maps.Clone(p.counts.Restarts)
	var cause error
	if status.State, status.Reason, cause = p.state(now); cause != nil {
		status.Failing, status.Output = true, cause.Error()[len(headline(cause)):]
	}
	if p.gen != nil {
		status.Generation, status.Directory = p.gen.number, p.gen.dir
	}
	if p.source != nil {
		status.Queue, status.Tubes = p.source.name, p.source.tubes
	}
	if p.outage != nil {
		status.QueueError = p.outage.Error()
	}
	if p.bounds() != p.cfg.Numprocs {
		status.Differs = append(status.Differs, fmt.Sprintf("scaled to %s; numprocs is %s", p.bounds(), p.cfg.Numprocs))
	}
	if p.stopped == p.cfg.Autostart && !p.closing && !p.removed {
		status.Differs = append(status.Differs, map[bool]string{true: "stopped", false: "started"}[p.stopped]+" by hand")
	}
	for _, s := range p.slots {
		status.Workers = append(status.Workers, s.status(now))
	}
	state := map[bool]State{true: Stopped, false: Starting}[p.stopped]
	for index := 0; !p.active() && index < p.bounds().Min; index++ {
		status.Unstarted = append(status.Unstarted,
			WorkerStatus{Slot: p.cfg.FirstSlot + index, Name: p.cfg.ProcessName.For(index), State: state})
	}
	return status
}

// starting reports whether a slot has yet to see its first worker boot or fail.
func (p *pool) starting() bool {
	if p.stopped || p.closing {
		return false
	}
	return p.gen == nil && p.rejection.err == nil ||
		p.gen != nil && p.count(func(s *slot) bool { return s.staffed() && s.served == 0 && s.fault.err == nil }) > 0
}

func (p *pool) state(now time.Time) (state State, reason string, cause error) {
	switch {
	case p.removed:
		return Stopping, "removed from the file", nil
	case p.stopped && p.empty():
		return Stopped, "", nil
	case p.stopped || p.closing:
		return Stopping, "", nil
	case p.rejection.err != nil:
		return Degraded, p.rejection.describe(p.gen), p.rejection.err
	}
	for _, s := range p.slots {
		if f := s.fault; s.wanted && s.halt != Stopped && f.err != nil && (f.serious() || s.halt == Exited) {
			return Degraded, fmt.Sprintf("slot %d has failed %s in a row: %s",
				s.number(), english.Plural(f.failures, "time", ""), headline(f.err)), f.err
		}
	}
	switch {
	case p.outage != nil:
		return Degraded, "the queue is unavailable: " + p.outage.Error(), nil
	case p.paused:
		return Paused, "", nil
	case p.resting() != "" && !p.starting():
		return Paused, p.resting(), nil
	case p.gate.Tripped():
		wait := max(p.gate.OpensAt().Sub(now), 0).Round(time.Second)
		return Paused, fmt.Sprintf("the breaker has tripped; the next probe is in %s", wait), nil
	case p.starting() && (p.gen == nil || p.bounds().Min == p.bounds().Max || !p.gen.proven):
		return Starting, "", nil
	case p.count((*slot).setAside) > 0 && p.leeway().Max > 0: // it grows when a job comes
	case len(p.slots) > 0 && p.count((*slot).staffed) == 0 && p.slots[0].halt != "":
		return p.slots[0].halt, "", nil
	}
	return Running, "", nil
}

func (s *slot) status(now time.Time) WorkerStatus {
	status := WorkerStatus{Slot: s.number(), Name: s.pool.cfg.ProcessName.For(s.index), LastExit: s.lastExit}
	if r := s.pool.rejection; s.pool.gen == nil && r.err != nil {
		status.FailedStarts, status.Reason = r.failures, headline(r.err)
	} else if s.fault.atBoot && s.worker == nil {
		status.FailedStarts, status.Reason = s.fault.failures, headline(s.fault.err)
	}
	w := cmp.Or(s.worker, s.standby)
	switch r := s.running; {
	case r != nil:
		w, status.State, status.Jobs = r.worker, Busy, -1
		status.Job = &JobStatus{r.job.ID, now.Sub(r.began).Seconds(), r.class}
	case w == nil && !s.vacant():
		w, status.State = s.alive[0], Stopping
	case w == nil && s.halt != "":
		status.State = s.halt
	case w == nil && (s.fault.err != nil || s.pool.gen == nil && s.pool.rejection.err != nil):
		status.State = Backoff
	case w == nil || !w.booted:
		status.State = Starting
	case w.gen.mode.traits().exclusive:
		status.State = Running
	default:
		status.State = Idle
	}
	if w != nil {
		status.Jobs += w.jobs
		status.Uptime, status.Generation = now.Sub(w.started).Seconds(), w.gen.number
		if status.process = w.process.Load(); status.process != nil {
			status.Pid = status.process.Pid
		}
	}
	return status
}
