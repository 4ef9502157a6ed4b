package runner

import (
	"errors"
	"os"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/shirou/gopsutil/v3/process"

	"github.com/beanrow/beanrow/internal/testenv"
)

type transcript struct {
	mu             sync.Mutex
	stdout, stderr strings.Builder
	joined         bool
	closed         chan struct{}
}

func (o *transcript) Stdout(chunk []byte) { o.write(&o.stdout, chunk) }
func (o *transcript) Stderr(chunk []byte) { o.write(&o.stderr, chunk) }
func (o *transcript) Joined() bool        { return o.joined }
func (o *transcript) Close()              { close(o.closed) }

func (o *transcript) write(to *strings.Builder, chunk []byte) {
	o.mu.Lock()
	defer o.mu.Unlock()
	to.Write(chunk)
}

func (o *transcript) text() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.stdout.String() + "|" + o.stderr.String()
}

func (o *transcript) size() int {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.stdout.Len()
}

type patient struct{}

func (patient) Tick() time.Duration { return time.Second }

func shell(t *testing.T, script string, spec Spec) (*Process, *transcript) {
	t.Helper()
	output, given := spec.Output.(*transcript)
	if !given {
		output = &transcript{}
	}
	output.closed = make(chan struct{})
	spec.Argv, spec.Dir, spec.Env, spec.Output = []string{"sh", "-c", script}, t.TempDir(), os.Environ(), output
	p, err := Start(spec)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if !p.Exited() {
			<-p.Stop(syscall.SIGKILL, 0)
		}
	})
	return p, output
}

func TestAllOutputHasArrivedWhenTheProcessIsDone(t *testing.T) {
	input := strings.Repeat("x", 1<<20)
	p, output := shell(t, "cat; umask >&2; exit 7", Spec{Talk: Feed, Input: []byte(input), Umask: new(0o027)})
	if exit := p.Exit(); exit.Code != 7 || output.text() != input+"|0027\n" {
		t.Fatalf("%s, with %d bytes of output", exit, len(output.text()))
	}
	<-output.closed
}

func TestJoinedStreamsKeepTheirOrder(t *testing.T) {
	p, output := shell(t, "for n in 1 2 3; do printf o; printf e >&2; done", Spec{Output: &transcript{joined: true}})
	if p.Exit(); output.text() != "oeoeoe|" {
		t.Fatalf("output %q", output.text())
	}
}

func TestLinesComeBeforeTheExitAndLongOnesAreCut(t *testing.T) {
	p, _ := shell(t, `read -r a; printf '%s\r\n%020000d\nlast\n' "$a" 0 >&3`, Spec{Talk: Converse})
	if err := p.Channel.Send(patient{}, []byte("hello"), nil); err != nil {
		t.Fatal(err)
	}
	p.Exit()
	for _, want := range []string{"hello", strings.Repeat("0", MaxLine), "last"} {
		if line, err := p.Channel.ReadLine(patient{}); string(line) != want || err != nil {
			t.Fatalf("got %d bytes %.20q, %v; want %.20q", len(line), line, err, want)
		}
	}
	if _, err := p.Channel.ReadLine(patient{}); !errors.Is(err, ErrExited) || p.Channel.Unread() {
		t.Fatalf("after the last line: %v, unread %v", err, p.Channel.Unread())
	}
}

// Quick exchanges make the pumps stop watching. They must be back for a flood, and for output that no sync follows.
func TestOutputKeepsFlowingAfterQuickExchanges(t *testing.T) {
	const script = `while read -r size; do printf "%0${size}d" 0; echo next >&3; done; echo last >&2; exec sleep 600`
	p, output := shell(t, script, Spec{Talk: Converse})
	total := 0
	for i := range 600 {
		size := 10
		if i%200 == 100 {
			size = 1 << 20
		}
		if err := p.Channel.Send(patient{}, []byte(strconv.Itoa(size)), nil); err != nil {
			t.Fatal(err)
		}
		if _, err := p.Channel.ReadLine(patient{}); err != nil {
			t.Fatal(err)
		}
		p.SyncOutput()
		if total += size; output.size() != total {
			t.Fatalf("%d bytes have arrived after exchange %d, want %d", output.size(), i, total)
		}
	}
	p.Channel.CloseInput()
	testenv.Eventually(t, "the last line arrives", func() bool { return strings.HasSuffix(output.text(), "|last\n") })
	<-p.Stop(syscall.SIGKILL, 0)
	<-output.closed
}

func TestChildOfAKilledWrapperDoesNotCarryOn(t *testing.T) {
	p, output := shell(t, "sleep 600 & echo $!; wait", Spec{})
	testenv.Eventually(t, "the child has started", func() bool { return strings.Contains(output.text(), "\n") })
	child, _ := strconv.Atoi(strings.Fields(output.text())[0])
	testenv.Eventually(t, "the child's memory counts", func() bool {
		own, err := (&process.Process{Pid: int32(p.Pid)}).MemoryInfo()
		return err == nil && p.RSS() > int64(own.RSS)
	})
	p.Signal(syscall.SIGKILL)
	select {
	case <-output.closed: // the child held the pipes
	case <-time.After(testenv.Patience):
		_ = syscall.Kill(child, syscall.SIGKILL)
		t.Fatal("the child is still there")
	}
}

func TestLeaderWindsDownItsOwnChildren(t *testing.T) {
	p, output := shell(t, `sh -c 'trap "echo child; exit" TERM; echo ready; while :; do sleep 0.02; done' 2>/dev/null &
		trap 'sleep 0.1; echo leader; exit' TERM; echo ready; wait`, Spec{})
	testenv.Eventually(t, "both are ready", func() bool { return strings.Count(output.text(), "ready") == 2 })
	p.StopLeaderFirst(syscall.SIGTERM, 3*time.Second)
	<-output.closed
	if got := output.text(); got != "ready\nready\nleader\nchild\n|" {
		t.Fatalf("output %q", got)
	}
}
