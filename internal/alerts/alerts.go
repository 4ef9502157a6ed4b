// Package alerts tells a webhook or a command when something is wrong, and again when it has cleared. It looks once a
// second at what the pools know anyway, so neither it nor a slow receiver touches a job or a queue.
package alerts

import (
	"context"
	"log/slog"
	"os"
	"sync"
	"time"

	"github.com/beanrow/beanrow/config"
	"github.com/beanrow/beanrow/internal/wait"
	"github.com/beanrow/beanrow/supervisor"
)

// Kind is a kind of trouble.
type Kind string

// The kinds.
const (
	Buried     Kind = "buried"
	FailedJobs Kind = "failed_jobs"
	Wait       Kind = "wait"
	CrashLoop  Kind = "crash_loop"
	Outage     Kind = "outage"
)

// The states of an alert.
const (
	Firing   = "firing"
	Resolved = "resolved"
)

// Alert is what a receiver gets.
type Alert struct {
	// Text is what chat services show. They read markup and mentions in it, so nothing of a job or a worker goes there.
	Text     string    `json:"text"`
	Kind     Kind      `json:"alert"`
	State    string    `json:"state"`
	Instance string    `json:"instance"`
	Host     string    `json:"host"`
	Pool     string    `json:"pool,omitempty"`
	Queue    string    `json:"queue,omitempty"`
	Reason   string    `json:"reason,omitempty"`
	Since    time.Time `json:"since"` // the same when it fires and when it is resolved
	At       time.Time `json:"at"`
}

// Reading is an instance at one moment.
type Reading struct {
	Pools        []supervisor.PoolStatus
	BundledError error
	Failures     []supervisor.Failure // that ended a job, the latest first
}

// Options are what alerts need of the program around them.
type Options struct {
	Instance   string
	Config     func() config.Alerts // as last loaded
	Read       func() Reading
	RunCommand func(context.Context, supervisor.Command) error
	Log        *slog.Logger
}

// farewell is how long the alerts that are still on their way may hold up a shutdown.
const farewell = 2 * time.Second

// Start watches until ctx ends. After that, stop waits briefly for the alerts that are on their way.
func Start(ctx context.Context, o Options) (stop func()) {
	sending, giveUp := context.WithCancel(context.Background())
	outboxes := []*outbox{newOutbox("webhook", post, o), newOutbox("command", o.command, o)}
	var running sync.WaitGroup
	for _, box := range outboxes {
		running.Go(func() { box.run(sending) })
	}
	running.Go(func() {
		o.watch(ctx, outboxes)
		for _, box := range outboxes {
			close(box.waiting)
		}
	})
	return func() {
		defer time.AfterFunc(farewell, giveUp).Stop()
		running.Wait()
	}
}

func (o Options) watch(ctx context.Context, outboxes []*outbox) {
	host, _ := os.Hostname()
	var j judge
	for {
		if !wait.For(ctx, time.Second-time.Duration(time.Now().Nanosecond())) { // with the pools, to wake only once
			return
		}
		cfg := o.Config()
		if cfg.Webhook == "" && len(cfg.Process.Command) == 0 {
			j = judge{} // a receiver that is added later hears of all that is wrong then
			continue
		}
		for _, alert := range j.step(time.Now(), cfg, o.Read()) {
			level := map[string]slog.Level{Firing: slog.LevelWarn, Resolved: slog.LevelInfo}[alert.State]
			o.Log.Log(ctx, level, "alert: "+alert.Text)
			alert.Instance, alert.Host, alert.Text = o.Instance, host, "beanrow "+o.Instance+" on "+host+": "+alert.Text
			for _, box := range outboxes {
				box.add(alert)
			}
		}
	}
}
