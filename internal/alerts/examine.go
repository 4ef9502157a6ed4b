package alerts

import (
	"fmt"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/beanrow/beanrow/config"
	"github.com/beanrow/beanrow/supervisor"
)

// failedJobsWindow is how long a job in Laravel's failed_jobs counts. beanrow does not see it leave that table.
const failedJobsWindow = 15 * time.Minute

// findings are the troubles in one reading.
type findings struct {
	now      time.Time
	cfg      config.Alerts
	troubles map[subject]trouble
	unknown  map[subject]bool // a queue that does not answer must not resolve the alerts on its jobs
}

func (j *judge) examine(now time.Time, cfg config.Alerts, r Reading) findings {
	f := findings{now, cfg, map[subject]trouble{}, map[subject]bool{}}
	if r.BundledError != nil {
		f.outage(config.Bundled, r.BundledError.Error())
	}
	lines := map[string]line{}
	for _, p := range r.Pools {
		if p.QueueError != "" {
			f.outage(p.Queue, p.QueueError)
		}
		f.crashLoop(p)
		f.failedJobs(p, r.Failures)
		l := j.lines[p.Name]
		if p.Backlog == nil || p.QueueError != "" {
			f.unknown[subject{Buried, p.Name}], f.unknown[subject{Wait, p.Name}] = p.Queue != "", p.Queue != ""
		} else {
			f.buried(p, r.Failures)
			f.wait(p, l.observe(now, p))
		}
		lines[p.Name] = l
	}
	j.lines = lines
	return f
}

func (f findings) outage(queue, reason string) {
	if f.cfg.Outage > 0 {
		f.troubles[subject{Outage, queue}] = trouble{
			Alert{Text: "the queue " + queue + " is unavailable", Queue: queue, Reason: reason},
			f.cfg.Outage, "the queue " + queue + " is back",
		}
	}
}

// add notes a pool's trouble. Both texts follow the words "pool NAME".
func (f findings) add(kind Kind, p supervisor.PoolStatus, patience time.Duration, text, over, reason string) {
	name := "pool " + p.Name + " "
	f.troubles[subject{kind, p.Name}] = trouble{
		Alert{Text: name + text, Pool: p.Name, Queue: p.Queue, Reason: reason}, patience, name + over,
	}
}

func (f findings) crashLoop(p supervisor.PoolStatus) {
	if f.cfg.CrashLoop > 0 && p.Failing {
		f.add(CrashLoop, p, f.cfg.CrashLoop, "has workers that keep failing; see beanrow status",
			"has no more failing workers", p.Reason)
	}
}

func (f findings) buried(p supervisor.PoolStatus, failures []supervisor.Failure) {
	if f.cfg.Buried > 0 && p.Backlog.Buried >= f.cfg.Buried {
		_, reason := ended(failures, p.Name, supervisor.Buried, time.Time{})
		f.add(Buried, p, 0, "has "+english.Plural(p.Backlog.Buried, "buried job", "")+"; see beanrow buried",
			"no longer has too many buried jobs", reason)
	}
}

func (f findings) failedJobs(p supervisor.PoolStatus, failures []supervisor.Failure) {
	count, reason := ended(failures, p.Name, supervisor.FailedJobs, f.now.Add(-failedJobsWindow))
	if f.cfg.Buried > 0 && count >= f.cfg.Buried {
		f.add(FailedJobs, p, 0, "has moved "+english.Plural(count, "job", "")+" to failed_jobs; see beanrow failures",
			"has stopped moving jobs to failed_jobs", reason)
	}
}

// ended counts the jobs of a pool that have met a fate since a time, and gives the latest one's reason.
func ended(failures []supervisor.Failure, pool string, fate supervisor.Fate, since time.Time) (n int, reason string) {
	for i := range failures {
		if f := &failures[i]; f.Pool == pool && f.Fate == fate && f.At.After(since) {
			if n++; n == 1 {
				reason = f.Reason
			}
		}
	}
	return n, reason
}

func (f findings) wait(p supervisor.PoolStatus, longest time.Duration) {
	if f.cfg.Wait > 0 && longest >= f.cfg.Wait {
		f.add(Wait, p, 0, fmt.Sprintf("has %s, and the oldest has waited %s; see beanrow status",
			english.Plural(p.Backlog.Ready, "ready job", ""), longest.Round(time.Second)), "has caught up", "")
	}
}

// line follows a pool's ready jobs, to make up for what an external queue cannot say about their wait.
type line struct {
	ready   int
	runs    supervisor.Histogram
	emptyAt time.Time // when none was ready last
	movedAt time.Time // when one was last seen to leave
}

// observe returns the longest wait.
func (l *line) observe(now time.Time, p supervisor.PoolStatus) time.Duration {
	ready := p.Backlog.Ready
	if ready == 0 {
		l.emptyAt = now
	}
	if l.ready == 0 || ready < l.ready || p.Counts.RunTime != l.runs {
		l.movedAt = now
	}
	l.ready, l.runs = ready, p.Counts.RunTime
	if p.Backlog.Oldest == 0 { // as for a job that another program pushed to Redis, or a retry on beanstalkd
		return now.Sub(l.movedAt)
	}
	// A Laravel payload on Redis is as old as its dispatch, however long it was delayed.
	return min(time.Duration(p.Backlog.Oldest*float64(time.Second)), now.Sub(l.emptyAt))
}
