package supervisor

import (
	"github.com/beanrow/beanrow/config"
	"github.com/beanrow/beanrow/runner"
)

// mode is how a worker is started, spoken to and ended. Its methods are called without the pool's lock.
type mode interface {
	traits() traits
	// start spawns the worker, and boot waits until it can work. boot also returns when the process ends.
	start(w *worker) error
	boot(w *worker) error
	// run has the run's worker do its job, and returns when the worker is idle or gone.
	run(r *run)
	// retire ends a process that holds no job, and waits for it.
	retire(w *worker, process *runner.Process)
	// after judges a process that ended by itself while it held no job. It is called with the lock.
	after(exit runner.Exit, cfg *config.Pool) (clean, again bool)
}

type traits struct {
	resident  bool // a worker is one long-lived process
	exclusive bool // it takes no jobs from beanrow, so it must end before its successor starts
	shared    bool // workers that are not beanrow's may read the queue's own count of attempts
}

var modes = map[config.Mode]mode{
	config.Exec:    execMode{},
	config.Stream:  streamMode{},
	config.Laravel: laravelMode{},
	config.Daemon:  daemonMode{},
}
