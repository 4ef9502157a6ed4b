package main

import (
	"fmt"
	"slices"
)

func streamRows() []row {
	return []row{
		streamRow(bundled, 1, 3),
		streamRow(bundled, 4, 4),
		streamRow(external, 1, 1.25),
		streamRow(external, 4, 1.25),
	}
}

func streamRow(queue string, workers int, ratio float64) row {
	return row{
		name: fmt.Sprintf("stream/%s/%d", queue, workers), peer: loopName, unit: "jobs/s", ratio: ratio,
		ours:   func(t *trial) float64 { return throughput(t, t.startStreamPool(queue, workers)) },
		theirs: func(t *trial) float64 { return throughput(t, t.startLoops(workers)) },
	}
}

// throughput goes by the workers' own clocks, from the first job to the last, so that it includes no boot or exit.
func throughput(t *trial, workers phpWorkers) float64 {
	jobs := t.size(50_000)
	workers.work(jobs)
	starts := workers.starts(jobs)
	return float64(jobs-1) / (slices.Max(starts) - slices.Min(starts))
}
