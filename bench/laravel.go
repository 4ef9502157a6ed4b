package main

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"

	"github.com/beanrow/beanrow/internal/testenv"
)

const onRedis = "redis"

func laravelRows() (rows []row) {
	for _, workers := range []int{1, 4} {
		rows = append(rows,
			laravelRow(bundled, external, workers, 1.7),
			laravelRow(bundled, onRedis, workers, 2.2),
			laravelRow(onRedis, onRedis, workers, 1.3),
			laravelRow(external, external, workers, 0),
		)
	}
	return rows
}

func laravelRow(ours, theirs string, workers int, ratio float64) row {
	return row{
		name: fmt.Sprintf("laravel/%s-vs-%s/%d", ours, theirs, workers), peer: "queue:work on " + theirs,
		unit: "jobs/s", ratio: ratio,
		ours:   func(t *trial) float64 { return t.installLaravel(ours, workers).underBeanrow() },
		theirs: func(t *trial) float64 { return t.installLaravel(theirs, workers).underStockWorkers() },
	}
}

// laravelApp is examples/laravel in a trial's folder. Both sides empty a queue that it has filled beforehand.
type laravelApp struct {
	*trial
	queue, addr   string
	workers, jobs int
}

func (t *trial) installLaravel(queue string, workers int) laravelApp {
	testenv.Laravel(t, t.dir)
	t.writePHP()
	t.check(os.Rename(t.path("laravel.php"), t.path("routes/bench.php")))
	app := laravelApp{trial: t, queue: queue, workers: workers, jobs: t.size(10_000)}
	switch queue {
	case bundled:
		app.addr = testenv.Addr(testenv.FreePort(t))
	case external:
		app.addr = t.startBeanstalkd()
	case onRedis:
		app.addr = testenv.Redis(t).Addr
	}
	return app
}

// launch starts a program with the app's settings in its environment.
func (a laravelApp) launch(argv ...string) *exec.Cmd {
	settings := append(testenv.LaravelEnv(a.queue == onRedis, a.addr), "WORKERS="+strconv.Itoa(a.workers))
	return a.start("env", append(settings, argv...)...)
}

func (a laravelApp) fill() {
	a.check(a.launch("php", "artisan", "fill", strconv.Itoa(a.jobs), strconv.Itoa(bodySize)).Wait())
}

func (a laravelApp) underBeanrow() float64 {
	pools := fmt.Sprintf("pools: {q: {command: php artisan queue:work, mode: laravel, numprocs: %d}}\n", a.workers)
	if a.queue == bundled {
		pools += "queue: {listen: " + a.addr + "}\n"
		a.write("workers.yaml", pools+"defaults: {autostart: false}\n")
		queue := a.launch(a.beanrow, "run", "--state-dir", "state")
		a.await("the queue listens", func() bool { return testenv.Listening(a.addr) })
		a.fill()
		a.stop(queue)
	} else {
		a.fill()
	}
	a.write("workers.yaml", pools)
	return a.rate(a.launch(a.beanrow, "run", "--state-dir", "state", "--until-empty", "--http-listen", a.freeAddr()))
}

func (a laravelApp) underStockWorkers() float64 {
	a.fill()
	workers := make([]*exec.Cmd, a.workers)
	for i := range workers {
		workers[i] = a.launch("php", "artisan", "queue:work", "--stop-when-empty", "--sleep=0")
	}
	return a.rate(workers...)
}

// rate waits for programs that end when the queue is empty, and goes by the jobs' own clocks.
func (a laravelApp) rate(programs ...*exec.Cmd) float64 {
	starts := phpWorkers{producer{t: a.trial}, func() {
		for _, program := range programs {
			a.check(program.Wait())
		}
	}}.starts(a.jobs)
	return float64(a.jobs-1) / (slices.Max(starts) - slices.Min(starts))
}
