package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/beanrow/beanrow/internal/testenv"
)

// trial is one run of one side of a row, in a folder of its own. It implements as much of testing.TB as package
// testenv uses, so that the benchmarks start their servers as the tests do.
type trial struct {
	testing.TB
	settings
	ctx      context.Context
	dir      string
	cleanups []func()
}

// failure is the panic with which Fatal leaves a trial.
type failure struct{ error }

func try(ctx context.Context, s settings, side func(*trial) float64) (value float64, err error) {
	t := &trial{settings: s, ctx: ctx}
	if t.dir, err = os.MkdirTemp("", "beanrow-bench"); err != nil {
		return 0, err
	}
	defer func() {
		for _, cleanup := range slices.Backward(t.cleanups) {
			cleanup()
		}
		switch cause := recover().(type) {
		case nil:
			err = os.RemoveAll(t.dir)
		case failure:
			err = fmt.Errorf("%w (its files are in %s)", cause.error, t.dir)
		default:
			panic(cause)
		}
	}()
	return side(t), nil
}

func (t *trial) Helper()                           {}
func (t *trial) TempDir() string                   { return t.dir }
func (t *trial) Cleanup(f func())                  { t.cleanups = append(t.cleanups, f) }
func (t *trial) Fatal(args ...any)                 { t.check(errors.New(fmt.Sprint(args...))) }
func (t *trial) Fatalf(format string, args ...any) { t.check(fmt.Errorf(format, args...)) }
func (t *trial) Skipf(format string, args ...any)  { t.Fatalf(format, args...) }

// check ends the trial if there is an error, or the benchmark was interrupted.
func (t *trial) check(err error) {
	if err = errors.Join(t.ctx.Err(), err); err != nil {
		panic(failure{err})
	}
}

// await waits until a condition holds. It looks often, so that the moment can end a measurement.
func (t *trial) await(what string, holds func() bool) {
	for deadline := time.Now().Add(testenv.Patience); !holds(); time.Sleep(5 * time.Millisecond) {
		if t.ctx.Err() != nil || time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// size scales an amount of work down for -quick.
func (t *trial) size(full int) int {
	if t.quick {
		return full / 10
	}
	return full
}

func (t *trial) path(name string) string {
	return filepath.Join(t.dir, name)
}

func (t *trial) write(name, text string) {
	t.check(os.WriteFile(t.path(name), []byte(text), 0o600))
}

func (t *trial) read(name string) []byte {
	data, err := os.ReadFile(t.path(name))
	t.check(err)
	return data
}

func (t *trial) glob(pattern string) []string {
	paths, err := filepath.Glob(t.path(pattern))
	t.check(err)
	for i, path := range paths {
		paths[i] = filepath.Base(path)
	}
	return paths
}

// logName is the file that takes the output of a trial's processes.
const logName = "log"

func (t *trial) openLog() *os.File {
	log, err := os.OpenFile(t.path(logName), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	t.check(err)
	t.Cleanup(func() { _ = log.Close() })
	return log
}

// start runs a program in the trial's folder, and kills it at the end unless it was waited for.
func (t *trial) start(program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.ctx, testenv.Need(t, program), args...)
	log := t.openLog()
	cmd.Dir, cmd.Stdout, cmd.Stderr = t.dir, log, log
	t.check(cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	return cmd
}

// stop asks a program to exit, and waits until it has done so cleanly.
func (t *trial) stop(cmd *exec.Cmd) {
	t.check(cmd.Process.Signal(syscall.SIGTERM))
	t.check(cmd.Wait())
}
