package main

import (
	"embed"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"os/exec"

	"github.com/beanrow/beanrow/sdk/php"
)

//go:embed php
var phpFiles embed.FS

const loopName = "pheanstalk loop"

// phpWorkers are booted PHP processes that run the same job, under beanrow or in a loop of their own.
type phpWorkers struct {
	producer
	stop func()
}

func (t *trial) writePHP() {
	scripts, err := fs.Sub(phpFiles, "php")
	t.check(err)
	t.check(os.CopyFS(t.dir, scripts))
	t.write("beanrow.php", php.Library)
}

func (t *trial) awaitBoot(workers int) {
	t.await("the workers have booted", func() bool { return len(t.glob("booted.*")) == workers })
}

func (t *trial) startStreamPool(queue string, workers int) phpWorkers {
	return t.startPHPPool(queue, workers, "command: php worker.php")
}

func (t *trial) startPHPPool(queue string, workers int, keys string) phpWorkers {
	t.writePHP()
	cmd, addr := t.startBeanrow(queue, fmt.Sprintf("%s, mode: stream, numprocs: %d", keys, workers))
	t.awaitBoot(workers)
	return phpWorkers{t.connect(addr), func() { t.stop(cmd) }}
}

func (t *trial) startLoops(workers int) phpWorkers {
	return t.startPHPLoops(workers, func(addr string) []string { return []string{"loop.php", addr, tubeName} })
}

func (t *trial) startPHPLoops(workers int, script func(addr string) []string) phpWorkers {
	t.writePHP()
	addr := t.startBeanstalkd()
	loops := make([]*exec.Cmd, workers)
	for i := range loops {
		loops[i] = t.start("php", script(addr)...)
	}
	t.awaitBoot(workers)
	p := t.connect(addr)
	return phpWorkers{p, func() {
		for range loops {
			p.put([]byte("stop"))
		}
		for _, loop := range loops {
			t.check(loop.Wait())
		}
	}}
}

// starts stops the workers and returns when each job started, by its number, in Unix seconds.
func (w phpWorkers) starts(jobs int) []float64 {
	w.stop()
	var numbers []int
	var times []float64
	for _, name := range w.t.glob("notes.*") {
		var tally struct {
			Numbers []int
			Times   []float64
		}
		w.t.check(json.Unmarshal(w.t.read(name), &tally))
		numbers, times = append(numbers, tally.Numbers...), append(times, tally.Times...)
	}
	w.t.mustBeEachOnce(numbers, jobs)
	starts := make([]float64, jobs)
	for i, number := range numbers {
		starts[number] = times[i]
	}
	return starts
}
