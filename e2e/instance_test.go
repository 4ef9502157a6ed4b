package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"

	"github.com/shirou/gopsutil/v3/process"

	"github.com/beanrow/beanrow/internal/control"
	"github.com/beanrow/beanrow/internal/state"
	"github.com/beanrow/beanrow/internal/testenv"
	"github.com/beanrow/beanrow/supervisor"
)

// background is a program that runs beside the test, with its output in a file. It is killed when the test ends.
type background struct {
	site   *site
	cmd    *exec.Cmd
	output string
	done   chan struct{}
}

func (s *site) spawn(cmd *exec.Cmd) *background {
	s.Helper()
	log, err := os.CreateTemp(s.dir, "output")
	s.check(err)
	defer log.Close()
	if cmd.Stdout == nil {
		cmd.Stdout = log
	}
	if cmd.Stderr == nil {
		cmd.Stderr = log
	}
	s.check(cmd.Start())
	b := &background{s, cmd, log.Name(), make(chan struct{})}
	go func() {
		_ = cmd.Wait()
		close(b.done)
	}()
	s.Cleanup(func() {
		b.kill()
		if log := b.log(); s.Failed() {
			s.Logf("output of %q:\n%s", cmd.Args[1:], log[max(0, len(log)-6000):])
		}
	})
	return b
}

// kill is kill -9, and waits for the program's descendants too.
func (b *background) kill() {
	if !b.running() {
		return
	}
	below := descendants(b.cmd.Process.Pid)
	_ = b.cmd.Process.Kill()
	<-b.done
	b.site.await("no descendant is left", func() bool { return !slices.ContainsFunc(below, alive) })
}

func (b *background) log() string {
	data, _ := os.ReadFile(b.output)
	return string(data)
}

func (b *background) awaitLog(parts ...string) {
	b.site.Helper()
	for _, part := range parts {
		b.site.await(fmt.Sprintf("the output has %q", part), func() bool { return strings.Contains(b.log(), part) })
	}
}

func (b *background) running() bool {
	select {
	case <-b.done:
		return false
	default:
		return true
	}
}

func (b *background) signal(sig syscall.Signal) {
	b.site.Helper()
	b.site.check(b.cmd.Process.Signal(sig))
}

// wait waits for the program to exit, and checks its code and output.
func (b *background) wait(code int, parts ...string) {
	b.site.Helper()
	b.site.await("the program has exited", func() bool { return !b.running() })
	b.site.wantCode(result{stdout: b.log(), code: b.cmd.ProcessState.ExitCode()}, code, parts...)
}

// instance is a beanrow that runs.
type instance struct {
	*background
	client *control.Client
}

// run starts "beanrow run", and waits until no pool is still starting.
func (s *site) run(args ...string) *instance {
	s.Helper()
	i := s.attach(s.start(append([]string{"run"}, args...)...))
	s.await("the pools have started", func() bool {
		return !slices.ContainsFunc(i.status().Pools, func(p supervisor.PoolStatus) bool {
			return p.State == supervisor.Starting
		})
	})
	return i
}

// attach waits until a beanrow answers in the site's state directory.
func (s *site) attach(b *background) *instance {
	s.Helper()
	i := &instance{background: b}
	s.await("beanrow answers", func() bool {
		if !b.running() {
			s.Fatalf("beanrow has exited:\n%s", b.log())
		}
		i.client, _ = control.Connect(s.Context(), state.Dir(s.path("state")))
		return i.client != nil
	})
	s.Cleanup(i.client.Close)
	return i
}

// stop shuts the instance down gracefully.
func (i *instance) stop() {
	i.site.Helper()
	i.signal(syscall.SIGTERM)
	i.wait(0)
}

func (i *instance) status() control.Status {
	i.site.Helper()
	status, err := i.client.Status(i.site.Context(), nil)
	i.site.check(err)
	return status
}

func (i *instance) pool(name string) supervisor.PoolStatus {
	i.site.Helper()
	for _, pool := range i.status().Pools {
		if pool.Name == name {
			return pool
		}
	}
	return supervisor.PoolStatus{}
}

// awaitPool waits until a condition holds of a pool, and returns its status then.
func (i *instance) awaitPool(name, what string, holds func(supervisor.PoolStatus) bool) (pool supervisor.PoolStatus) {
	i.site.Helper()
	held := false
	defer func() {
		if !held {
			i.site.Logf("last status: %+v, backlog %+v", pool, pool.Backlog)
		}
	}()
	i.site.await(name+" "+what, func() bool {
		pool = i.pool(name)
		held = holds(pool)
		return held
	})
	return pool
}

func (i *instance) awaitState(name string, state supervisor.State) supervisor.PoolStatus {
	i.site.Helper()
	return i.awaitPool(name, "is "+string(state), func(p supervisor.PoolStatus) bool { return p.State == state })
}

// awaitDrained waits until a pool has no job left to run.
func (i *instance) awaitDrained(name string) supervisor.PoolStatus {
	i.site.Helper()
	drained := func(p supervisor.PoolStatus) bool {
		b := p.Backlog
		return b != nil && !b.Stale && b.Ready+b.Delayed+b.Reserved == 0 && len(inState(p, "busy")) == 0
	}
	i.awaitPool(name, "has drained", drained)
	return i.awaitPool(name, "has counted its last job", drained)
}

func inState(pool supervisor.PoolStatus, state supervisor.State) []supervisor.WorkerStatus {
	return slices.DeleteFunc(slices.Clone(pool.Workers), func(w supervisor.WorkerStatus) bool { return w.State != state })
}

func pids(pool supervisor.PoolStatus) (pids []int) {
	for _, worker := range pool.Workers {
		pids = append(pids, worker.Pid)
	}
	return pids
}

// alive is also true of a zombie whose other threads have yet to end, since they keep its sockets and locks open.
func alive(pid int) bool {
	p := &process.Process{Pid: int32(pid)}
	state, err := p.Status()
	threads, _ := p.NumThreads()
	return err == nil && (!slices.Contains(state, process.Zombie) || threads > 1)
}

func descendants(root int) (found []int) {
	all, _ := process.Pids()
	children := map[int][]int{}
	for _, pid := range all {
		if parent, err := (&process.Process{Pid: pid}).Ppid(); err == nil {
			children[int(parent)] = append(children[int(parent)], int(pid))
		}
	}
	found = children[root]
	for i := 0; i < len(found); i++ {
		found = append(found, children[found[i]]...)
	}
	return found
}

// freeze stops a process, and waits until it has taken effect.
func (s *site) freeze(pid int) {
	s.Helper()
	s.check(syscall.Kill(pid, syscall.SIGSTOP))
	s.await("the process is frozen", func() bool { return testenv.Frozen(pid) })
}

// start runs a beanrow command beside the test.
func (s *site) start(args ...string) *background {
	s.Helper()
	return s.spawn(s.command(binary, args...))
}
