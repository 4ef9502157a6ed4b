package e2e

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/beanrow/beanrow/supervisor"
)

// daemon is a script that notes its start and its stop in "runs", with its pool, slot and folder. Told to stop, it
// waits for as long as the file hold-POOL-SLOT exists.
const daemon = `note() { echo "$1 $BEANROW_POOL/$BEANROW_SLOT ${PWD##*/releases/}" >> "$SITE/runs"; }
trap 'note stopping
	while [ -e "$SITE/hold-$BEANROW_POOL-$BEANROW_SLOT" ]; do sleep 0.05; done; note stopped; exit' TERM
note started
sleep 600 & wait`

// daemons configures pools in daemon mode that count as started soon, and run the script above unless told otherwise.
func (s *site) daemons(pools string) {
	s.write("d.sh", daemon)
	s.configure("defaults: {mode: daemon, command: sh d.sh, startsecs: 100ms}\npools:\n" + pools)
}

// events returns the lines of "runs" that start with a word, without it and without their folder.
func (s *site) events(word string) (slots []string) {
	for _, line := range s.lines("runs") {
		if fields := strings.Fields(line); fields[0] == word {
			slots = append(slots, fields[1])
		}
	}
	return slots
}

func (s *site) awaitEvents(word string, count int) []string {
	s.Helper()
	s.await(fmt.Sprintf("%d daemons have %s", count, word), func() bool { return len(s.events(word)) >= count })
	return s.events(word)
}

func TestAutorestartGoesByTheExitCode(t *testing.T) {
	s := newSite(t)
	s.write("exit.sh", `echo >> "$BEANROW_POOL"; exit $1`)
	s.daemons(`
  always: {command: sh exit.sh 0}
  surprised: {command: sh exit.sh 1, autorestart: unexpected}
  expected: {command: sh exit.sh 2, autorestart: unexpected, expected_exit_codes: [0, 2]}
  never: {command: sh exit.sh 1, autorestart: never}
  manual: {command: sh exit.sh 0, autorestart: never, autostart: false}`)
	i := s.run()
	s.awaitLines("always", 4)
	s.awaitLines("surprised", 4)
	i.awaitState("expected", supervisor.Exited)
	s.wantText(i.awaitState("never", supervisor.Degraded).Reason, "exit code 1")
	s.wantLines("expected", "")
	s.wantLines("never", "")
	s.wantLines("manual")
	s.must("start", "manual", "expected")
	s.awaitLines("manual", 1)
	s.awaitLines("expected", 2)
}

func TestQuickCleanExitIsARecycleButNoHotLoop(t *testing.T) {
	s := newSite(t)
	s.daemons(`  d: {command: [sh, -c, echo >> runs], startsecs: 30s}`)
	began := time.Now()
	i := s.run()
	starts := len(s.awaitLines("runs", 8))
	if took := time.Since(began); took < time.Duration(starts-1)*200*time.Millisecond {
		t.Fatalf("%d starts in %s", starts, took)
	}
	if pool := i.pool("d"); pool.State != supervisor.Running || pool.Counts.Restarts["crash"] > 0 {
		t.Fatalf("%+v", pool)
	}
}

func TestCrashLoopIsVisibleAndEndsWhenItIsMended(t *testing.T) {
	s := newSite(t)
	s.write("crash.sh", `[ -e mended ] && exec sleep 600; echo "no database" >&2; exit 3`)
	s.daemons(`
  early: {command: sh crash.sh, startsecs: 1s}
  late: {command: sh crash.sh, startsecs: 0}`)
	i := s.run()
	for _, name := range []string{"early", "late"} {
		pool := i.awaitPool(name, "has crashed twice", func(p supervisor.PoolStatus) bool {
			return p.Counts.Restarts["crash"] > 1
		})
		s.wantText(string(pool.State)+pool.Reason, "degraded", "in a row", "exit code 3")
		s.wantText(s.must("status", name), "exit code 3", "no database")
	}
	s.wantCode(s.try("health"), 1, "early", "late")
	s.write("mended", "")
	i.awaitState("early", supervisor.Running)
	s.must("restart", "late")
	s.must("health")
}

