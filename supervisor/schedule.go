package supervisor

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/beanrow/beanrow/config"
	"github.com/beanrow/beanrow/internal/wait"
	"github.com/beanrow/beanrow/queue"
	"github.com/beanrow/beanrow/supervisor/policy"
)

// scheduler fires the schedules, each from a goroutine of its own.
type scheduler struct {
	supervisor *Supervisor
	tasks      sync.WaitGroup

	mu      sync.Mutex
	running bool
	source  config.Source
	timers  []*timer // in file order
}

// timer is one schedule. It outlives reloads, so that a changed schedule does not overlap its own last firing.
type timer struct {
	cfg    config.Schedule
	cancel context.CancelFunc
	status ScheduleStatus
	job    string // the id of the last job that it put
	firing int    // how many of its firings are under way
}

// ScheduleStatus is one schedule at one moment.
type ScheduleStatus struct {
	Name    string    `json:"name"`
	When    string    `json:"when"`
	Next    time.Time `json:"next,omitzero"`
	Last    time.Time `json:"last,omitzero"`
	Running bool      `json:"running"`
	Error   string    `json:"error,omitempty"` // of the last firing
	Skipped int64     `json:"skipped"`         // firings that would have overlapped

	Elsewhere bool `json:"elsewhere,omitempty"` // the last firing was another host's
}

// Schedules describes the schedules.
func (s *Supervisor) Schedules() (statuses []ScheduleStatus) {
	s.schedules.mu.Lock()
	defer s.schedules.mu.Unlock()
	for _, t := range s.schedules.timers {
		statuses = append(statuses, t.status)
	}
	return statuses
}

// CompareSchedules says what a reload would do to the schedules.
func (s *Supervisor) CompareSchedules(cfg *config.Config) (changes []string) {
	c := &s.schedules
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, next := range cfg.Schedules {
		if t := c.find(next.Name); t == nil {
			changes = append(changes, "schedule "+next.Name+": new")
		} else if len(config.Differences(t.cfg, next)) > 0 {
			changes = append(changes, "schedule "+next.Name+": changed")
		}
	}
	for _, t := range c.timers {
		if !slices.ContainsFunc(cfg.Schedules, func(next config.Schedule) bool { return next.Name == t.cfg.Name }) {
			changes = append(changes, "schedule "+t.cfg.Name+": removed")
		}
	}
	return changes
}

func (c *scheduler) init(s *Supervisor, cfg *config.Config) {
	c.supervisor = s
	c.configure(cfg)
}

func (c *scheduler) find(name string) *timer {
	if i := slices.IndexFunc(c.timers, func(t *timer) bool { return t.cfg.Name == name }); i >= 0 {
		return c.timers[i]
	}
	return nil
}

func (c *scheduler) configure(cfg *config.Config) {
	c.mu.Lock()
	defer c.mu.Unlock()
	var timers []*timer
	for _, next := range cfg.Schedules {
		t := c.find(next.Name)
		if t == nil {
			t = &timer{}
		} else if t.cfg.When != next.When {
			t.disarm()
		}
		t.cfg, t.status.Name, t.status.When = next, next.Name, next.When
		timers = append(timers, t)
	}
	for _, t := range c.timers {
		if !slices.Contains(timers, t) {
			t.disarm()
		}
	}
	c.source, c.timers = cfg.Queue.Source, timers
	c.arm()
}

func (c *scheduler) start() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.running = true
	c.arm()
}

// stop fires nothing more. Commands that are running go on.
func (c *scheduler) stop() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.running = false
	for _, t := range c.timers {
		t.disarm()
	}
}

func (c *scheduler) wait() { c.tasks.Wait() }

func (t *timer) disarm() {
	if t.cancel != nil {
		t.cancel()
		t.cancel = nil
	}
}

func (c *scheduler) arm() {
	for _, t := range c.timers {
		if c.running && t.cancel == nil {
			var ctx context.Context
			ctx, t.cancel = context.WithCancel(context.Background())
			next := t.cfg.Next
			c.tasks.Go(func() { c.tick(ctx, t, next) })
		}
	}
}

// tick goes by the wall clock, and looks at it each second in case it is set. After a jump or a suspend it fires once
// for all the times that have passed, and after a step back it does not fire the same time again.
func (c *scheduler) tick(ctx context.Context, t *timer, next func(time.Time) time.Time) {
	for at := next(time.Now().Round(0)); ; at = next(time.Now().Round(0)) {
		c.mu.Lock()
		t.status.Next = at
		c.mu.Unlock()
		for time.Until(at) > 0 && ctx.Err() == nil {
			wait.For(ctx, min(time.Until(at), time.Second))
		}
		if ctx.Err() != nil {
			return
		}
		c.tasks.Go(func() { c.fire(ctx, t, at) })
	}
}

