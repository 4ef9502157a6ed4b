package e2e

import (
	"fmt"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/beanrow/beanrow/internal/testenv"
	"github.com/beanrow/beanrow/supervisor"
)

func TestSignalToTheWholeGroupLetsTheJobFinish(t *testing.T) {
	t.Parallel()
	for _, sig := range []syscall.Signal{syscall.SIGTERM, syscall.SIGINT, syscall.SIGQUIT} {
		t.Run(sig.String(), func(t *testing.T) {
			s := newSite(t)
			s.write("w.sh", `echo "$(cat)" >> runs; until [ -e go ]; do sleep 0.02; done; `+
				binary+` put later x && echo finished >> runs`)
			s.configure("pools: {q: {command: sh w.sh}}")
			run := s.command(binary, "run")
			run.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // as a terminal's foreground job
			i := s.attach(s.spawn(run))
			s.put("q", "a", "b")
			s.awaitLines("runs", 1)
			s.check(syscall.Kill(-run.Process.Pid, sig))
			i.awaitState("q", supervisor.Stopping)
			s.wantCode(s.try("restart"), 1, "shutting down")
			s.write("go", "")
			i.wait(0, "beanrow has stopped")
			s.wantLines("runs", "a", "finished")
			s.start("run", "--until-empty").wait(0)
			s.wantLines("runs", "a", "finished", "b", "finished")
		})
	}
}

func TestJobThatAShutdownCutsShortGoesBackUnspent(t *testing.T) {
	inEach(t, allQueues, func(s *site, mode string) {
		s.phpWorker("w.php", `note("$job->body $job->attempt"); await('go');`)
		pool := "pools: {q: {command: php w.php, retry: {attempts: 1}, mode: " + mode + "%s}}"
		s.configure(fmt.Sprintf(pool, ""))
		i := s.run()
		s.put("q", "a")
		s.awaitLines("runs", 1)
		i.signal(syscall.SIGTERM)
		i.awaitLog("shutting down")
		i.signal(syscall.SIGINT)
		i.wait(0, "handed back unspent")

		s.configure(fmt.Sprintf(pool, ", stop_timeout: 100ms"))
		i = s.run()
		s.awaitLines("runs", 2)
		s.must("shutdown")
		i.wait(0, "handed back unspent")

		s.write("go", "")
		s.start("run", "--until-empty").wait(0)
		s.wantLines("runs", "a 1", "a 1", "a 1")
	})
}

func TestUntilEmptyWaitsForDelayedJobsAndForJobsThatJobsPut(t *testing.T) {
	onEach(t, allQueues, func(s *site) {
		s.write("w.sh", `n=$(cat); echo "$BEANROW_TUBE $n" >> runs
			case $n in
			1) `+binary+` put second 2 --delay 1s ;;
			2) `+binary+` put first 3 ;;
			3) exit 65 ;;
			esac`)
		s.configure("defaults: {command: sh w.sh}\npools: {first: {autostart: false}}")
		i := s.run()
		s.put("first", "1")
		s.put("unserved", "9")
		i.stop()
		s.configure("defaults: {command: sh w.sh}\npools: {first: {}, second: {}}")
		s.start("run", "--until-empty").wait(0)
		s.wantLines("runs", "first 1", "second 2", "first 3")
	})
}

func TestKillNineLeavesNoProcessAndLosesNoJob(t *testing.T) {
	t.Parallel()
	for _, victim := range []string{"guardian", "supervisor"} {
		t.Run(victim, func(t *testing.T) {
			s := newSite(t)
			s.write("w.sh", `[ -e go ] && echo "$(cat)" >> runs && exit
				(setsid sh -c 'echo $$ >> orphans; exec sleep 600' &); exec sleep 600`)
			s.configure("pools: {q: {command: sh w.sh}, d: {command: [sh, -c, 'sleep 600; exit'], mode: daemon, startsecs: 0}}")
			i := s.run()
			s.put("q", "a")
			orphan, _ := strconv.Atoi(s.awaitLines("orphans", 1)[0])
			below := descendants(i.cmd.Process.Pid)
			if !slices.Contains(below, orphan) {
				s.Fatalf("%d is not among %v", orphan, below)
			}
			s.check(syscall.Kill(map[string]int{"guardian": i.cmd.Process.Pid, "supervisor": below[0]}[victim], 9))
			s.await("every process is gone", func() bool { return !i.running() && !slices.ContainsFunc(below, alive) })

			s.write("go", "")
			s.start("run", "--until-empty").wait(0) // over the stale socket
			s.wantLines("runs", "a")
		})
	}
}