func TestDaemonIsStartingUntilStartsecsAndKeepsItsInput(t *testing.T) {
	s := newSite(t)
	s.daemons("  slow: {startsecs: 1h}\n  reader: {command: cat, startsecs: 500ms, autorestart: never}")
	i := s.attach(s.start("run"))
	s.awaitEvents("started", 1)
	i.awaitPool("reader", "has a running worker", func(p supervisor.PoolStatus) bool {
		return len(inState(p, supervisor.Running)) == 1
	})
	s.wantCode(s.try("health"), 1, "slow: still starting")
	i.stop()
}

func TestDaemonsStartInOrderAndStopInReverse(t *testing.T) {
	s := newSite(t)
	s.daemons(`
  web: {group: site, start_order: 30, startsecs: 1s}
  db: {start_order: 10, startsecs: 1s}
  php: {group: site, start_order: 20, startsecs: 1s}`)
	i := s.run()
	s.awaitEvents("started", 3)
	s.must("stop", "site")
	s.must("start", "site")
	s.awaitEvents("started", 5)
	i.stop()
	s.wantText(strings.Join(s.events("started"), " "), "db/0 php/0 web/0 php/0 web/0")
	s.wantText(strings.Join(s.events("stopped"), " "), "web/0 php/0 web/0 php/0 db/0")
}

func TestDaemonGetsItsStopSignalAndThenKill(t *testing.T) {
	s := newSite(t)
	s.write("deaf.sh", `trap 'echo quit >> runs' QUIT; trap '' TERM
		sleep 600 & echo started >> runs; while :; do wait; done`)
	s.daemons("  d: {command: sh deaf.sh, stop_signal: QUIT, stop_timeout: 2s}")
	i := s.run()
	s.awaitLines("runs", 1)
	leader := pids(i.pool("d"))[0]
	group := append(descendants(leader), leader)
	began := time.Now()
	s.must("stop", "d")
	if took := time.Since(began); took < 2*time.Second || len(group) != 2 {
		t.Fatalf("stopped %v in %s", group, took)
	}
	s.await("its child is gone too", func() bool { return !slices.ContainsFunc(group, alive) })
	s.wantLines("runs", "started", "quit")
	i.awaitLog("outlasted stop_timeout")
}

func TestDaemonsKeepToTheirLimitsOfMemoryAndAge(t *testing.T) {
	s := newSite(t)
	s.write("fat.sh", `head -c 30000000 /dev/zero | tail -c 30000000 | sleep 600 &`+"\n"+daemon)
	s.daemons(`
  old: {max_time: 1s}
  fat: {command: sh fat.sh, max_memory: 20MB}
  huge: {command: sh fat.sh, kill_memory: 20MB}
  fine: {max_memory: 20MB, kill_memory: 25MB, max_time: 1h}`)
	i := s.run()
	steady := pids(i.pool("fine"))
	for name, reason := range map[string]string{"old": "max_time", "fat": "max_memory"} {
		i.awaitPool(name, "is recycled", func(p supervisor.PoolStatus) bool { return p.Counts.Restarts[reason] > 0 })
		s.await(name+" was asked to stop", func() bool { return slices.Contains(s.events("stopped"), name+"/0") })
	}
	pool := i.awaitPool("huge", "is killed", func(p supervisor.PoolStatus) bool { return p.Workers[0].LastExit != nil })
	s.wantText(pool.Workers[0].LastExit.Exit+i.log(), "SIGKILL", "where kill_memory is 20MB")
	if !slices.Equal(pids(i.pool("fine")), steady) {
		t.Fatal("a daemon within its limits was replaced")
	}
}

// released runs three daemons from "current", and prepares a second release.
func (s *site) released(second string) *instance {
	s.write("releases/1/d.sh", daemon)
	s.write("releases/2/d.sh", second)
	s.deploy("1")
	s.daemons("  d: {numprocs: 3, directory: current, startsecs: 1s, stop_timeout: 1h}")
	i := s.run()
	s.awaitEvents("started", 3)
	s.deploy("2")
	return i
}

