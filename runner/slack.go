package runner

import (
	"runtime"
	"sync/atomic"
	"time"
)

// While a Go program is busy, the runtime's monitor thread wakes every 20 µs, and each time takes a core from a
// worker. On a virtual machine that costs quick jobs a tenth of their rate. Timer slack makes the thread wake less
// often, but none of our code runs on it and only root may set another thread's slack. So the supervisor inherits the
// slack in all of its threads, and gives it up in those that run its code.
const monitorSlack = time.Millisecond

// ownSlack is what the threads that run our code are to have, and the workers after them; 0 if they have it anyway.
var ownSlack atomic.Int64

// WithSlack runs a function that starts a supervisor, which must call ExpectSlack.
func WithSlack(start func()) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	usual := timerSlack()
	setTimerSlack(usual + monitorSlack)
	defer setTimerSlack(usual)
	start()
}

// ExpectSlack has the threads that are reserved from now on, and those that spawn, give up what WithSlack has added.
func ExpectSlack() {
	ownSlack.Store(int64(timerSlack() - monitorSlack))
}

// dropSlack needs a locked thread.
func dropSlack() {
	if slack := time.Duration(ownSlack.Load()); slack > 0 {
		setTimerSlack(slack)
	}
}
