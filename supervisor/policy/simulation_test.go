package policy

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/beanrow/beanrow/config"
)

const (
	simulated  = 20 * time.Minute
	simStep    = 10 * time.Millisecond
	simLook    = 200 * time.Millisecond // as the supervisor does
	simBoot    = 500 * time.Millisecond
	simTarget  = 5 * time.Second
	simWorkers = 40
)

// A workload says how many jobs arrive each second, and draws the length of one.
type workload struct {
	name   string
	rate   func(at time.Duration) float64
	length func(*rand.Rand) time.Duration
}

func around(mean time.Duration) func(*rand.Rand) time.Duration {
	return func(r *rand.Rand) time.Duration { return time.Duration(r.ExpFloat64() * float64(mean)) }
}

var workloads = []workload{
	{"burst", func(at time.Duration) float64 { // 300 jobs within a second, every five minutes
		if at%(5*time.Minute) < time.Second {
			return 300
		}
		return 0
	}, around(500 * time.Millisecond)},
	{"ramp", func(at time.Duration) float64 { // up to 60 a second and down again
		return 60 * float64(min(at, simulated-at)) / float64(simulated/2)
	}, around(500 * time.Millisecond)},
	{"mixed", func(at time.Duration) float64 { // quick jobs and a few slow ones, with a busy minute in each five
		if at%(5*time.Minute) < time.Minute {
			return 40
		}
		return 5
	}, func(r *rand.Rand) time.Duration {
		if r.IntN(50) == 0 {
			return around(20 * time.Second)(r)
		}
		return around(100 * time.Millisecond)(r)
	}},
}

type simWorker struct {
	began, free time.Duration
	busy        bool
}

type simResult struct {
	p50, p99      time.Duration
	workerSeconds float64
}

func simulate(w workload, bounds config.Numprocs) (result simResult) {
	type job struct{ put, length time.Duration }
	random := rand.New(rand.NewPCG(1, 2))
	var waiting []job
	var waits []time.Duration
	var scaler Scaler
	var load Load
	workers, want, due := make([]simWorker, bounds.Min), bounds.Min, 0.0
	for now := time.Duration(0); now < simulated || len(waiting) > 0; now += simStep {
		for due += w.rate(min(now, simulated-1)) * simStep.Seconds(); due > 0 && now < simulated; due -= random.ExpFloat64() {
			waiting = append(waiting, job{now, w.length(random)})
		}
		for i := len(workers) - 1; i >= 0; i-- {
			switch worker := &workers[i]; {
			case worker.free > now:
			case worker.busy:
				load.Finished, load.Worked, worker.busy = load.Finished+1, load.Worked+now-worker.began, false
				i++ // it is free at once
			case len(workers) > want:
				workers = slices.Delete(workers, i, i+1)
			case len(waiting) > 0:
				*worker = simWorker{now, now + max(waiting[0].length, 1), true}
				waits, waiting = append(waits, now-waiting[0].put), waiting[1:]
			}
		}
		if now%simLook == 0 {
			load.Ready = len(waiting)
			for _, worker := range workers {
				if worker.busy {
					load.Busy, load.BusyFor = load.Busy+1, load.BusyFor+now-worker.began
				}
			}
			want, load = scaler.Step(time.Unix(1, 0).Add(now), load, bounds, simTarget), Load{}
		}
		for len(workers) < want {
			workers = append(workers, simWorker{free: now + simBoot})
		}
		result.workerSeconds += float64(len(workers)) * simStep.Seconds()
	}
	slices.Sort(waits)
	result.p50, result.p99 = waits[len(waits)/2], waits[len(waits)*99/100]
	return result
}

// TestAutoscalingAgainstFixedPools prints, with -v, the table in docs/tuning.md.
func TestAutoscalingAgainstFixedPools(t *testing.T) {
	for _, w := range workloads {
		auto := simulate(w, config.Numprocs{Min: 0, Max: simWorkers})
		equal := int(auto.workerSeconds/simulated.Seconds()) + 1
		sameCost := simulate(w, config.Numprocs{Min: equal, Max: equal})
		full := simulate(w, config.Numprocs{Min: simWorkers, Max: simWorkers})
		for i, r := range []simResult{auto, sameCost, full} {
			pool := []string{fmt.Sprint("0 to ", simWorkers), fmt.Sprint(equal), fmt.Sprint(simWorkers)}[i]
			t.Logf("| %s | %s | %.1f s | %.1f s | %.0f |", w.name, pool, r.p50.Seconds(), r.p99.Seconds(), r.workerSeconds)
		}
		if auto.p99 > simTarget || auto.p99 > sameCost.p99/2 || auto.workerSeconds > 0.6*full.workerSeconds {
			t.Errorf("%s: autoscaled %+v, fixed at the same cost %+v, fixed at the maximum %+v", w.name, auto, sameCost, full)
		}
	}
}
