package guardian

import (
	"bufio"
	"context"
	"fmt"
	"net"
	"os"
	"os/signal"
	"runtime"
	"strconv"
	"syscall"
	"time"

	"github.com/coreos/go-systemd/v22/daemon"

	"github.com/beanrow/beanrow/runner"
)

// Ward is the supervisor's side of the lifeline.
type Ward struct {
	Pid      int              // the guardian's, which is the one that users know
	Signals  <-chan os.Signal // each of Relayed, whichever of the two processes it was sent to
	Watchdog time.Duration    // how often systemd wants a sign of life; 0 for never

	lifeline net.Conn
}

// Guarded reports whether Guard started this process.
func Guarded() bool { return os.Getenv(marker) != "" }

// Attach takes up the lifeline. If the guardian dies, it kills all descendants and exits.
func Attach() (*Ward, error) {
	lifeline, err := connect(lifelineFD)
	if err != nil {
		return nil, fmt.Errorf("%s is set, but no guardian started this process: %w", marker, err)
	}
	if err := runner.BecomeSubreaper(); err != nil {
		return nil, fmt.Errorf("cannot become a subreaper: %w", err)
	}
	runner.ExpectSlack()
	runner.ReserveThreads(min(2*runtime.GOMAXPROCS(0)+12, 40)) // a large host may have a small limit
	go runner.ReapOrphans(context.Background())

	microseconds, _ := strconv.Atoi(os.Getenv("WATCHDOG_USEC"))
	for _, name := range []string{marker, "NOTIFY_SOCKET", "WATCHDOG_USEC", "WATCHDOG_PID"} {
		_ = os.Unsetenv(name) // these are not meant for workers
	}
	direct, relayed, merged := make(chan os.Signal, 16), make(chan os.Signal, 16), make(chan os.Signal, 16)
	signal.Notify(direct, Relayed...)
	go listen(lifeline, relayed)
	go merge(direct, relayed, merged)
	return &Ward{
		Pid: os.Getppid(), Signals: merged, Watchdog: time.Duration(microseconds) * time.Microsecond, lifeline: lifeline,
	}, nil
}

// Notify passes a state such as "READY=1" to systemd, if it is listening.
func (w *Ward) Notify(state string) {
	_, _ = fmt.Fprintln(w.lifeline, state)
	if state == daemon.SdNotifyReady {
		shedCode() // the start is over
	}
}

func listen(lifeline net.Conn, relayed chan<- os.Signal) {
	for reader := bufio.NewReader(lifeline); ; {
		sig, err := reader.ReadByte()
		if err != nil {
			runner.Abandon()
			os.Exit(1)
		}
		select {
		case relayed <- syscall.Signal(sig):
		default:
		}
	}
}

// merge counts one act as one signal, since a second TERM cuts jobs short. A kill by name or by cgroup reaches both
// processes, and timeout(1) signals its child and then its group.
func merge(direct, relayed <-chan os.Signal, merged chan<- os.Signal) {
	type arrival struct {
		at     time.Time
		direct bool
	}
	last := map[os.Signal]arrival{}
	for {
		var sig os.Signal
		var this arrival
		select {
		case sig = <-direct:
			this.direct = true
		case sig = <-relayed:
		}
		this.at = time.Now()
		echo := 20 * time.Millisecond
		if last[sig].direct != this.direct {
			echo = time.Second
		}
		if this.at.Sub(last[sig].at) > echo {
			last[sig] = this
			merged <- sig
		}
	}
}
