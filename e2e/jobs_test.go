package e2e

import (
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/beanrow/beanrow/supervisor"
)

var bothModes = []string{"exec", "stream"}

// inEach runs a test for each queue and each of the modes exec and stream.
func inEach(t *testing.T, queues []string, test func(s *site, mode string)) {
	t.Parallel()
	for _, mode := range bothModes {
		t.Run(mode, func(t *testing.T) { onEach(t, queues, func(s *site) { test(s, mode) }) })
	}
}

var onlyBundled = []string{"bundled"}

func numbers(count int) []string {
	bodies := make([]string, count)
	for i := range bodies {
		bodies[i] = strconv.Itoa(i)
	}
	return bodies
}

func (s *site) wantEachOnce(got, want []string) {
	s.Helper()
	if !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
		s.Fatalf("%d runs of %d different jobs, want each of %d once",
			len(got), len(slices.Compact(slices.Sorted(slices.Values(got)))), len(want))
	}
}

func TestSlowJobRunsOnce(t *testing.T) {
	inEach(t, allQueues, func(s *site, mode string) {
		s.phpWorker("w.php", `note("$job->body $job->attempt"); sleep(5);`)
		s.configure("pools: {q: {command: php w.php, numprocs: 3, mode: " + mode + "}}")
		i := s.run()
		s.must("put", "q", "ttr1", "--ttr", "1")
		s.must("put", "q", "ttr2", "--ttr", "2")
		if pool := i.awaitDrained("q"); pool.Counts.Done != 2 || pool.Counts.LostLeases != 0 {
			s.Fatalf("counts %+v", pool.Counts)
		}
		s.wantEachOnce(s.lines("runs"), []string{"ttr1 1", "ttr2 1"})
	})
}

func TestJobThatKillsItsWorkerIsBuriedAndOthersFlow(t *testing.T) {
	inEach(t, allQueues, func(s *site, mode string) {
		s.phpWorker("w.php", `note("$job->body $job->attempt");
			if ($job->body == 'kill') posix_kill(getmypid(), 9);
			if ($job->body == 'oom') { ini_set('memory_limit', '8M'); for ($a = [];;) $a[] = str_repeat('x', 9999); }
			if ($job->body == 'exit') exit(0);
			if ($job->body == 'die') die("gone");`)
		s.configure("pools: {q: {command: php w.php, retry: {attempts: 2, backoff: 0}, mode: " + mode + "}}")
		i := s.run()
		s.put("q", "kill", "oom", "exit", "die", "fine")
		pool := i.awaitDrained("q")
		if pool.Backlog.Buried != 4 || pool.Counts.Done != 1 || pool.State != supervisor.Running {
			s.Fatalf("%+v, backlog %+v", pool, pool.Backlog)
		}
		s.wantEachOnce(s.lines("runs"),
			[]string{"kill 1", "kill 2", "oom 1", "oom 2", "exit 1", "exit 2", "die 1", "die 2", "fine 1"})
		i.awaitLog("job buried", "SIGKILL", "Allowed memory size", "exited with code 0 in mid-job", "beanrow kick q")
	})
}

func TestHungJobIsKilledWithItsGroup(t *testing.T) {
	inEach(t, allQueues, func(s *site, mode string) {
		s.write("w.sh", `[ $BEANROW_MODE = stream ] && echo next >&3 && read -r header && read -r body
			trap '' TERM; sleep 600 & echo $! >> runs; wait`)
		s.configure("pools: {q: {command: sh w.sh, timeout: 1s, kill_after: 1500ms, retry: {attempts: 1}, mode: " +
			mode + "}}")
		i := s.run()
		s.must("put", "q", "x", "--ttr", "1")
		pool := i.awaitDrained("q")
		child, _ := strconv.Atoi(s.lines("runs")[0])
		s.await("the job's child is gone", func() bool { return !alive(child) })
		if len(s.lines("runs")) != 1 || pool.Backlog.Buried != 1 || pool.Counts.Timeouts != 1 {
			s.Fatalf("runs %q, %+v", s.lines("runs"), pool.Counts)
		}
		i.awaitLog("timed out after 1s")
	})
}

