package e2e

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/beanrow/beanrow/supervisor"
)

// shellLoop is a stream worker that runs a command for each job, whose one-line body is in $body.
func shellLoop(each string) string {
	return "while echo next >&3 && read -r header && read -r body; do\n" + each + "\necho done >&3\ndone\n"
}

func TestMaxJobsIsExactAndCostsNoBackoff(t *testing.T) {
	t.Parallel()
	for _, limit := range []int{1, 3} {
		t.Run(strconv.Itoa(limit), func(t *testing.T) {
			onEach(t, allQueues, func(s *site) {
				s.write("w.sh", shellLoop(`echo $$ >> runs`))
				s.configure(fmt.Sprintf("pools: {q: {command: sh w.sh, mode: stream, numprocs: 1, max_jobs: %d}}", limit))
				i := s.run()
				s.put("q", numbers(30)...)
				pool := i.awaitDrained("q")
				for batch := range slices.Chunk(s.lines("runs"), limit) {
					if strings.Count("\n"+strings.ReplaceAll(s.read("runs"), "\n", "\n\n"), "\n"+batch[0]+"\n") != limit {
						s.Fatalf("worker %s did not do exactly %d jobs: %q", batch[0], limit, s.lines("runs"))
					}
				}
				if pool.Counts.Done != 30 || pool.Counts.Restarts["crash"] != 0 || pool.Counts.Deferred != 0 {
					s.Fatalf("counts %+v", pool.Counts)
				}
			})
		})
	}
}

func TestWorkerThatExitsAfterItsVerdictIsRecycled(t *testing.T) {
	s := newSite(t)
	s.write("w.sh", `echo next >&3; read -r header || exit; read -r body; echo "$body" >> runs; echo done >&3`)
	s.configure("pools: {q: {command: sh w.sh, mode: stream}}")
	i := s.run()
	s.put("q", numbers(20)...)
	if pool := i.awaitDrained("q"); pool.Counts.Done != 20 || pool.Counts.Restarts["crash"] != 0 {
		s.Fatalf("counts %+v", pool.Counts)
	}
	s.wantLines("runs", numbers(20)...)
}

func TestSuccessorBootsWhileTheLastJobRuns(t *testing.T) {
	s := newSite(t)
	s.write("w.sh", "echo boot >> boots\n"+shellLoop(`until [ -e go ]; do sleep 0.01; done`))
	s.configure("pools: {q: {command: sh w.sh, mode: stream, max_jobs: 1}}")
	i := s.run()
	s.put("q", "a", "b")
	s.awaitLines("boots", 2)
	if pool := i.pool("q"); pool.Counts.Done != 0 || pool.Backlog.Reserved != 1 {
		s.Fatalf("the successor must wait for the slot: %+v, %+v", pool.Counts, pool.Backlog)
	}
	s.write("go", "")
	i.awaitDrained("q")
}

const leak = `note(getmypid()); static $kept = []; $kept[] = str_repeat('x', (int) $job->body << 20);`

func TestLeakBehindAShellIsRecycledBetweenJobs(t *testing.T) {
	s := newSite(t)
	s.phpWorker("w.php", leak+"usleep(20000);")
	s.configure(`pools: {q: {command: [sh, -c, 'php -d memory_limit=-1 w.php; exit'], mode: stream, max_memory: 100MB}}`)
	i := s.run()
	s.put("q", "1", "1", "120")
	i.awaitPool("q", "is recycled", func(p supervisor.PoolStatus) bool { return p.Counts.Restarts["max_memory"] == 1 })
	s.put("q", "1")
	pool := i.awaitDrained("q")
	if runs := s.lines("runs"); runs[0] != runs[2] || runs[2] == runs[3] || pool.Counts.Done != 4 {
		s.Fatalf("pids %q, counts %+v", runs, pool.Counts)
	}
}

func TestLeakIsKilledInMidJobAtKillMemory(t *testing.T) {
	inEach(t, onlyBundled, func(s *site, mode string) {
		s.phpWorker("w.php", leak+"sleep(600);")
		s.configure(`pools: {q: {command: [sh, -c, 'php -d memory_limit=-1 w.php; exit'], kill_memory: 100MB,
  retry: {attempts: 1}, mode: ` + mode + "}}")
		i := s.run()
		s.put("q", "120")
		i.awaitLog("job buried", "kill_memory is 100MB")
		pid, _ := strconv.Atoi(s.lines("runs")[0])
		s.await("the leaking process is gone", func() bool { return !alive(pid) })
	})
}

