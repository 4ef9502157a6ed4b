package main

import (
	"bufio"
	"fmt"
	"net"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/beanstalkd/go-beanstalk"

	"github.com/beanrow/beanrow/internal/testenv"
)

// Where beanrow finds its jobs.
const (
	bundled  = "bundled"
	external = "beanstalkd"
)

const (
	tubeName = "jobs"
	bodySize = 256
)

// startBeanstalkd starts the peer's queue with its binlog and otherwise its defaults, and returns its address.
func (t *trial) startBeanstalkd() string {
	t.check(os.Mkdir(t.path("binlog"), 0o700))
	const room = "20000000" // for the largest body, in a job and in a file of the binlog
	return testenv.Beanstalkd(t, "-z", room, "-s", room, "-b", t.path("binlog")).Addr
}

// startBeanrow runs one pool on tubeName, given as the keys of a YAML flow mapping, and returns the queue's address.
func (t *trial) startBeanrow(queue, pool string) (cmd *exec.Cmd, addr string) {
	var source string
	if queue == bundled {
		addr = t.freeAddr()
		source = "listen: " + addr
	} else {
		addr = t.startBeanstalkd()
		source = "url: beanstalkd://" + addr
	}
	t.write("workers.yaml", fmt.Sprintf("queue:\n  %s\npools:\n  %s: {%s}\n", source, tubeName, pool))
	cmd = t.runBeanrow()
	t.await("the queue listens", func() bool { return testenv.Listening(addr) })
	return cmd, addr
}

// runBeanrow runs workers.yaml with the dashboard and the metrics on.
func (t *trial) runBeanrow() *exec.Cmd {
	return t.start(t.beanrow, "run", "--state-dir", t.path("state"), "--http-listen", t.freeAddr())
}

func (t *trial) freeAddr() string { return testenv.Addr(testenv.FreePort(t)) }

// body returns the body of a numbered job.
func body(number int) []byte {
	return fmt.Appendf(nil, "%-*d", bodySize, number)
}

// mustBeEachOnce ends the trial unless the numbers are those of all the jobs, with none missing or repeated.
func (t *trial) mustBeEachOnce(numbers []int, jobs int) {
	distinct := slices.Compact(slices.Sorted(slices.Values(numbers)))
	if len(numbers) != jobs || len(distinct) != jobs || distinct[0] != 0 || distinct[jobs-1] != jobs-1 {
		t.Fatalf("%d jobs were put, but there were %d runs of %d jobs", jobs, len(numbers), len(distinct))
	}
}

// producer speaks the beanstalkd protocol to either queue.
type producer struct {
	t    *trial
	raw  net.Conn
	tube *beanstalk.Tube
}

func (t *trial) connect(addr string) producer {
	raw, err := net.Dial("tcp", addr)
	t.check(err)
	t.Cleanup(func() { _ = raw.Close() })
	t.check(raw.SetDeadline(time.Now().Add(10 * testenv.Patience)))
	p := producer{t, raw, beanstalk.NewTube(beanstalk.NewConn(raw), tubeName)}
	p.exchange([]byte("use "+tubeName+"\r\n"), 1, "USING ")
	return p
}

// exchange pipelines commands, which go-beanstalk cannot, and checks the start of each reply.
func (p producer) exchange(commands []byte, count int, want string) {
	_, err := p.raw.Write(commands)
	p.t.check(err)
	replies := bufio.NewReader(p.raw)
	for range count {
		reply, err := replies.ReadString('\n')
		p.t.check(err)
		if !strings.HasPrefix(reply, want) {
			p.t.Fatalf("the queue answered %q, not %q", reply, want)
		}
	}
}

func (p producer) put(bodies ...[]byte) {
	var commands []byte
	for _, b := range bodies {
		commands = fmt.Appendf(commands, "put 1024 0 60 %d\r\n%s\r\n", len(b), b)
	}
	p.exchange(commands, len(bodies), "INSERTED ")
}

// work fills the tube while it is paused, so that no put competes with the workers, and returns how long they then
// take to empty it.
func (p producer) work(jobs int) time.Duration {
	p.t.check(p.tube.Pause(time.Hour))
	bodies := make([][]byte, jobs)
	for number := range bodies {
		bodies[number] = body(number)
	}
	for batch := range slices.Chunk(bodies, 1000) {
		p.put(batch...)
	}
	began := time.Now()
	p.t.check(p.tube.Pause(0))
	p.awaitEmpty()
	return time.Since(began)
}

func (p producer) awaitEmpty() {
	p.t.await("each job is deleted", func() bool {
		stats, err := p.tube.Stats()
		p.t.check(err)
		return !slices.ContainsFunc([]string{"ready", "reserved", "delayed", "buried"}, func(state string) bool {
			return stats["current-jobs-"+state] != "0"
		})
	})
}
