package runner

import (
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// pendingBytes is the ioctl that counts the bytes waiting in a pipe.
const pendingBytes = unix.TIOCINQ

func groupAttr() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}

// BecomeSubreaper makes this process the parent of each descendant whose own parent ends.
func BecomeSubreaper() error {
	return unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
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
