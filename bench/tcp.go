package main

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"time"

	"github.com/shirou/gopsutil/v3/process"
	"golang.org/x/sync/errgroup"

	"github.com/beanrow/beanrow/internal/testenv"
)

// The flags that give a put the same durability on both servers. With -f0 beanstalkd also syncs each delete before its
// reply, and beanrow only within 50 ms. So work/synced is not like for like, and work/50ms is.
const (
	synced   = "-f0"
	interval = "-f50"
)

const (
	backlog = 1_000_000
	maxBody = "16777216"
)

func tcpRows() []row {
	const rate = "jobs/s"
	return []row{
		tcpRow("put/synced/64", rate, 5, synced, putRate(20_000, 64, 1)),
		tcpRow("put/synced/1", rate, 0.9, synced, putRate(5_000, 1, 1)),
		tcpRow("work/synced/64", rate, 4, synced, workRate),
		tcpRow("work/50ms/64", rate, 1, interval, workRate),
		tcpRow("put/50ms/1", rate, 1.1, interval, putRate(30_000, 1, 1)),
		tcpRow("put/50ms/64", rate, 1.1, interval, putRate(100_000, 64, 1)),
		tcpRow("put/50ms/pipelined", rate, 5, interval, putRate(200_000, 1, 64)),
		tcpRow("memory", "MB", 0.8, interval, memoryAtBacklog),
		tcpRow("restart", "s", 2, interval, restartAtBacklog),
		tcpRow("flow/16B", rate, 1, interval, flow{jobs: 100_000, size: 16, tubes: 1}.rate),
		tcpRow("flow/64KB", rate, 1, interval, flow{jobs: 3_000, size: 64 << 10, tubes: 1}.rate),
		tcpRow("flow/16MB", rate, 1, interval, flow{jobs: 20, size: 16 << 20, tubes: 1}.rate),
		tcpRow("flow/mixed", rate, 1, interval, flow{jobs: 100_000, size: bodySize, tubes: 1, mixed: true}.rate),
		tcpRow("flow/tubes/10", rate, 1, interval, flow{jobs: 50_000, size: bodySize, tubes: 10}.rate),
		tcpRow("flow/tubes/1000", rate, 1, interval, flow{jobs: 50_000, size: bodySize, tubes: 1000}.rate),
	}
}

func tcpRow(name, unit string, ratio float64, fsync string, measure func(*queueServer) float64) row {
	side := func(t *trial, command ...string) float64 {
		port := testenv.FreePort(t)
		t.check(os.Mkdir(t.path("data"), 0o700))
		flags := []string{"-l", "127.0.0.1", "-p", strconv.Itoa(port), "-b", t.path("data"), fsync, "-z", maxBody}
		s := &queueServer{t: t, addr: testenv.Addr(port), command: slices.Concat(command, flags)}
		s.start()
		return measure(s)
	}
	return row{
		name: "tcp/" + name, peer: "beanstalkd", unit: unit, ratio: ratio, cost: unit != "jobs/s",
		ours:   func(t *trial) float64 { return side(t, t.beanrow, "serve") },
		theirs: func(t *trial) float64 { return side(t, "beanstalkd") },
	}
}

// queueServer is beanstalkd or beanrow serve.
type queueServer struct {
	t       *trial
	addr    string
	command []string
	cmd     *exec.Cmd
}

// start returns once the server answers, which it may not yet do when it listens.
func (s *queueServer) start() {
	s.cmd = s.t.start(s.command[0], s.command[1:]...)
	s.t.await("the queue listens", func() bool { return testenv.Listening(s.addr) })
	s.t.connect(s.addr)
}

func (s *queueServer) mustHold(jobs int) {
	stats, err := s.t.connect(s.addr).tube.Stats()
	s.t.check(err)
	if stats["current-jobs-ready"] != strconv.Itoa(jobs) || stats["current-jobs-reserved"] != "0" {
		s.t.Fatalf("the queue should hold %d jobs, but has %v", jobs, stats)
	}
}

// drive runs a client on each of some connections, and returns the seconds until all are done.
func (s *queueServer) drive(connections int, client func(w net.Conn, r *bufio.Reader) error) float64 {
	sockets := make([]net.Conn, connections)
	for n := range sockets {
		p := s.t.connect(s.addr)
		p.exchange([]byte("watch "+tubeName+"\r\n"), 1, "WATCHING ")
		sockets[n] = p.raw
	}
	var clients errgroup.Group
	began := time.Now()
	for _, socket := range sockets {
		clients.Go(func() error { return client(socket, bufio.NewReaderSize(socket, 64<<10)) })
	}
	s.t.check(clients.Wait())
	return time.Since(began).Seconds()
}

func expect(r *bufio.Reader, want string) (rest []byte, err error) {
	line, err := r.ReadSlice('\n')
	rest, found := bytes.CutPrefix(line, []byte(want))
	if err == nil && !found {
		err = fmt.Errorf("the queue answered %q, not %q", line, want)
	}
	return rest, err
}

// put sends about so many jobs, with depth of them in each write. It returns how many they were, and the seconds.
func (s *queueServer) put(jobs, connections, depth int) (int, float64) {
	rounds := jobs / connections / depth
	commands := bytes.Repeat(fmt.Appendf(nil, "put 1024 0 60 %d\r\n%s\r\n", bodySize, body(0)), depth)
	seconds := s.drive(connections, func(w net.Conn, r *bufio.Reader) (err error) {
		for round := 0; round < rounds && err == nil; round++ {
			_, err = w.Write(commands)
			for i := 0; i < depth && err == nil; i++ {
				_, err = expect(r, "INSERTED ")
			}
		}
		return err
	})
	jobs = rounds * connections * depth
	s.mustHold(jobs)
	return jobs, seconds
}

func putRate(jobs, connections, depth int) func(*queueServer) float64 {
	return func(s *queueServer) float64 {
		done, seconds := s.put(s.t.size(jobs), connections, depth)
		return float64(done) / seconds
	}
}

func workRate(s *queueServer) float64 {
	const connections = 64
	jobs, _ := s.put(s.t.size(20_000), connections, 1)
	seconds := s.drive(connections, func(w net.Conn, r *bufio.Reader) (err error) {
		for i := 0; i < jobs/connections && err == nil; i++ {
			err = workOne(w, r, bodySize)
		}
		return err
	})
	s.mustHold(0)
	return float64(jobs) / seconds
}

func workOne(w io.Writer, r *bufio.Reader, size int) error {
	if _, err := io.WriteString(w, "reserve\r\n"); err != nil {
		return err
	}
	rest, err := expect(r, "RESERVED ")
	if err != nil {
		return err
	}
	id, _, _ := bytes.Cut(rest, []byte(" "))
	command := slices.Concat([]byte("delete "), id, []byte("\r\n"))
	if _, err := r.Discard(size + len("\r\n")); err != nil {
		return err
	}
	if _, err := w.Write(command); err != nil {
		return err
	}
	_, err = expect(r, "DELETED")
	return err
}

func memoryAtBacklog(s *queueServer) float64 {
	s.put(s.t.size(backlog), 1, 100)
	memory, err := (&process.Process{Pid: int32(s.cmd.Process.Pid)}).MemoryInfo()
	s.t.check(err)
	return float64(memory.RSS) / (1 << 20)
}

func restartAtBacklog(s *queueServer) float64 {
	jobs, _ := s.put(s.t.size(backlog), 1, 100)
	s.t.check(s.cmd.Process.Kill())
	_ = s.cmd.Wait()
	began := time.Now()
	s.start()
	seconds := time.Since(began).Seconds()
	s.mustHold(jobs)
	return seconds
}