func TestSuccessAfterTheTimeoutIsNoSuccess(t *testing.T) {
	inEach(t, onlyBundled, func(s *site, mode string) {
		s.write("w.sh", `trap 'echo done >&3; echo next >&3; exit 0' TERM
			[ $BEANROW_MODE = stream ] && echo next >&3 && read -r header && read -r body
			sleep 600 & wait`)
		s.configure("pools: {q: {command: sh w.sh, timeout: 1s, retry: {attempts: 1}, mode: " + mode + "}}")
		i := s.run()
		s.put("q", "x")
		if pool := i.awaitDrained("q"); pool.Backlog.Buried != 1 {
			s.Fatalf("counts %+v", pool.Counts)
		}
	})
}

func TestBodiesArriveUnchanged(t *testing.T) {
	noise := make([]byte, 300_000)
	_, _ = rand.NewChaCha8([32]byte{1}).Read(noise)
	bodies := []string{"", "\n", "a\r\nb\r\n", "\x00\xff\xfe", "job 9 3\nnext\n", "$(touch pwned) 'é'", string(noise)}
	inEach(t, allQueues, func(s *site, mode string) {
		s.phpWorker("w.php", `note(hash('sha256', $job->body));`)
		s.configure("pools: {q: {command: php w.php, mode: " + mode + "}}")
		i := s.run()
		var want []string
		for _, body := range bodies {
			s.wantCode(s.feed(body, "put", "q"), 0)
			want = append(want, fmt.Sprintf("%x", sha256.Sum256([]byte(body))))
		}
		i.awaitDrained("q")
		s.wantLines("runs", want...)
	})
}

func TestHugeBodyThatNobodyReads(t *testing.T) {
	onEach(t, []string{"bundled", "beanstalkd"}, func(s *site) {
		s.configure(`pools: {q: {command: [sh, -c, 'exit $((BEANROW_ATTEMPT - 2))'], retry: {backoff: 0}}}`)
		i := s.run()
		conn := s.dial()
		conn.send("use q", "USING q")
		conn.send(fmt.Sprintf("put 0 0 60 %d\r\n%s", 64<<20, strings.Repeat("x", 64<<20)), "INSERTED")
		if pool := i.awaitDrained("q"); pool.Counts.Done != 1 || pool.Counts.Retried != 1 {
			s.Fatalf("counts %+v", pool.Counts)
		}
	})
}

func TestBackgroundChildDelaysNoVerdictAndEndsWithBeanrow(t *testing.T) {
	inEach(t, onlyBundled, func(s *site, mode string) {
		s.write("w.sh", `[ $BEANROW_MODE = stream ] && echo next >&3 && { read -r header || exit 0; } && read -r body
			sleep 600 & echo $! >> runs
			[ $BEANROW_MODE = exec ] || echo done >&3`)
		s.configure("pools: {q: {command: sh w.sh, mode: " + mode + "}}")
		i := s.run()
		s.put("q", "a", "b")
		if pool := i.awaitDrained("q"); pool.Counts.Done != 2 {
			s.Fatalf("counts %+v", pool.Counts)
		}
		child, _ := strconv.Atoi(s.lines("runs")[0])
		if !alive(child) {
			s.Fatal("the child did not outlive its job")
		}
		i.stop()
		if alive(child) {
			s.Fatal("the child outlived beanrow")
		}
	})
}

func TestExitCodesAndVerdictLines(t *testing.T) {
	onEach(t, allQueues, func(s *site) {
		s.write("w.sh", `body=$(cat); echo "$body $BEANROW_ATTEMPT" >> runs
			[ -e "seen-$body" ] && exit 0; touch "seen-$body"
			case $body in
			said-bury) echo "bury no such order" >&3 ;;
			said-done) echo done >&3; exit 1 ;;
			said-defer) echo "defer 0" >&3 ;;
			said-nonsense) echo "retry soon" >&3 ;;
			*) exit $body ;;
			esac`)
		s.configure("pools: {q: {command: sh w.sh, retry: {backoff: 0}, exit_codes: {3: bury, 4: defer, 5: delete}}}")
		i := s.run()
		s.put("q", "0", "1", "3", "4", "5", "65", "said-bury", "said-done", "said-defer", "said-nonsense")
		if pool := i.awaitDrained("q"); pool.Backlog.Buried != 3 {
			s.Fatalf("backlog %+v", pool.Backlog)
		}
		s.wantEachOnce(s.lines("runs"), []string{
			"0 1", "1 1", "1 2", "3 1", "4 1", "4 1", "5 1", "65 1", "said-bury 1", "said-done 1", "said-defer 1",
			"said-defer 1", "said-nonsense 1", "said-nonsense 2",
		})
		i.awaitLog(`reason="no such order"`)
	})
}

