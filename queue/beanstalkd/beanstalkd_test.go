package beanstalkd_test

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/beanstalkd/go-beanstalk"
	"go.uber.org/goleak"

	"github.com/beanrow/beanrow/internal/testenv"
	"github.com/beanrow/beanrow/queue"
	"github.com/beanrow/beanrow/queue/beanstalkd"
	"github.com/beanrow/beanrow/queue/queuetest"
)

func open(t testing.TB, addr string) *beanstalkd.Queue {
	t.Helper()
	q, err := beanstalkd.New("beanstalkd://"+addr, slog.New(slog.DiscardHandler))
	queuetest.Must(t, err)
	t.Cleanup(func() { _ = q.Close() })
	return q
}

func TestContract(t *testing.T) {
	t.Parallel()
	queuetest.Run(t, func(t *testing.T) queuetest.Queue {
		return queuetest.Queue{Queue: open(t, testenv.Beanstalkd(t).Addr), MaxJobSize: 65535}
	})
}

func TestMain(m *testing.M) {
	goleak.VerifyTestMain(m)
}

// dial connects as another tool would.
func dial(t testing.TB, addr string) *beanstalk.Conn {
	t.Helper()
	c, err := beanstalk.Dial("tcp", addr)
	queuetest.Must(t, err)
	t.Cleanup(func() { _ = c.Close() })
	return c
}

func serverStat(t testing.TB, c *beanstalk.Conn, key string) string {
	t.Helper()
	stats, err := c.Stats()
	queuetest.Must(t, err)
	return stats[key]
}

func TestURLs(t *testing.T) {
	for rawURL, want := range map[string]string{
		"beanstalkd://queue.internal":         "queue.internal:11300",
		"beanstalkd://[::1]:1234/":            "[::1]:1234",
		"beanstalkd+unix:///run/a%20b.sock":   "/run/a b.sock",
		"beanstalkd://":                       "",
		"beanstalkd://host/tube":              "",
		"beanstalkd://user:secret@host":       "",
		"beanstalkd+unix://relative/path":     "",
		"redis://host":                        "",
		"beanstalkd://host:11300?secret=true": "",
	} {
		q, err := beanstalkd.New(rawURL, slog.Default())
		if err == nil && q.Address() != want || err != nil && (want != "" || strings.Contains(err.Error(), "secret")) {
			t.Errorf("%s gave %v, want address %q", rawURL, err, want)
		}
	}
}

// A unix socket has small buffers, so a batch that is written before its replies are read would block.
func TestLargeBatchesOverAUnixSocket(t *testing.T) {
	t.Parallel()
	dir, err := os.MkdirTemp("", "beanrow") // a socket's path must be short
	queuetest.Must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	path := filepath.Join(dir, "sock")
	server := exec.CommandContext(t.Context(), testenv.Need(t, "beanstalkd"), "-l", "unix:"+path, "-z", "9000000")
	queuetest.Must(t, server.Start())
	t.Cleanup(func() { _ = server.Wait() })
	q, err := beanstalkd.New("beanstalkd+unix://"+path, slog.Default())
	queuetest.Must(t, err)
	defer q.Close()
	testenv.Eventually(t, "it listens", func() bool { _, err := q.Stats(t.Context(), nil); return err == nil })

	huge := strings.Repeat("x", 8<<20)
	queuetest.Put(t, q, "a", append([]string{huge}, slices.Repeat([]string{huge[:2000]}, 1500)...)...)
	if n := len(queuetest.Scan(t, q, "a", queue.Ready)); n != 1501 {
		t.Fatalf("found %d of 1501 jobs", n)
	}
	queuetest.Expect(t, queuetest.Consume(t, q, "a"), huge, 1)
}

func TestDurationsAreRoundedUp(t *testing.T) {
	t.Parallel()
	addr := testenv.Beanstalkd(t).Addr
	job := queue.NewJob{Tube: "a", Delay: 10*time.Second + time.Nanosecond, TTR: 1100 * time.Millisecond}
	_, err := open(t, addr).Put(t.Context(), []queue.NewJob{job})
	queuetest.Must(t, err)
	if stats, err := dial(t, addr).StatsJob(1); err != nil || stats["delay"] != "11" || stats["ttr"] != "2" {
		t.Fatalf("got %v, %v; want a delay of 11 and a TTR of 2", stats, err)
	}
}