func TestSecondInstanceAndBusyPortAreRefused(t *testing.T) {
	s := newSite(t)
	s.configure("pools: {q: {command: cat}}")
	i := s.run()
	s.wantCode(s.try("run"), 1, "in use by another beanrow", fmt.Sprint("pid ", i.cmd.Process.Pid), s.path("workers.yaml"))
	s.wantCode(s.try("run", "--state-dir", s.path("other")), 1, s.addr, "in use")
	s.put("q", "still there")
	i.awaitLog("still there")
	for _, name := range []string{"state", "state/control.sock"} {
		if info, err := os.Stat(s.path(name)); err != nil || info.Mode().Perm()&0o077 != 0 {
			s.Fatalf("%s is not private: %v, %v", name, info.Mode(), err)
		}
	}
}

func TestRunWarnsOfJobsThatCouldBeStrandedOrMixed(t *testing.T) {
	s := newSite(t)
	s.configure("pools: {q: {command: cat}}")
	i := s.run()
	s.put("unserved", "x")
	i.stop()
	s.write("other.yaml", s.read("workers.yaml"))
	s.wantCode(s.try("run", "--until-empty", "-c", "other.yaml"), 0, "another configuration last used")
	s.wantCode(s.try("run", "--until-empty", "--state-dir", s.path("renamed")), 0, "the one beside it holds jobs")
	s.write("workers.yaml", "pools: {d: {command: sleep 600, mode: daemon}}")
	s.wantCode(s.try("run", "--until-empty"), 0, "holds jobs, but this configuration does not start it")
}

func TestCommandsFindTheInstanceFromAnyFolder(t *testing.T) {
	s := newSite(t)
	home := s.path(strings.Repeat("long-", 25)) // beyond what a socket address holds
	s.write("workers.yaml", "name: e2e-found\n"+s.queue+"pools: {q: {command: cat}}")
	s.env = append(s.env, "BEANROW_STATE_DIR=", "XDG_STATE_HOME="+home)
	b := s.start("run", "--state-dir", home+"/beanrow/e2e-found")
	s.await("it answers", func() bool { return s.try("health").code == 0 })

	elsewhere := s.command(binary, "status", "-c", s.path("workers.yaml"))
	elsewhere.Dir = "/"
	s.wantCode(finish(elsewhere), 0, "e2e-found: running")
	s.write("stranger/workers.yaml", "name: e2e-stranger\npools: {q: {command: cat}}")
	s.wantCode(s.try("status", "-c", "stranger/workers.yaml"), 3)
	s.write("workers.yaml", "pools: [")
	s.wantCode(s.try("status"), 0, "no longer loads")
	s.must("shutdown")
	b.wait(0)
}

