package runner

import (
	"errors"
	"runtime"
	"sync"
	"syscall"
)

// Threads count towards the limit on processes, and the Go runtime dies if it is refused one. Workers can use that
// limit up at any time, so a supervisor must not need more threads as it runs more of them.

// ReserveThreads has the runtime create threads now. It keeps them, idle, and uses them before it asks for others.
func ReserveThreads(count int) {
	var locked sync.WaitGroup
	locked.Add(count)
	for range count {
		go func() {
			runtime.LockOSThread()
			defer runtime.UnlockOSThread()
			dropSlack()
			locked.Done()
			locked.Wait()
		}()
	}
	locked.Wait()
}

// collect waits for a child, and takes its exit status.
func collect(pid int) (status syscall.WaitStatus, err error) {
	awaitExit(pid)
	for {
		if _, err = syscall.Wait4(pid, &status, 0, nil); !errors.Is(err, syscall.EINTR) {
			return status, err
		}
	}
}
