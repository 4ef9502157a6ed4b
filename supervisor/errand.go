package supervisor

import (
	"context"
	"fmt"
	"syscall"
	"time"

	"github.com/beanrow/beanrow/config"
	"github.com/beanrow/beanrow/runner"
)

// errand is a command that runs once and holds no job: a check, an on_failure command or a Command.
type errand struct {
	spec    runner.Spec
	timeout time.Duration // 0 for none

	// Where its output goes.
	pool *config.Pool
	slot int
	job  string
}

// Command is a program that belongs to no pool, such as a schedule's or an alert's.
type Command struct {
	Name      string // stands for the pool in the log
	Process   config.Process
	Timeout   time.Duration
	Variables map[string]string
	Input     []byte
}

// RunCommand returns an error unless the command exits with code 0 in time.
func (s *Supervisor) RunCommand(ctx context.Context, c Command) error {
	program, err := resolve(c.Process, s.Env)
	if err != nil {
		return err
	}
	spec := program.spec(c.Process.Command, 0, c.Variables)
	if c.Input != nil {
		spec.Talk, spec.Input = runner.Feed, c.Input
	}
	return s.runErrand(ctx, errand{spec: spec, timeout: c.Timeout, pool: &config.Pool{Name: c.Name}})
}

// runErrand returns an error, with the command's last output, unless it exits with code 0 in time.
func (s *Supervisor) runErrand(ctx context.Context, e errand) error {
	const killAfter = 2 * time.Second
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if e.timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, e.timeout, fmt.Errorf("timed out after %s", e.timeout))
		defer cancel()
	}
	output, err := s.capture(e.pool, e.slot)
	if err != nil {
		return err
	}
	output.tag(e.job)
	e.spec.Output = output
	process, err := runner.Start(e.spec)
	if err != nil {
		return err
	}
	select {
	case <-process.Done():
		if exit := process.Exit(); exit.Code != 0 {
			return withOutput(fmt.Errorf("%s ended with %s", e.spec.Argv[0], exit), output)
		}
		return nil
	case <-ctx.Done():
		<-process.Stop(syscall.SIGTERM, killAfter)
		return withOutput(fmt.Errorf("%s was stopped: %w", e.spec.Argv[0], context.Cause(ctx)), output)
	}
}
