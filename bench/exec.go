package main

import (
	"bytes"
	"fmt"
	"os/exec"
	"regexp"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/beanrow/beanrow/internal/testenv"
)

const execJobs = 2000

// execRows run cat for each job. The peer has no queue at all: it is the cost of the processes alone.
func execRows() []row {
	var rows []row
	for _, workers := range []int{1, 4} {
		rows = append(rows, row{
			name: fmt.Sprintf("exec/%s/%d", bundled, workers), peer: "os/exec loop", unit: "jobs/s", ratio: 0.8,
			ours:   func(t *trial) float64 { return execPool(t, workers) },
			theirs: func(t *trial) float64 { return execLoop(t, workers) },
		})
	}
	return rows
}

func execPool(t *trial, workers int) float64 {
	jobs := t.size(execJobs)
	cmd, addr := t.startBeanrow(bundled, fmt.Sprintf("command: cat, numprocs: %d", workers))
	took := t.connect(addr).work(jobs)
	t.stop(cmd)
	t.mustBeEachOnce(printedBodies(t), jobs)
	return float64(jobs) / took.Seconds()
}

func execLoop(t *trial, workers int) float64 {
	jobs, cat, log := t.size(execJobs), testenv.Need(t, "cat"), t.openLog()
	began := time.Now()
	var loops errgroup.Group
	for first := range workers {
		loops.Go(func() error {
			for number := first; number < jobs; number += workers {
				cmd := exec.Command(cat)
				cmd.Stdin, cmd.Stdout, cmd.Stderr = bytes.NewReader(body(number)), log, log
				if err := cmd.Run(); err != nil {
					return err
				}
			}
			return nil
		})
	}
	t.check(loops.Wait())
	took := time.Since(began)
	t.mustBeEachOnce(printedBodies(t), jobs)
	return float64(jobs) / took.Seconds()
}

var printedBody = regexp.MustCompile(`(\d+) {200}`)

// printedBodies returns the numbers of the bodies in the log.
func printedBodies(t *trial) []int {
	var numbers []int
	for _, match := range printedBody.FindAllSubmatch(t.read(logName), -1) {
		number, err := strconv.Atoi(string(match[1]))
		t.check(err)
		numbers = append(numbers, number)
	}
	return numbers
}