func TestDaemonsRestartSlotBySlot(t *testing.T) {
	s := newSite(t)
	s.released(daemon)
	s.must("restart")
	s.awaitEvents("started", 6)
	runs := s.lines("runs")
	before := func(first, second string) {
		if a, b := slices.Index(runs, first), slices.Index(runs, second); a < 0 || a > b {
			t.Fatalf("want %q before %q in %q", first, second, runs)
		}
	}
	for slot := range 3 {
		before(fmt.Sprintf("stopped d/%d 1", slot), fmt.Sprintf("started d/%d 2", slot))
	}
	before("started d/0 2", "stopping d/1 1")
	before("stopped d/1 1", "stopping d/2 1")
}

func TestRestartOfDaemonsHaltsAtTheFirstFailure(t *testing.T) {
	s := newSite(t)
	i := s.released("echo syntax error >&2; exit 1")
	old := pids(i.pool("d"))
	s.wantCode(s.try("restart"), 1, "the old workers stay", "syntax error")
	s.awaitEvents("started", 4)
	s.wantLast("runs", "started d/0 1")
	if pool := i.pool("d"); !slices.Equal(pids(pool)[1:], old[1:]) || pool.State != supervisor.Degraded {
		t.Fatalf("%+v, after pids %v", pool, old)
	}
	s.write("releases/2/d.sh", daemon)
	s.must("restart")
	s.must("health")
}

func TestRestartDoesNotWaitForOneSlowStopper(t *testing.T) {
	s := newSite(t)
	i := s.released(daemon)
	s.write("hold-d-0", "")
	s.wantText(s.must("restart"), "still finishing on the old code", "slot 0")
	if started := s.awaitEvents("started", 5)[3:]; slices.Contains(started, "d/0") {
		t.Fatalf("slot 0 has two workers: %q", started)
	}
	s.wantText(string(i.pool("d").Workers[0].State), "stopping")
	s.check(os.Remove(s.path("hold-d-0")))
	s.awaitEvents("started", 6)
	s.wantLast("runs", "started d/0 2")
}

func TestDaemonsScaleOnTheirTubes(t *testing.T) {
	s := newSite(t).on("beanstalkd")
	s.daemons("  d: {tubes: mail, numprocs: {min: 0, max: 3}, target_wait: 500ms}")
	i := s.run()
	size := func(n int) {
		i.awaitPool("d", fmt.Sprint("has size ", n), func(p supervisor.PoolStatus) bool { return len(p.Workers) == n })
	}
	size(0)
	s.put("mail", numbers(50)...)
	size(3)
	s.must("purge", "mail", "--state", "ready", "--yes")
	size(0)
}

func TestProcessSettingsHoldInEachMode(t *testing.T) {
	s := newSite(t)
	s.write("see.sh", `echo "$(id -un) $(id -Gn) $USER ${HOME##*/} $(umask) $SECRET" >> "seen/$BEANROW_POOL"`)
	s.write("stream.sh", ". ./see.sh\n"+shellLoop(":"))
	s.write(".env", "SECRET=first\n")
	s.write("conf.d/more.yaml", "pools: {d: {command: [sh, -c, '. ./see.sh; exec sleep 600'], mode: daemon}}")
	s.configure(`include: conf.d/*.yaml
defaults: {user: deploy, umask: 027, env_file: ` + s.path(".env") + `, directory: ` + s.dir + `}
pools:
  e: {command: sh see.sh}
  s: {command: sh stream.sh, mode: stream}`)
	i := s.attach(s.isolated("mkdir -m 777 seen; exec " + binary + " run"))
	for n, secret := range []string{"first", "second"} {
		s.put("e", "x")
		for _, pool := range []string{"e", "s", "d"} {
			s.awaitLines("seen/"+pool, n+1)
			s.wantLast("seen/"+pool, "deploy deploy uploads deploy deploy 0027 "+secret)
		}
		s.write(".env", "SECRET=second\n")
		s.must("restart")
	}
	s.must("shutdown")
	i.wait(0)
}