func (c *scheduler) fire(ctx context.Context, t *timer, at time.Time) {
	c.mu.Lock()
	cfg, source, job, overlaps := t.cfg, c.source, t.job, t.firing > 0 && !t.cfg.Overlap
	t.firing++
	t.status.Running = true
	c.mu.Unlock()

	var err error
	act := func(last string) string {
		if len(cfg.Process.Command) > 0 {
			err = c.supervisor.RunCommand(c.supervisor.forced, Command{
				Name: cfg.Name, Process: cfg.Process, Timeout: cfg.Timeout,
				Variables: map[string]string{"BEANROW_SCHEDULE": cfg.Name},
			})
		} else {
			job, err = c.put(ctx, cfg, source, cmp.Or(last, job))
		}
		return job
	}
	switch turns := c.supervisor.Turns; {
	case overlaps:
		err = ErrOverlap
	case !cfg.OneHost:
		act(job)
	case turns == nil:
		err = errors.New("one_host needs the fleet, and beanrow was started without it")
	default:
		if refusal := turns.Take(ctx, Firing{cfg.Name, at, cfg.Next(time.Now()), cfg.Overlap}, act); refusal != nil {
			err = refusal
		}
	}

	c.mu.Lock()
	t.firing--
	t.status.Running = t.firing > 0
	if !overlaps {
		t.job = job
	}
	level, message := slog.LevelDebug, "a schedule fired"
	switch {
	case errors.Is(err, ErrOverlap):
		t.status.Skipped++
		level, message = slog.LevelWarn, "skipped a schedule, because "+err.Error()
	case errors.Is(err, ErrElsewhere):
		t.status.Last, t.status.Error, t.status.Elsewhere = at, "", true
		message = "skipped a schedule, because " + err.Error()
	case err != nil:
		t.status.Last, t.status.Error, t.status.Elsewhere = at, headline(err), false
		level, message = slog.LevelError, "a schedule failed: "+headline(err)
	default:
		t.status.Last, t.status.Error, t.status.Elsewhere = at, "", false
	}
	c.mu.Unlock()
	c.supervisor.Logs.Logger().Log(ctx, level, message, "pool", cfg.Name)
}

// put returns the id of the schedule's newest job. While the last one waits or runs, it puts no other. An outage
// delays the job rather than dropping it, and a shutdown lets the try that is under way finish.
func (c *scheduler) put(ctx context.Context, cfg config.Schedule, source config.Source, last string) (string, error) {
	q, err := c.supervisor.Open(source)
	if err != nil {
		return last, err
	}
	for failures := 1; ; failures++ {
		id, err := putUnlessPending(context.WithoutCancel(ctx), q, cfg, last)
		if err == nil || errors.Is(err, ErrOverlap) {
			return id, err
		}
		if failures == 1 {
			c.supervisor.Logs.Logger().Warn("a schedule cannot put its job yet", "pool", cfg.Name, "reason", err.Error())
		}
		if errors.Is(err, queue.ErrTooBig) || !wait.For(ctx, policy.Retrial(failures)) {
			return last, err
		}
	}
}

func putUnlessPending(ctx context.Context, q queue.Queue, cfg config.Schedule, last string) (string, error) {
	// A put that a frozen server leaves unanswered is still stored when it thaws, once for each try. So a
	// question goes first. Shards may answer it in part.
	stats, outage := q.Stats(ctx, []string{cfg.Tube})
	if len(stats) == 0 {
		return last, outage
	}
	if last != "" {
		// beanstalkd reuses ids after a restart, so the id alone does not say whose job it is.
		job, err := q.Peek(ctx, last)
		if err == nil && job.State != queue.Buried && job.Tube == cfg.Tube && string(job.Body) == cfg.Body {
			return last, ErrOverlap
		}
		// The job may well be waiting. Only a shard that is known to be down must not hold the schedule up.
		if err != nil && !errors.Is(err, queue.ErrNotFound) && outage == nil {
			return last, err
		}
	}
	ids, err := q.Put(ctx,
		[]queue.NewJob{{Tube: cfg.Tube, Body: []byte(cfg.Body), Priority: cfg.Priority, TTR: cfg.TTR}})
	if err != nil {
		return last, err
	}
	return ids[0], nil
}