func TestRetriesBackOffAndKeepTheirPriority(t *testing.T) {
	onEach(t, []string{"bundled", "beanstalkd"}, func(s *site) {
		s.phpWorker("w.php", `note(microtime(true) . " $job->priority"); throw new Exception("no\nluck");`)
		s.configure("pools: {q: {command: php w.php, mode: stream, retry: {attempts: 3, backoff: 1s, jitter: 0}}}")
		i := s.run()
		s.must("put", "q", "x", "--priority", "7")
		i.awaitLog("job buried")
		var times [3]float64
		for n, line := range s.lines("runs") {
			if _, err := fmt.Sscanf(line, "%f 7", &times[n]); err != nil {
				s.Fatalf("run %q: %v", line, err)
			}
		}
		if times[1]-times[0] < 0.99 || times[2]-times[1] < 1.99 {
			s.Fatalf("the runs came too soon: %v", times)
		}
		s.wantText(i.log(), `attempt=1/3 reason="Exception: no luck" next="retry in 1s"`, `next="retry in 2s"`)
	})
}

func TestEarlierTubesGoFirst(t *testing.T) {
	onEach(t, allQueues, func(s *site) {
		s.phpWorker("w.php", `note("$job->tube $job->body");`)
		s.configure("pools: {q: {command: php w.php, mode: stream, tubes: [high, low]}}")
		i := s.run()
		s.must("pause")
		s.put("low", "1", "2")
		s.put("high", "3", "4")
		s.must("resume")
		s.awaitLines("runs", 4)
		s.put("low", "5")
		i.awaitDrained("q")
		s.wantLines("runs", "high 3", "high 4", "low 1", "low 2", "low 5")
	})
}

func TestPatternsPickUpNewTubesAndTakeTurns(t *testing.T) {
	onEach(t, allQueues, func(s *site) {
		s.phpWorker("w.php", `note($job->tube); usleep(20000);`)
		s.configure("pools: {q: {command: php w.php, mode: stream, tubes: tenant-*}}")
		s.run()
		s.put("other", "x")
		s.put("tenant-big", numbers(2000)...)
		s.awaitLines("runs", 1)
		s.put("tenant-small", "a", "b")
		s.await("the small tenant is served", func() bool { return strings.Count(s.read("runs"), "tenant-small") == 2 })
		if runs := s.lines("runs"); len(runs) > 2000 || slices.Contains(runs, "other") {
			s.Fatalf("the small tenant waited for all %d jobs, or another tube was served", len(runs))
		}
	})
}

func TestOnFailureGetsTheBodyAndCannotLoseTheJob(t *testing.T) {
	onEach(t, allQueues, func(s *site) {
		s.write("hook.sh", `echo "$(cat)|$BEANROW_TUBE|$BEANROW_REASON" >> runs; sleep 600`)
		s.configure(`pools: {q: {command: [sh, -c, 'echo "bury $(cat)" >&3'],
  on_failure: {command: sh hook.sh, timeout: 2s}}}`)
		i := s.run()
		s.put("q", "$(touch pwned)")
		i.awaitLog("on_failure failed", "timed out after 2s")
		s.wantLines("runs", "$(touch pwned)|q|$(touch pwned)")
		if pool := i.pool("q"); pool.Backlog.Buried != 1 {
			s.Fatalf("backlog %+v", pool.Backlog)
		}
	})
}

