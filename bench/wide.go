package main

import (
	"bytes"
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"time"
)

// load differs from that of the stream rows where it has a value.
type load struct {
	jobs, workers, size, tubes int
	length                     time.Duration // of a job
	failures                   int           // of each job, before it succeeds
	mixed                      bool          // priorities are random, and a tenth as many jobs again stay delayed
}

// wideRows put PHP stream workers beside the loop, on other loads than the one that was tuned for.
func wideRows() (rows []row) {
	add := func(queue, name string, ratio float64, l load) {
		l.workers, l.size, l.tubes = cmp.Or(l.workers, 4), cmp.Or(l.size, bodySize), cmp.Or(l.tubes, 1)
		rows = append(rows, row{
			name: "wide/" + queue + "/" + name, peer: loopName, unit: "jobs/s", ratio: ratio,
			ours:   func(t *trial) float64 { return l.rate(l.startPool(t, queue)) },
			theirs: func(t *trial) float64 { return l.rate(l.startLoops(t)) },
		})
	}
	add(bundled, "body-16B", 2, load{jobs: 40_000, size: 16})
	add(bundled, "body-64KB", 2, load{jobs: 4000, size: 64 << 10})
	add(bundled, "body-16MB", 2, load{jobs: 20, size: 16 << 20})
	add(bundled, "tubes-5", 2, load{jobs: 40_000, tubes: 5})
	add(bundled, "retries", 2, load{jobs: 10_000, failures: 2})
	add(bundled, "workers-50", 2, load{jobs: 40_000, workers: 50})
	add(bundled, "10ms-jobs", 1, load{jobs: 3000, workers: 20, length: 10 * time.Millisecond})
	add(bundled, "backlog-100k", 2, load{jobs: 100_000, mixed: true})
	add(bundled, "backlog-1M", 2, load{jobs: 1_000_000, mixed: true})
	add(external, "body-64KB", 1, load{jobs: 4000, size: 64 << 10})
	add(external, "tubes-5", 1, load{jobs: 40_000, tubes: 5})
	add(external, "10ms-jobs", 1, load{jobs: 3000, workers: 20, length: 10 * time.Millisecond})
	return rows
}

func (l load) tubeNames() []string {
	names := []string{tubeName}
	for n := 1; n < l.tubes; n++ {
		names = append(names, tubeName+strconv.Itoa(n))
	}
	return names
}

func (l load) script(name string) []string {
	return []string{name, fmt.Sprint(l.length.Microseconds()), fmt.Sprint(l.failures)}
}

func (l load) startPool(t *trial, queue string) phpWorkers {
	return t.startPHPPool(queue, l.workers, fmt.Sprintf("command: [php, %s], tubes: [%s]",
		strings.Join(l.script("wide-worker.php"), ", "), strings.Join(l.tubeNames(), ", ")))
}

func (l load) startLoops(t *trial) phpWorkers {
	return t.startPHPLoops(l.workers, func(addr string) []string {
		return slices.Concat(l.script("wide-loop.php"), []string{addr}, l.tubeNames())
	})
}

// rate fills the tubes while they are paused, and goes from the end of the pause to the end of the last job.
func (l load) rate(w phpWorkers) float64 {
	jobs, tubes, random := w.t.size(l.jobs), l.tubeNames(), rand.New(rand.NewPCG(1, 1))
	pause := func(seconds int) {
		for _, tube := range tubes {
			w.exchange(fmt.Appendf(nil, "pause-tube %s %d\r\n", tube, seconds), 1, "PAUSED")
		}
	}
	w.t.await("the tubes are watched", func() bool {
		known, err := w.tube.Conn.ListTubes()
		return err == nil && slices.Contains(known, tubes[len(tubes)-1])
	})
	pause(3600)
	var commands []byte
	padding, count := bytes.Repeat([]byte(" "), l.size-8), 0
	put := func(number, priority, delay int) {
		commands = fmt.Appendf(commands, "use %s\r\nput %d %d 60 %d\r\n%-8d%s\r\n",
			tubes[number%len(tubes)], priority, delay, l.size, number, padding)
		count += 2
	}
	for number := range jobs {
		if !l.mixed {
			put(number, 1024, 0)
		} else if put(number, random.IntN(1024), 0); number%10 == 0 {
			put(number, 0, 3600+random.IntN(3600))
		}
		if len(commands) > 256<<10 || number == jobs-1 {
			w.exchange(commands, count, "") // a job that was refused is missed below
			commands, count = commands[:0], 0
		}
	}
	w.exchange([]byte("use "+tubeName+"\r\n"), 1, "USING ")
	began := time.Now()
	pause(0)
	w.t.await("each job is deleted", func() bool {
		stats, err := w.tube.Conn.Stats()
		w.t.check(err)
		return stats["current-jobs-ready"] == "0" && stats["current-jobs-reserved"] == "0"
	})
	took := time.Since(began)
	w.starts(jobs)
	return float64(jobs) / took.Seconds()
}