func TestMaxTimeRecyclesAnIdleWorker(t *testing.T) {
	s := newSite(t)
	s.write("w.sh", shellLoop(":"))
	s.configure("pools: {q: {command: sh w.sh, mode: stream, max_time: 1s}}")
	i := s.run()
	first := i.pool("q").Workers[0].Pid
	i.awaitPool("q", "has a new worker", func(p supervisor.PoolStatus) bool {
		return p.Counts.Restarts["max_time"] > 0 && p.Workers[0].Pid != first && !alive(first)
	})
}

func TestMissingCommandSpendsNoAttemptAndRecovers(t *testing.T) {
	inEach(t, allQueues, func(s *site, mode string) {
		s.configure("pools: {q: {command: ./w, retry: {attempts: 1}, mode: " + mode + "}}")
		i := s.run()
		s.put("q", "x")
		degraded := func(reason string) {
			i.awaitPool("q", "says: "+reason, func(p supervisor.PoolStatus) bool {
				return p.State == supervisor.Degraded && strings.Contains(p.Reason, reason)
			})
		}
		degraded("command not found")
		s.wantCode(s.try("health"), 1, "q: ", "command not found")
		s.write("w", "#!/no/such/interpreter\n")
		degraded("not an executable file")
		s.check(os.Chmod(s.path("w"), 0o755))
		degraded("check the interpreter")

		s.phpWorker("w.php", `note("$job->body $job->attempt");`)
		s.write("fixed", "#!/bin/sh\nexec php w.php\n")
		s.check(os.Chmod(s.path("fixed"), 0o755))
		s.check(os.Rename(s.path("fixed"), s.path("w")))
		i.awaitDrained("q")
		s.wantLines("runs", "x 1")
		i.awaitState("q", supervisor.Running)
		s.wantCode(s.try("health"), 0)
	})
}

func TestWorkerThatNeverSaysNextIsToldTheProtocol(t *testing.T) {
	s := newSite(t)
	s.configure(`defaults: {mode: stream, boot_timeout: 1s}
pools: {silent: {command: sleep 600}, quitter: {command: echo hello, boot_timeout: 1m}}`)
	i := s.run()
	s.wantText(i.awaitState("silent", supervisor.Degraded).Reason, "within 1s", "descriptor 3")
	pool := i.awaitState("quitter", supervisor.Degraded)
	s.wantText(pool.Reason+pool.Output, "exited with code 0", `"mode: exec"`, "hello")
}

func TestWorkerThatIgnoresEOFGetsTermThenKill(t *testing.T) {
	s := newSite(t)
	s.write("w.sh", "trap 'echo TERM >> runs' TERM\n"+shellLoop(":")+"echo EOF >> runs; while :; do sleep 0.05; done")
	s.configure("pools: {q: {command: sh w.sh, mode: stream, kill_after: 1500ms}}")
	i := s.run()
	pid := i.pool("q").Workers[0].Pid
	s.must("stop", "q")
	s.wantLines("runs", "EOF", "TERM")
	if alive(pid) {
		s.Fatal("the worker is still there")
	}
}

func TestWorkerThatDiesIdleOrAtTheHandoverCostsNoAttempt(t *testing.T) {
	onEach(t, allQueues, func(s *site) {
		s.phpWorker("w.php", `note("$job->body $job->attempt");`)
		s.configure("pools: {q: {command: php w.php, mode: stream, retry: {attempts: 1}}}")
		i := s.run()
		idle := func(not int) int {
			return i.awaitPool("q", "has an idle worker", func(p supervisor.PoolStatus) bool {
				return p.Workers[0].State == supervisor.Idle && p.Workers[0].Pid != not
			}).Workers[0].Pid
		}
		pid := idle(0)
		s.check(syscall.Kill(pid, syscall.SIGKILL))
		s.await("the worker is gone", func() bool { return !alive(pid) })
		s.put("q", "a")
		i.awaitDrained("q")

		pid = idle(pid)
		s.freeze(pid)
		s.put("q", "b")
		i.awaitPool("q", "has handed the job over", func(p supervisor.PoolStatus) bool { return p.Workers[0].Job != nil })
		s.check(syscall.Kill(pid, syscall.SIGKILL))
		i.awaitDrained("q")
		s.wantLines("runs", "a 1", "b 1")
	})
}
