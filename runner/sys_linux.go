package runner

import (
	"errors"
	"os"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// pendingBytes is the ioctl that counts the bytes waiting in a pipe.
const pendingBytes = unix.TIOCINQ

func groupAttr() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}

// widen lets a pipe take a large body in fewer turns. It stays modest, because all of a user's pipes share one quota.
func widen(pipe *os.File) {
	if raw, err := pipe.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { _, _ = unix.FcntlInt(fd, unix.F_SETPIPE_SZ, 256<<10) })
	}
}

// timerSlack is how late the kernel may wake this thread from a sleep.
func timerSlack() time.Duration {
	slack, _ := unix.PrctlRetInt(unix.PR_GET_TIMERSLACK, 0, 0, 0, 0)
	return time.Duration(slack)
}

func setTimerSlack(slack time.Duration) {
	_ = unix.Prctl(unix.PR_SET_TIMERSLACK, uintptr(slack), 0, 0, 0)
}

// BecomeSubreaper makes this process the parent of each descendant whose own parent ends.
func BecomeSubreaper() error {
	return unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
}

// awaitExit waits for a child to exit without taking a thread. Without a descriptor for it, it returns at once.
func awaitExit(pid int) {
	fd, err := unix.PidfdOpen(pid, unix.PIDFD_NONBLOCK)
	if err != nil {
		return
	}
	file := os.NewFile(uintptr(fd), "pidfd")
	defer file.Close()
	raw, _ := file.SyscallConn() // fails only for a nil file
	_ = raw.Read(func(uintptr) bool {
		return !errors.Is(unix.Waitid(unix.P_PIDFD, fd, new(unix.Siginfo), unix.WEXITED|unix.WNOWAIT, nil), unix.EAGAIN)
	})
}

// nextZombie returns a child that has exited, without collecting it, or 0.
func nextZombie() int {
	var info unix.Siginfo
	if unix.Waitid(unix.P_ALL, 0, &info, unix.WEXITED|unix.WNOHANG|unix.WNOWAIT, nil) != nil {
		return 0
	}
	// x/sys leaves out the union that follows the three header fields. For a child, it opens with the pid.
	type childInfo struct {
		_   [3]int32
		_   [0]uintptr
		pid int32
	}
	return int((*childInfo)(unsafe.Pointer(&info)).pid) //nolint:gosec // childInfo is a prefix of Siginfo
}
