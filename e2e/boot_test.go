package e2e

import (
	"strings"
	"testing"

	"github.com/beanrow/beanrow/internal/testenv"
	"github.com/beanrow/beanrow/supervisor"
)

func TestScriptThatDiesWhileItBootsLosesNoJob(t *testing.T) {
	s := newSite(t)
	testenv.Need(s, "php")
	s.write("dies.php", `<?php require 'beanrow.php'; die('no database'); Beanrow\work(fn () => null);`)
	s.write("autoload.php", `<?php require 'beanrow.php';`)
	s.write("plain.php", `<?php require 'autoload.php';`)
	s.configure(`defaults: {retry: {attempts: 1}}
pools: {dies: {command: php dies.php}, plain: {command: php plain.php}}`)
	i := s.run()
	s.put("dies", "a")
	s.put("plain", "a")
	if dies, plain := i.awaitDrained("dies"), i.awaitDrained("plain"); dies.Backlog.Buried != 1 || plain.Counts.Done != 1 {
		s.Fatalf("status:\n%s", s.must("status"))
	}
}

func TestWorkerThatBootsPastItsLimitsStillWorks(t *testing.T) {
	s := newSite(t)
	s.write("w.sh", "sleep 0.1\n"+shellLoop(`echo $BEANROW_POOL >> runs`))
	s.configure(`defaults: {command: sh w.sh, mode: stream}
pools: {heavy: {max_memory: 1KB}, old: {max_time: 50ms}}`)
	i := s.run()
	i.awaitLog("max_memory is less than a worker needs")
	i.awaitPool("old", "has recycled an idle worker", func(p supervisor.PoolStatus) bool {
		return p.Counts.Restarts["max_time"] > 0
	})
	if restarts := i.pool("heavy").Counts.Restarts; len(restarts) > 0 {
		s.Fatalf("workers that had no job were recycled: %v", restarts)
	}
	s.put("heavy", "a", "b")
	s.put("old", "a", "b")
	s.wantEachOnce(s.awaitLines("runs", 4), []string{"heavy", "heavy", "old", "old"})
	if restarts := i.awaitDrained("heavy").Counts.Restarts; restarts["max_memory"] != 2 {
		s.Fatalf("restarts %v, want one after each job", restarts)
	}
}

func TestStreamWorkerWithoutItsInputIsShownAndSpendsNothing(t *testing.T) {
	s := newSite(t)
	s.write("w.sh", "exec </dev/null\n"+heldLoop)
	s.configure("pools: {q: {command: sh w.sh, mode: stream, retry: {attempts: 1}}}")
	i := s.run()
	s.put("q", "a")
	s.wantText(i.awaitState("q", supervisor.Degraded).Reason, "must pass stdin on")
	s.write("w.sh", shellLoop(`echo "$body" >> runs`))
	s.awaitLines("runs", 1)
	i.awaitState("q", supervisor.Running)
}

func TestPauseHoldsAJobThatWaitsForABoot(t *testing.T) {
	s := newSite(t)
	s.write("w.sh", "echo next >&3; until [ -e crash ]; do sleep 0.02; done; exit 1")
	s.configure("pools: {q: {command: sh w.sh, mode: stream, boot_timeout: 1h}}")
	i := s.run()
	s.put("q", "a")
	i.awaitPool("q", "is busy", func(p supervisor.PoolStatus) bool { return len(inState(p, "busy")) == 1 })
	s.write("w.sh", "echo >> booting; sleep 600")
	s.write("crash", "")
	s.awaitLines("booting", 1)
	s.must("pause")
	i.awaitPool("q", "has given the job back", func(p supervisor.PoolStatus) bool { return p.Backlog.Ready == 1 })
}

func TestNewCodeIsTriedEvenWithoutAShareOfMaxWorkers(t *testing.T) {
	s := newSite(t)
	s.write("w.sh", heldLoop)
	s.configure(`max_workers: 1
defaults: {command: sh w.sh, mode: stream, target_wait: 200ms, numprocs: {min: 0, max: 1}}
pools: {hog: {}, q: {}}`)
	i := s.run()
	none := func(p supervisor.PoolStatus) bool { return len(p.Workers) == 0 }
	s.put("hog", "long")
	s.awaitLines("runs", 1)
	s.put("q", "a")
	s.must("restart", "q")
	i.awaitPool("q", "has no worker", none)
	s.write("w.sh", "echo broken; exit 9")
	s.wantCode(s.try("restart", "q"), 1, "exit code 9", "broken")
	if pool := i.awaitPool("q", "has no worker again", none); pool.Backlog.Ready != 1 {
		s.Fatalf("a job ran beyond max_workers: %+v", pool.Backlog)
	}
}

func TestReloadBehindASlowOneKeepsItsTimeoutAndGoesOn(t *testing.T) {
	s := newSite(t)
	s.write("w.sh", heldLoop)
	s.write("slow.sh", "echo >> booting; until [ -e go ]; do sleep 0.02; done\n"+heldLoop)
	s.configure("pools: {q: {command: sh w.sh, mode: stream}}")
	i := s.run()
	s.configure("pools: {q: {command: sh slow.sh, mode: stream, boot_timeout: 1h}}")
	first := s.start("reload")
	s.awaitLines("booting", 1)
	s.write("workers.yaml", strings.Replace(s.read("workers.yaml"), "1h", "1h, numprocs: 2", 1))
	s.start("reload", "--timeout", "100ms").wait(1, "waiting for its turn")
	s.write("go", "")
	first.wait(0)
	i.awaitPool("q", "has two workers", func(p supervisor.PoolStatus) bool { return len(inState(p, "idle")) == 2 })
}

func TestReloadWarnsOfJobsThatItStrands(t *testing.T) {
	onEach(t, allQueues, func(s *site) {
		s.configure("defaults: {command: cat}\npools: {gone: {}, renamed: {}}")
		s.run()
		s.must("pause")
		s.put("gone", "a", "b")
		s.put("renamed", "c")
		s.configure("defaults: {command: cat}\npools: {new: {tubes: re*}}")
		warnings := s.wantCode(s.try("reload", "--dry-run"), 0, `the tube "gone"`, "2 waiting jobs").stderr
		if strings.Contains(warnings, "renamed") {
			s.Fatalf("a pool works on that tube:\n%s", warnings)
		}
	})
}
