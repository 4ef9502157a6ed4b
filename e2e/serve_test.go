package e2e

import (
	"bufio"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/beanstalkd/go-beanstalk"

	"github.com/beanrow/beanrow/internal/testenv"
)

func (s *site) serveArgs(flags ...string) []string {
	_, port, _ := net.SplitHostPort(s.addr)
	return append([]string{"serve", "-p" + port, "-b", "state"}, flags...)
}

func (s *site) serve(flags ...string) *instance {
	s.Helper()
	return s.attach(s.spawn(s.command(binary, s.serveArgs(flags...)...)))
}

func TestServeTakesBeanstalkdsFlagsAndBeanrowsCommands(t *testing.T) {
	s := newSite(t)
	s.write("workers.yaml", "this: is none of serve's business")
	i := s.serve("-l127.0.0.1", "-z5", "-s", "100000", "-F", "-f0", "-VV", "-n")
	s.check(os.Remove(s.path("workers.yaml")))
	w := s.dial()
	w.send("put 0 0 60 6\r\nlonger", "JOB_TOO_BIG")
	w.send("put 0 0 60 5\r\nshort", "INSERTED 1")
	if ids := s.put("default", "hi"); !slices.Equal(ids, []string{"2"}) {
		t.Fatalf("put gave %q", ids)
	}
	s.wantText(s.must("status"), s.addr)
	if stats, err := beanstalk.NewConn(s.dial()).Stats(); err != nil || stats["binlog-max-size"] != "100000" {
		t.Fatalf("got %v, %v", stats, err)
	}
	i.signal(syscall.SIGUSR1)
	i.awaitLog("a client connected", "draining")
	w.send("put 0 0 60 1\r\nx", "DRAINING")
	s.wantCode(s.try(s.serveArgs()...), 1, "address already in use", "stop that")
	i.stop()

	s.serve()
	s.dial().send("peek 2", "FOUND 2 2")
	s.wantText(s.must("serve", "-v"), "beanrow ")
	s.wantCode(s.try("serve", "-f", "soon"), 2, "milliseconds")
	s.wantCode(s.try("serve", "-l", s.addr), 2, "-p")
}

func TestServeLeavesABinlogAlone(t *testing.T) {
	s := newSite(t).on("beanstalkd")
	s.dial().send("put 0 0 60 1\r\nx", "INSERTED")
	s.server.Kill()
	snapshot := func() (all string) {
		files, _ := filepath.Glob(s.path("binlog/*"))
		for _, file := range files {
			all += file + s.read(filepath.Join("binlog", filepath.Base(file)))
		}
		return all
	}
	before := snapshot()
	s.wantCode(s.try(s.serveArgs("-b", "binlog")...), 1, "binlog of beanstalkd", "beanrow export")
	if snapshot() != before {
		t.Fatal("the folder changed")
	}
}

func TestServeUsesTheSocketOfSystemd(t *testing.T) {
	s := newSite(t)
	listener, err := net.Listen("tcp", s.addr)
	s.check(err)
	defer listener.Close()
	socket, err := listener.(*net.TCPListener).File()
	s.check(err)
	defer socket.Close()
	early := s.dial() // which is what makes systemd start the service
	// Its own -p names the same port, so it could not listen by itself.
	const activate = `LISTEN_FDS=1 LISTEN_PID=$$ exec "$0" "$@"`
	cmd := s.command("sh", append([]string{"-c", activate, binary}, s.serveArgs()...)...)
	cmd.ExtraFiles = []*os.File{socket}
	i := s.attach(s.spawn(cmd))
	early.send("put 0 0 60 1\r\nx", "INSERTED 1")
	i.stop()
}

func TestServeBecomesTheUserAndRepairKeepsIt(t *testing.T) {
	s := newSite(t)
	if os.Geteuid() != 0 {
		s.wantCode(s.try(s.serveArgs("-u", "root")...), 1, "only root can change user")
		return
	}
	s.check(os.Chmod(filepath.Dir(s.dir), 0o755))
	s.check(os.Chmod(s.dir, 0o777))
	i := s.serve("-u", "nobody")
	s.put("default", "first", "second")
	i.stop()
	if info, err := os.Stat(s.path("state/queue/mark")); err != nil || info.Sys().(*syscall.Stat_t).Uid == 0 {
		t.Fatalf("the log is missing or belongs to root: %v", err)
	}
	s.damage("first")
	s.must("repair")
	s.serve("-u", "nobody")
	s.dial().send("peek 2", "FOUND 2")
}

