package main

import "time"

// pickupRows measure from just before a put to the start of the job in an idle worker. The peer waits in a blocking
// reserve, so it is as quick as a worker can be. The bundled queue syncs each put, and beanstalkd does not.
func pickupRows() []row {
	var rows []row
	for _, queue := range []string{bundled, external} {
		rows = append(rows, row{
			name: "pickup/" + queue, peer: loopName, unit: "ms at p99", cost: true, under: 5,
			ours:   func(t *trial) float64 { return pickup(t, t.startStreamPool(queue, 1)) },
			theirs: func(t *trial) float64 { return pickup(t, t.startLoops(1)) },
		})
	}
	return rows
}

func pickup(t *trial, workers phpWorkers) float64 {
	puts := make([]time.Time, t.size(500))
	for number := range puts {
		time.Sleep(3 * time.Millisecond) // for the worker to fall idle again
		puts[number] = time.Now()
		workers.put(body(number))
	}
	workers.awaitEmpty()
	return workers.waits(puts).quantile(0.99)
}

// waits stops the workers, and returns the milliseconds from each put to the start of its job.
func (w phpWorkers) waits(puts []time.Time) (waits samples) {
	for number, start := range w.starts(len(puts)) {
		waits = append(waits, start*1e3-float64(puts[number].UnixMicro())/1e3)
	}
	return waits
}
