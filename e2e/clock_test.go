package e2e

import (
	"fmt"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/beanstalkd/go-beanstalk"

	"github.com/beanrow/beanrow/supervisor"
)

func TestVerdictInTimeCountsThoughBeanrowWasHeldUp(t *testing.T) {
	inEach(t, onlyBundled, func(s *site, mode string) {
		job := `echo start >> runs; until [ -e go ]; do sleep 0.02; done; echo end >> runs`
		s.write("w.sh", map[string]string{"exec": job, "stream": shellLoop(job)}[mode])
		s.configure("pools: {q: {command: sh w.sh, timeout: 3s, retry: {attempts: 1}, mode: " + mode + "}}")
		i := s.run()
		ward := descendants(i.cmd.Process.Pid)[0]
		s.put("q", "a")
		s.awaitLines("runs", 1)
		s.freeze(ward)
		s.write("go", "")
		s.awaitLines("runs", 2)
		time.Sleep(3500 * time.Millisecond) // at least past the timeout
		s.check(syscall.Kill(ward, syscall.SIGCONT))
		if counts := i.awaitDrained("q").Counts; counts.Done != 1 {
			s.Fatalf("counts %+v", counts)
		}
	})
}

func TestWaitForTheQueueIsNoPartOfTheTimeout(t *testing.T) {
	s := newSite(t).on("beanstalkd")
	s.write("w.sh", shellLoop(`kill -STOP "$body"; echo info >&3; echo asked >> runs; read -r info; sleep 0.5`))
	s.configure("pools: {q: {command: sh w.sh, mode: stream, timeout: 3s, retry: {attempts: 1}}}")
	i := s.run()
	s.put("q", fmt.Sprint(s.server.Pid()))
	s.awaitLines("runs", 1)
	time.Sleep(3 * time.Second) // at least past the timeout
	s.server.Signal(syscall.SIGCONT)
	if counts := i.awaitDrained("q").Counts; counts.Done != 1 {
		s.Fatalf("counts %+v", counts)
	}
}

func TestStopOfOneSlotKeepsStopTimeout(t *testing.T) {
	s := newSite(t)
	s.write("w.sh", heldLoop)
	s.configure("pools: {q: {command: sh w.sh, mode: stream, stop_timeout: 1ms}}")
	i := s.run()
	s.put("q", "a")
	s.awaitLines("runs", 1)
	s.start("stop", "q:0").wait(0)
	s.write("w.sh", shellLoop(`sleep 0.6`))
	s.must("start", "q:0")
	if counts := i.awaitDrained("q").Counts; counts.Returned != 1 || counts.Done != 1 {
		s.Fatalf("counts %+v", counts)
	}
}

func TestAtHoldsOnASlowPipe(t *testing.T) {
	s := newSite(t)
	s.configure("pools: {q: {command: cat}}")
	i := s.run()
	s.must("pause")
	at := time.Now().Add(2 * time.Second).Format(time.RFC3339)
	s.wantCode(finish(s.command("sh", "-c", `{ sleep 2; echo a; } | "$0" put q --lines --at "$1"`, binary, at)), 0)
	if backlog := i.pool("q").Backlog; backlog.Ready != 1 {
		s.Fatalf("its time has come, but the backlog is %+v", backlog)
	}
}

func TestDefersAreNoAttemptsAfterARestartOfBeanrow(t *testing.T) {
	onEach(t, allQueues, func(s *site) {
		s.write("w.sh", `echo $BEANROW_ATTEMPT >> runs; [ -e go ] || echo defer 1 >&3`)
		s.configure("pools: {q: {command: sh w.sh}}")
		i := s.run()
		s.put("q", "a")
		i.awaitPool("q", "has deferred it", func(p supervisor.PoolStatus) bool { return p.Counts.Deferred > 0 })
		i.stop()
		s.write("go", "")
		s.start("run", "--until-empty").wait(0)
		if runs := s.lines("runs"); len(runs) < 2 || runs[len(runs)-1] != "1" {
			s.Fatalf("attempts %q", runs)
		}
	})
}

func TestDefersAreNoAttemptsAfterKillNine(t *testing.T) {
	s := newSite(t).on("beanstalkd")
	s.write("w.sh", `echo $BEANROW_ATTEMPT >> runs; [ -e go ] || echo defer 3600 >&3`)
	s.configure("pools: {q: {command: sh w.sh}}")
	i := s.run()
	s.put("q", "a")
	i.awaitPool("q", "has deferred it", func(p supervisor.PoolStatus) bool { return p.Counts.Deferred > 0 })
	s.await("the correction is saved", func() bool {
		files, _ := filepath.Glob(s.path("state/attempts-*.json"))
		return len(files) > 0
	})
	i.kill()
	s.write("go", "")
	tool, err := beanstalk.Dial("tcp", s.addr) // beanrow's own kick would reset the attempts
	s.check(err)
	defer tool.Close()
	s.await("no reserve of the killed beanrow is left to take the job", func() bool {
		stats, err := tool.Stats()
		return err == nil && stats["current-connections"] == "1"
	})
	s.check(tool.KickJob(1))
	s.start("run", "--until-empty").wait(0)
	s.wantLines("runs", "1", "1")
}
