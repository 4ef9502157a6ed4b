package runner

import (
	"context"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"github.com/shirou/gopsutil/v3/process"
)

// ReapOrphans collects the exits of the processes that a subreaper has adopted, until ctx ends. In a program that
// calls it, every child must come from Start: it would take the exit status of any other.
func ReapOrphans(ctx context.Context) {
	const pause = 20 * time.Millisecond // exec pools raise SIGCHLD thousands of times a second
	exits := make(chan os.Signal, 1)
	signal.Notify(exits, syscall.SIGCHLD)
	defer signal.Stop(exits)
	for {
		select {
		case <-ctx.Done():
			return
		case <-exits:
		}
		for !reapOrphans() {
			time.Sleep(pause)
		}
		time.Sleep(pause)
	}
}

// reapOrphans reports false if it met a child that a Process is about to collect, which may hide orphans behind it.
func reapOrphans() bool {
	for pid := nextZombie(); pid != 0; pid = nextZombie() {
		if _, ours := children.Load(pid); ours {
			return false
		}
		spawning.Lock() // the child may be so new that its spawn has yet to record it
		if _, ours := children.Load(pid); !ours {
			_, _ = syscall.Wait4(pid, nil, syscall.WNOHANG, nil)
		}
		spawning.Unlock()
	}
	return true
}

// StopDescendants sends TERM to every process below this one, and KILL to those that outlast grace.
func StopDescendants(grace time.Duration) {
	deadline := time.Now().Add(grace)
	for left := signalDescendants(syscall.SIGTERM); left && time.Now().Before(deadline); left = signalDescendants(0) {
		time.Sleep(10 * time.Millisecond)
	}
	KillDescendants()
}

// KillDescendants kills every process below this one, and those that they start meanwhile. It gives up on one that
// KILL does not end, such as a process stuck on a dead network disk.
func KillDescendants() {
	for deadline := time.Now().Add(2 * time.Second); signalDescendants(syscall.SIGKILL) && time.Now().Before(deadline); {
		time.Sleep(time.Millisecond)
	}
}

// Abandon kills every descendant on behalf of a program that is about to exit. From then on nothing starts, and no
// Process reports its end, so that these deaths are not blamed on jobs.
func Abandon() {
	spawning.Lock()
	KillDescendants()
}

// signalDescendants reports whether it found any that were still running.
func signalDescendants(sig syscall.Signal) (found bool) {
	pids, _ := process.Pids()
	byParent := map[int32][]int32{}
	for _, pid := range pids {
		if parent, err := (&process.Process{Pid: pid}).Ppid(); err == nil {
			byParent[parent] = append(byParent[parent], pid)
		}
	}
	for below := byParent[int32(os.Getpid())]; len(below) > 0; below = append(below[1:], byParent[below[0]]...) {
		state, err := (&process.Process{Pid: below[0]}).Status()
		if err == nil && !slices.Contains(state, process.Zombie) && syscall.Kill(int(below[0]), sig) == nil {
			found = true
		}
	}
	return found
}
