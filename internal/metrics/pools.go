package metrics

import (
	"maps"

	"github.com/beanrow/beanrow/config"
	"github.com/beanrow/beanrow/supervisor"
)

var (
	verdicts   = describe("jobs_total", "Runs that have ended, by verdict.", "pool", "verdict")
	runTime    = describe("job_run_seconds", "How long runs took.", "pool")
	wait       = describe("job_wait_seconds", "How long jobs had been ready when a worker took them.", "pool")
	timeouts   = describe("job_timeouts_total", "Runs that were stopped at their timeout.", "pool")
	lostLeases = describe("job_lost_leases_total", "Runs whose job the queue took back, so that it may run twice.", "pool")

	poolState  = describe("pool_state", "1 for the state that a pool is in.", "pool", "state")
	workers    = describe("workers", "Slots, by the state of their worker.", "pool", "state")
	restarts   = describe("worker_restarts_total", "Workers that were replaced, by reason.", "pool", "reason")
	poolRSS    = describe("pool_rss_bytes", "Resident memory of all the workers of a pool.", "pool")
	largestRSS = describe("worker_max_rss_bytes", "Resident memory of a pool's largest worker.", "pool")
)

// Each of these has its series from the start, because increase() misses the step from no series to 1.
var (
	poolStates = []supervisor.State{
		supervisor.Starting, supervisor.Running, supervisor.Degraded, supervisor.Paused, supervisor.Stopping,
		supervisor.Stopped, supervisor.Exited,
	}
	workerStates = []supervisor.State{
		supervisor.Starting, supervisor.Idle, supervisor.Busy, supervisor.Running, supervisor.Backoff,
		supervisor.Stopping, supervisor.Stopped, supervisor.Exited,
	}
	noRestarts = map[string]int64{
		"crash": 0, "exit": 0, "restart": 0, "stop": 0, "timeout": 0, "protocol": 0, "kill_memory": 0,
		"max_jobs": 0, "max_memory": 0, "max_time": 0,
	}
)

func (s sink) pool(p supervisor.PoolStatus) {
	for _, state := range poolStates {
		s.flag(poolState, p.State == state, p.Name, string(state))
	}
	reasons := maps.Clone(noRestarts)
	maps.Copy(reasons, p.Counts.Restarts)
	for reason, count := range reasons {
		s.counter(restarts, count, p.Name, reason)
	}
	s.workers(p)
	if p.Mode != config.Daemon {
		s.runs(p.Name, p.Counts)
	}
}

func (s sink) workers(p supervisor.PoolStatus) {
	var sum, largest int64
	inState := map[supervisor.State]float64{}
	for _, w := range p.Workers {
		sum, largest = sum+w.RSS, max(largest, w.RSS)
		inState[w.State]++
	}
	for _, state := range workerStates {
		s.gauge(workers, inState[state], p.Name, string(state))
	}
	s.gauge(poolRSS, float64(sum), p.Name)
	s.gauge(largestRSS, float64(largest), p.Name)
}

func (s sink) runs(pool string, c supervisor.Counts) {
	for verdict, count := range map[string]int64{
		"done": c.Done, "retried": c.Retried, "deferred": c.Deferred, "buried": c.Buried, "returned": c.Returned,
	} {
		s.counter(verdicts, count, pool, verdict)
	}
	s.histogram(runTime, c.RunTime, pool)
	s.histogram(wait, c.Wait, pool)
	s.counter(timeouts, c.Timeouts, pool)
	s.counter(lostLeases, c.LostLeases, pool)
}
