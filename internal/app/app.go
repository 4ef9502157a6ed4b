// Package app wires the parts of a running beanrow together, and takes them down in the right order.
package app

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/beanrow/beanrow/config"
	"github.com/beanrow/beanrow/internal/control"
	"github.com/beanrow/beanrow/internal/jobs"
	"github.com/beanrow/beanrow/internal/logs"
	"github.com/beanrow/beanrow/internal/state"
	"github.com/beanrow/beanrow/runner"
	"github.com/beanrow/beanrow/supervisor"
)

// Options say what to run.
type Options struct {
	Config      *config.Config
	Load        func() (*config.Config, error) // reads the configuration again; nil where there is no file
	Listeners   []net.Listener                 // for the bundled queue, in place of Config.Queue.Listen
	SegmentSize int64                          // of the bundled queue's log files; 0 for the default
	UntilEmpty  bool
	Version     string
	Invocation  string // how users call this program, for hints
	Stderr      io.Writer

	Pid      int                // the one that users know
	Signals  <-chan os.Signal   // TERM, INT, QUIT, HUP, USR1 and USR2
	Notify   func(state string) // tells systemd; may be nil
	Watchdog time.Duration      // how often systemd wants a sign of life; 0 for never
}

// app is a running beanrow.
type app struct {
	Options
	dir        state.Dir
	configPath string
	started    time.Time
	logs       *logs.Hub
	log        *slog.Logger
	queues     *Queues
	web        *web
	supervisor *supervisor.Supervisor
	desk       *jobs.Desk
	ctx        context.Context // ends when the shutdown begins
	stop       context.CancelCauseFunc
	stopped    chan struct{} // closed when the queue is safe on disk

	mu      sync.Mutex
	current *config.Config // as last loaded; Config is the one that beanrow started with
	hosted  *hosted        // nil unless the bundled queue runs
}

// Run runs an instance until it is told to stop or ctx ends.
func Run(ctx context.Context, options Options) (err error) {
	a := &app{Options: options, current: options.Config, started: time.Now(), stopped: make(chan struct{})}
	a.ctx, a.stop = context.WithCancelCause(ctx)
	defer a.stop(nil)
	if a.Notify == nil {
		a.Notify = func(string) {}
	}
	if a.Config.Path != "" {
		a.configPath, _ = filepath.Abs(a.Config.Path)
	}
	if a.dir, err = state.Of(a.Config); err != nil {
		return err
	}
	lock, err := a.dir.Lock(state.Holder{Pid: a.Pid, Config: a.configPath})
	if err != nil {
		return err
	}
	defer lock.Close()
	if a.logs, err = logs.New(a.Config.Log, a.Stderr); err != nil {
		return err
	}
	a.log = a.logs.Logger()
	a.queues = NewQueues(a.log, a.dir)

	socket, err := a.open()
	if err != nil {
		a.logs.Close()
		return err
	}
	return a.serve(socket, lock.Previous)
}

// open does all that can still refuse the start.
func (a *app) open() (socket net.Listener, err error) {
	if err := a.host(a.Config); err != nil {
		return nil, err
	}
	if err := a.listen(); err != nil {
		return nil, errors.Join(err, a.closeQueues())
	}
	if socket, err = a.dir.Listen(a.Config.Control.Group); err != nil {
		return nil, errors.Join(err, a.closeQueues())
	}
	return socket, nil
}

// orphanGrace is how long the background processes of finished jobs get between TERM and KILL.
const orphanGrace = 2 * time.Second

func (a *app) serve(socket net.Listener, previous state.Holder) error {
	a.desk = jobs.New(a.feeds)
	turns, joinFleet := a.enlist()
	a.supervisor = supervisor.New(a.Config, supervisor.Options{
		Open: a.queues.Open, Logs: a.logs, Env: append(os.Environ(), "BEANROW_STATE_DIR="+string(a.dir)),
		Failed: a.desk.Failures.Add, Turns: turns,
	})
	go a.desk.Run(a.ctx)
	api := &http.Server{
		Handler: (&control.Server{
			App: a, Web: a.web, Supervisor: a.supervisor, Logs: a.logs, Jobs: a.desk, Metrics: a.metrics(),
		}).Handler(),
		ReadHeaderTimeout: time.Minute, ErrorLog: slog.NewLogLogger(a.log.Handler(), slog.LevelDebug),
	}
	go a.obey() // first, because the queue is serving already and announce may read large logs
	a.announce(previous)
	go api.Serve(socket) //nolint:errcheck // it ends only when it is shut down below
	defer a.web.serve(api.Handler)()
	go a.reassure()
	if a.UntilEmpty {
		go func() {
			if a.supervisor.AwaitEmpty(a.ctx) == nil {
				a.shutdown("the tubes are empty", false)
			}
		}()
	}

	// The order of the shutdown: schedules, jobs and workers; alerts; what they left running; the queue, which all of
	// those may put jobs into; the log; and last the control socket, through which an operator watches all this.
	stopAlerts, leaveFleet := a.startAlerts(), joinFleet()
	a.supervisor.Run(a.ctx)
	leaveFleet()
	stopAlerts()
	if a.Load != nil {
		runner.StopDescendants(orphanGrace)
	}
	err := a.closeQueues()
	if failure, failed := errors.AsType[fatal](context.Cause(a.ctx)); failed {
		err = errors.Join(failure.error, err)
	}
	a.log.Info("beanrow has stopped")
	a.logs.Close()
	close(a.stopped)
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = api.Shutdown(ctx)
	return err
}

// background runs a part that outlives the start of the shutdown. stop ends it, and waits for that.
func background(run func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { run(ctx) })
	return func() {
		cancel()
		running.Wait()
	}
}

// fatal is a cause of a shutdown that makes beanrow exit with an error.
type fatal struct{ error }

func (a *app) shutdown(why string, force bool) {
	if a.ctx.Err() == nil {
		a.log.Info("shutting down; running jobs may finish, and a second signal cuts them short", "reason", why)
		a.Notify("STOPPING=1")
		a.stop(nil)
	}
	if force {
		a.log.Warn("forcing the shutdown; running jobs go back unspent", "reason", why)
		a.supervisor.Force()
	}
}

// Shutdown implements control.App.
func (a *app) Shutdown(ctx context.Context, force bool) error {
	a.shutdown("beanrow shutdown", force)
	select {
	case <-a.stopped:
		return nil
	case <-ctx.Done():
		return fmt.Errorf("beanrow is still shutting down: %w", context.Cause(ctx))
	}
}
