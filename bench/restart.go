package main

import (
	"fmt"
	"slices"
	"time"
)

// restartRows measure the longest time in which no job starts, while three workers are restarted and one of them is
// busy for 8 s. A job arrives each 5 ms, which is the least that the figure can be.
func restartRows() []row {
	loops := func(program string, restart ...string) func(*trial) float64 {
		return func(t *trial) float64 {
			t.writePHP()
			addr := t.startBeanstalkd()
			if program == "" {
				program = t.beanrow
			}
			s := t.supervise(program, 3, fmt.Sprintf("command=php restart-loop.php %s %s", addr, tubeName))
			return longestPause(phpWorkers{t.connect(addr), func() { t.stop(s.cmd) }}, slices.Concat(s.ctl, restart))
		}
	}
	stream := func(t *trial) float64 {
		t.writePHP()
		cmd, addr := t.startBeanrow(bundled, "command: php restart-worker.php, mode: stream, numprocs: 3")
		t.awaitBoot(3)
		return longestPause(phpWorkers{t.connect(addr), func() { t.stop(cmd) }},
			[]string{t.beanrow, "--state-dir", t.path("state"), "restart", "--wait-drained"})
	}
	r := row{peer: supervisord, unit: "ms", cost: true, under: 100, theirs: loops(supervisord, "restart", "all")}
	daemon := r
	r.name, r.ours = "supervisor/restart-pause/stream", stream
	daemon.name, daemon.ours = "supervisor/restart-pause/daemon", loops("", "supervisorctl", "restart", "all")
	return []row{r, daemon}
}

func longestPause(w phpWorkers, restart []string) (longest float64) {
	t := w.t
	w.put(fmt.Appendf(nil, "0 sleep %d", t.size(8000)))
	t.await("the long job runs", func() bool { return len(t.glob("busy")) > 0 })
	jobs := 1
	put := func() {
		w.put(body(jobs))
		jobs++
		time.Sleep(5 * time.Millisecond)
	}
	put()
	restarted := make(chan error, 1)
	go func() { restarted <- t.command(restart...).Run() }()
	for len(restarted) == 0 {
		put()
	}
	t.check(<-restarted)
	put()
	w.awaitEmpty()
	t.awaitBoot(6)
	starts := slices.Sorted(slices.Values(w.starts(jobs)[1:]))
	for i := range starts[1:] {
		longest = max(longest, 1e3*(starts[i+1]-starts[i]))
	}
	return longest
}