func TestStreamWorkerThatBreaksTheProtocolFailsItsJob(t *testing.T) {
	s := newSite(t)
	s.write("w.sh", `while echo next >&3 && read -r header && read -r body; do
		case $body in
		silent) ;;
		babble) echo "all good" >&3 ;;
		mapped) exit 3 ;;
		*) echo "$body" >> runs; printf 'done extra\r\n' >&3 ;;
		esac
	done`)
	s.configure("pools: {q: {command: sh w.sh, mode: stream, retry: {attempts: 1}, exit_codes: {3: delete}}}")
	i := s.run()
	s.put("q", "silent", "babble", "mapped", "fine")
	if pool := i.awaitDrained("q"); pool.Backlog.Buried != 2 || pool.Counts.Done != 2 {
		s.Fatalf("counts %+v", pool.Counts)
	}
	s.wantLines("runs", "fine")
	i.awaitLog(`said \"next\" without a verdict`, `\"all good\" is not a verdict`)
}

func TestOutputIsTaggedWithItsJobAndSuccessIsQuiet(t *testing.T) {
	inEach(t, onlyBundled, func(s *site, mode string) {
		s.phpWorker("w.php", `echo "out $job->id\n"; fwrite(STDERR, "err $job->id\e[2J");`)
		s.configure("pools: {q: {command: php w.php, mode: " + mode + "}}")
		i := s.run()
		before := strings.Count(i.log(), "\n")
		ids := s.put("q", numbers(20)...)
		i.awaitDrained("q")
		s.wantText(s.must("logs", "--job", ids[3]), "job="+ids[3]+": out "+ids[3])
		i.stop()
		for _, id := range ids {
			s.wantText(i.log(), fmt.Sprintf("stdout q/0 job=%s: out %[1]s\n", id),
				fmt.Sprintf("stderr q/0 job=%s: err %[1]s\\x1b[2J\n", id))
		}
		if extra := strings.Count(i.log(), "\n") - before - 2*len(ids); extra > 5 {
			s.Fatalf("%d more lines than the jobs printed", extra)
		}
	})
}

func TestRateLimitSpacesStartsAndReservesNothingAhead(t *testing.T) {
	onEach(t, allQueues, func(s *site) {
		s.phpWorker("w.php", `note($job->body);`)
		s.configure("pools: {q: {command: php w.php, mode: stream, numprocs: 4, rate_limit: 10/s}}")
		i := s.run()
		began := time.Now()
		s.put("q", numbers(11)...)
		i.awaitDrained("q")
		if took := time.Since(began); took < time.Second {
			s.Fatalf("11 jobs took only %s", took)
		}

		s.configure("pools: {q: {command: php w.php, mode: stream, numprocs: 4, rate_limit: 1/h}}")
		s.must("reload")
		s.put("q", numbers(5)...)
		i.awaitPool("q", "has run one and left the rest ready", func(p supervisor.PoolStatus) bool {
			return p.Counts.Done == 12 && p.Backlog.Ready == 4 && p.Backlog.Reserved == 0
		})
	})
}

func TestBreakerPausesAndProbesWithOneJob(t *testing.T) {
	s := newSite(t)
	s.write("w.sh", `echo "$(cat)" >> runs; test -e mended`)
	pool := "pools: {q: {command: sh w.sh, retry: {attempts: 99, backoff: 1h}, breaker: {failures: 3, cooldown: %s}}}"
	s.configure(fmt.Sprintf(pool, "1h"))
	i := s.run()
	s.put("q", numbers(200)...)
	s.wantText(i.awaitState("q", supervisor.Paused).Reason, "breaker")
	s.wantLines("runs", "0", "1", "2")
	s.must("resume")
	s.awaitLines("runs", 6)
	i.awaitState("q", supervisor.Paused)

	s.configure(fmt.Sprintf(pool, "1s"))
	s.must("reload")
	began := time.Now()
	s.awaitLines("runs", 11) // three more trip it, and two are probes
	if took := time.Since(began); took < time.Second {
		s.Fatalf("two probes within %s", took)
	}
	s.write("mended", "")
	s.wantEachOnce(s.awaitLines("runs", 200), numbers(200))
	i.awaitState("q", supervisor.Running)
}