// damage changes a text in the first file of the queue's log.
func (s *site) damage(text string) {
	const name = "state/queue/0000000001.wal"
	s.check(os.WriteFile(s.path(name), []byte(strings.Replace(s.read(name), text, strings.ToUpper(text), 1)), 0o600))
}

func TestDamagedLogIsRefusedUntilRepaired(t *testing.T) {
	s := newSite(t)
	s.wantCode(s.try("repair"), 1, "--state-dir")
	i := s.serve()
	s.put("default", "first", "second", "third")
	s.wantCode(s.try("repair"), 1, "stop it first")
	i.kill()
	s.wantText(s.must("repair"), "sound", "3")
	s.damage("second")
	s.wantCode(s.try(s.serveArgs()...), 1, "0000000001.wal", "offset", "beanrow repair")
	s.wantText(s.must("repair"), "0000000001.wal", "checksum", "Jobs saved: 2", "queue.damaged-")
	s.serve()
	s.dial().send("peek 2", "NOT_FOUND")
	s.dial().send("peek 3", "FOUND 3 5")
}

// ledger is what clients were told, over many lives of a queue.
type ledger struct {
	mu      sync.Mutex
	bodies  map[uint64]string // of each job that was ever acknowledged
	doomed  map[uint64]bool   // a delete was sent, and true once it was acknowledged
	reused  []uint64
	changes atomic.Int64
}

// churn puts jobs and deletes most of them until the queue goes away. Those that it leaves have to be moved.
func (l *ledger) churn(w net.Conn, name string) {
	replies := bufio.NewReader(w)
	for n := 0; ; n++ {
		var id uint64
		body := strings.Repeat(fmt.Sprintf("%s-%d ", name, n), 200)
		fmt.Fprintf(w, "put 0 0 60 %d\r\n%s\r\n", len(body), body)
		if _, err := fmt.Fscanf(replies, "INSERTED %d\r\n", &id); err != nil {
			return
		}
		l.changes.Add(1)
		l.mu.Lock()
		if l.bodies[id] != "" {
			l.reused = append(l.reused, id)
		}
		l.bodies[id] = body
		l.mu.Unlock()
		if n%10 == 0 {
			continue
		}
		fmt.Fprintf(w, "delete %d\r\n", id)
		reply, _ := replies.ReadString('\n')
		l.mu.Lock()
		l.doomed[id] = reply == "DELETED\r\n"
		l.mu.Unlock()
	}
}

func TestKilledQueueKeepsEachAcknowledgedChange(t *testing.T) {
	s := newSite(t)
	l := &ledger{bodies: map[uint64]string{}, doomed: map[uint64]bool{}}
	const lives = 12
	for life := range lives {
		i := s.serve("-s65536", []string{"-f0", "-f50", "-F"}[life%3])
		holder := s.dial()
		if life == 0 {
			holder.send("put 0 0 600 0\r\n", "INSERTED 1")
		}
		holder.send("reserve-job 1", "RESERVED 1")
		var clients sync.WaitGroup
		for n := range 4 {
			w := s.dial()
			clients.Go(func() { l.churn(w, fmt.Sprint(life, "-", n)) })
		}
		goal := l.changes.Load() + 150
		testenv.Eventually(t, "the queue has been busy", func() bool { return l.changes.Load() >= goal })
		i.signal(syscall.SIGKILL)
		i.wait(-1)
		clients.Wait()
	}

	s.serve()
	conn := beanstalk.NewConn(s.dial())
	for id, want := range l.bodies {
		body, err := conn.Peek(id)
		if deleted, doomed := l.doomed[id]; deleted && err == nil || !doomed && string(body) != want {
			t.Fatalf("job %d, deleted %t: got %.30q, %v", id, deleted, body, err)
		}
	}
	stats, err := conn.StatsJob(1)
	if err != nil || stats["reserves"] != fmt.Sprint(lives) || stats["file"] == "1" || len(l.reused) > 0 {
		t.Fatalf("the first job has %v, %v; ids that came twice: %v", stats, err, l.reused)
	}
}
