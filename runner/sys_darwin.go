package runner

import (
	"os"
	"syscall"
	"time"
)

// pendingBytes is FIONREAD, the ioctl that counts the bytes waiting in a pipe.
const pendingBytes = 0x4004667f

func groupAttr() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true}
}

// widen does nothing, because pipes grow by themselves here.
func widen(*os.File) {}

func timerSlack() time.Duration   { return 0 }
func setTimerSlack(time.Duration) {}

// BecomeSubreaper does nothing: on macOS, launchd adopts every orphan.
func BecomeSubreaper() error { return nil }

func awaitExit(int) {}

func nextZombie() int { return 0 }