func TestPutTakesEachFormOfInput(t *testing.T) {
	s := newSite(t)
	s.phpWorker("w.php", `note(json_encode($job->body) . " $job->priority");`)
	s.queue = "queue: {listen: " + s.addr + ", max_job_size: 1KB}\n"
	s.configure("pools: {q: {command: php w.php, mode: stream}}")
	i := s.run()
	s.must("pause")
	s.must("put", "q", "argument")
	s.wantCode(s.feed("stdin\n", "put", "q", "--priority", "0"), 0)
	s.wantCode(s.feed("\ufeffone \r\n\r\n  two\r\n", "put", "q", "--lines"), 0)
	s.must("put", "q", "past", "--at", "2001-01-01 09:00")
	s.must("put", "q", "future", "--at", time.Now().Add(time.Hour).Format(time.RFC3339))
	big := strings.Repeat("x", 1025)
	s.wantCode(s.try("put", "q", big), 1, "too big", "max_job_size")
	s.wantCode(s.feed("three\n"+big+"\nfour\n", "put", "q", "--lines"), 1, "line 2", "1 job was put")
	s.must("resume")
	i.awaitPool("q", "has only the delayed job", func(p supervisor.PoolStatus) bool {
		return *p.Backlog == supervisor.Backlog{Delayed: 1}
	})
	s.wantLines("runs", `"stdin\n" 0`, `"argument" 1024`, `"one" 1024`, `"  two" 1024`, `"past" 1024`, `"three" 1024`)
}

func TestPutNeedsNoSupervisorOnAnExternalQueue(t *testing.T) {
	onEach(t, externalQueues, func(s *site) {
		s.configure(`pools: {q: {command: [sh, -c, 'echo "$(cat)" >> runs']}}`)
		s.must("put", "q", "by the file")
		url := strings.Fields(s.queue)[1]
		bare := s.command(binary, "put", "q", "by the flag", "--queue", url)
		bare.Dir = "/"
		s.wantCode(finish(bare), 0)
		s.start("run", "--until-empty").wait(0)
		s.wantLines("runs", "by the file", "by the flag")
	})
}

func TestSystemdHearsReadyAndWatchdog(t *testing.T) {
	s := newSite(t)
	address := fmt.Sprintf("@beanrow-test-%d", testenv.FreePort(t))
	systemd, err := net.ListenPacket("unixgram", address)
	if err != nil {
		t.Skip("no abstract sockets here")
	}
	defer systemd.Close()
	s.check(systemd.SetDeadline(time.Now().Add(testenv.Patience)))
	hear := func(want string) {
		for message := make([]byte, 100); ; {
			n, _, err := systemd.ReadFrom(message)
			if s.check(err); string(message[:n]) == want {
				return
			}
		}
	}
	s.env = append(s.env, "NOTIFY_SOCKET="+address, "WATCHDOG_USEC=300000")
	s.write("w.sh", `echo "socket:$NOTIFY_SOCKET" >> runs`+"\n"+shellLoop(":"))
	s.configure("pools: {q: {command: sh w.sh, mode: stream}}")
	b := s.start("run")
	hear("READY=1")
	hear("WATCHDOG=1")
	hear("WATCHDOG=1")
	s.wantLast("runs", "socket:")
	b.signal(syscall.SIGTERM)
	hear("STOPPING=1")
	b.wait(0)
}

func TestOutOfDescriptorsSpendsNoAttempt(t *testing.T) {
	s := newSite(t)
	s.write("w.sh", `echo "$(cat) $BEANROW_ATTEMPT" >> runs; until [ -e go ]; do sleep 0.1; done`)
	s.configure("pools: {q: {command: sh w.sh, numprocs: 30, retry: {attempts: 1}}}")
	i := s.attach(s.spawn(s.command("sh", "-c", `ulimit -n 64 && exec "$0" run`, binary)))
	s.put("q", numbers(40)...)
	i.awaitLog("raise the limit on open files")
	s.write("go", "")
	i.wantFirstAttempts("q", 40)
}

// wantFirstAttempts waits for so many numbered jobs, each of which must be done by its first attempt.
func (i *instance) wantFirstAttempts(name string, jobs int) {
	i.site.Helper()
	var want []string
	for _, n := range numbers(jobs) {
		want = append(want, n+" 1")
	}
	i.site.wantEachOnce(i.site.awaitLines("runs", jobs), want)
	if pool := i.awaitDrained(name); int(pool.Counts.Done) != jobs {
		i.site.Fatalf("counts %+v", pool.Counts)
	}
}