func TestRefusalsNameTheCauseAndLoseNothing(t *testing.T) {
	t.Parallel()
	server := testenv.Beanstalkd(t, "-z", "10")
	q := open(t, server.Addr)
	expectRefusal := func(body string, want error, hint string) {
		t.Helper()
		ids, err := q.Put(t.Context(), []queue.NewJob{queuetest.Job("a", body), queuetest.Job("a", "behind")})
		if len(ids) != 0 || !errors.Is(err, want) || !strings.Contains(err.Error(), hint) {
			t.Fatalf("got %q, %v; want %v with %q", ids, err, want, hint)
		}
	}
	expectRefusal("eleven byte", queue.ErrTooBig, "-z")
	queuetest.Put(t, q, "a", "x")
	server.Signal(syscall.SIGUSR1)
	tool := dial(t, server.Addr)
	testenv.Eventually(t, "the server drains", func() bool { return serverStat(t, tool, "draining") == "true" })
	expectRefusal("x", queue.ErrFull, "draining")

	// No copy can be put, so the original has to do.
	c := queuetest.Consume(t, q, "a")
	for _, action := range []queue.Action{queue.Return, queue.Bury} {
		queuetest.Expect(t, c, "x", 1)
		queuetest.Settle(t, c, action)
	}
	queuetest.KickBuried(t, q, "a")
	queuetest.Expect(t, c, "x", 1)
	queuetest.ExpectStats(t, q, queue.Stats{Tube: "a", Reserved: 1})
}

func TestFullBinlogRefusesPuts(t *testing.T) {
	t.Parallel()
	binlog := filepath.Join(t.TempDir(), "binlog")
	queuetest.Must(t, os.Mkdir(binlog, 0o700))
	q := open(t, testenv.Beanstalkd(t, "-b", binlog, "-s", "8192").Addr)
	queuetest.Put(t, q, "a", "first")
	// Without its folder the server cannot start another file, as on a full disk. Small jobs still fit in the open one.
	queuetest.Must(t, os.RemoveAll(binlog))
	small, large := queuetest.Job("a", "small"), queuetest.Job("a", strings.Repeat("x", 3000))
	ids, err := q.Put(t.Context(), []queue.NewJob{small, large, large, large, small, small})
	if !errors.Is(err, queue.ErrFull) || !strings.Contains(err.Error(), "disk") || len(ids) != 3 {
		t.Fatalf("got %q, %v; want 3 ids and ErrFull", ids, err)
	}
	queuetest.ExpectStats(t, q, queue.Stats{Tube: "a", Ready: 4})
}

func TestFreshBudgetOutlastsTheProcess(t *testing.T) {
	t.Parallel()
	addr := testenv.Beanstalkd(t).Addr
	queuetest.Put(t, open(t, addr), "a", "x")
	for _, action := range []queue.Action{queue.Return, queue.Bury, queue.Delete} {
		c := queuetest.Consume(t, open(t, addr), "a")
		queuetest.Expect(t, c, "x", 1)
		queuetest.Settle(t, c, action)
		queuetest.KickBuried(t, open(t, addr), "a")
	}
}

func TestQuickJobsCostNoStats(t *testing.T) {
	t.Parallel()
	addr := testenv.Beanstalkd(t).Addr
	q := open(t, addr)
	queuetest.Put(t, q, "a", slices.Repeat([]string{"x"}, 20)...)
	c := queuetest.Consume(t, q, "a")
	queuetest.Reserve(t, c)
	for ok := true; ok; {
		var err error
		_, ok, err = c.Advance()
		queuetest.Must(t, err)
	}
	tool := dial(t, addr)
	for key, want := range map[string]string{
		"cmd-delete": "20", "cmd-reserve-with-timeout": "21", "cmd-watch": "1", "cmd-stats-job": "0", "cmd-stats-tube": "0",
	} {
		if got := serverStat(t, tool, key); got != want {
			t.Errorf("%s is %s, want %s", key, got, want)
		}
	}
}

func TestOrderBeatsPriorityAndSkipsPausedTubes(t *testing.T) {
	t.Parallel()
	addr := testenv.Beanstalkd(t).Addr
	q := open(t, addr)
	urgent := queuetest.Job("low", "low")
	urgent.Priority = 0
	_, err := q.Put(t.Context(), []queue.NewJob{urgent, queuetest.Job("t-1", "pattern"), queuetest.Job("paused", "x")})
	queuetest.Must(t, err)
	queuetest.Must(t, beanstalk.NewTube(dial(t, addr), "paused").Pause(time.Hour))
	c := queuetest.Consume(t, q, "paused", "pa*", "t-*", "low")
	for _, body := range []string{"pattern", "low"} {
		queuetest.Expect(t, c, body, 1)
		queuetest.Settle(t, c, queue.Delete)
	}
}

func TestManyTubesOfAPatternAreServedInRounds(t *testing.T) {
	t.Parallel()
	q := open(t, testenv.Beanstalkd(t).Addr)
	const tubes = 200
	var jobs []queue.NewJob
	for i := range 2 * tubes {
		tube := fmt.Sprint("t-", i/2)
		jobs = append(jobs, queuetest.Job(tube, tube))
	}
	_, err := q.Put(t.Context(), jobs)
	queuetest.Must(t, err)
	consumers := []queue.Consumer{queuetest.Consume(t, q, "t-*"), queuetest.Consume(t, q, "t-*")}
	for range 2 {
		served := map[string]bool{}
		for i := range tubes {
			served[string(queuetest.Reserve(t, consumers[i%2]).Body)] = true
			queuetest.Settle(t, consumers[i%2], queue.Delete)
		}
		if len(served) != tubes {
			t.Fatalf("a round served %d of %d tubes", len(served), tubes)
		}
	}
}
