package e2e

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/beanrow/beanrow/supervisor"
)

// heldLoop is a stream worker whose jobs last until a file named for their body is written.
var heldLoop = shellLoop(`echo "$body" >> runs; until [ -e "end-$body" ]; do sleep 0.02; done`)

func TestScaleKeepsPidsAndRetiresIdleWorkersFirst(t *testing.T) {
	onEach(t, allQueues, func(s *site) {
		s.write("w.sh", heldLoop)
		s.configure("pools: {q: {command: sh w.sh, mode: stream, numprocs: 2}}")
		i := s.run()
		before := pids(i.pool("q"))
		s.must("scale", "q", "5")
		grown := i.awaitPool("q", "has five", func(p supervisor.PoolStatus) bool { return len(inState(p, "idle")) == 5 })
		if !slices.Equal(pids(grown)[:2], before) {
			s.Fatalf("workers %v, were %v", pids(grown), before)
		}
		s.wantText(s.must("status"), "scaled to 5; numprocs is 2")

		s.put("q", "a", "b")
		s.awaitLines("runs", 2)
		busy := pids(supervisor.PoolStatus{Workers: inState(i.pool("q"), "busy")})
		s.wantText(s.must("scale", "q", "1"), "1 more will retire")
		i.awaitPool("q", "has only the busy ones", func(p supervisor.PoolStatus) bool { return slices.Equal(pids(p), busy) })

		s.put("q", "c")
		s.write("end-a", "")
		pool := i.awaitPool("q", "has one worker", func(p supervisor.PoolStatus) bool { return len(p.Workers) == 1 })
		if pool.Backlog.Ready != 1 {
			s.Fatalf("a job started beside another, with numprocs 1: %q", s.lines("runs"))
		}
		s.must("reload")
		s.wantText(s.must("status"), "scaled to 1")
		s.must("scale", "q", "auto")
		s.awaitLines("runs", 3)
	})
}

func TestPauseStopStartAndSignal(t *testing.T) {
	onEach(t, allQueues, func(s *site) {
		s.write("w.sh", "trap 'echo usr1 >> signals' USR1\n"+heldLoop)
		s.configure("pools: {q: {command: sh w.sh, mode: stream, numprocs: 2}}")
		i := s.run()
		s.must("pause", "q")
		s.put("q", "a")
		if p := i.pool("q"); p.State != supervisor.Paused || p.Backlog.Ready != 1 || len(inState(p, "idle")) != 2 {
			s.Fatalf("after the pause:\n%s", s.must("status"))
		}
		s.wantCode(s.try("health"), 0)
		s.must("resume")
		s.awaitLines("runs", 1)

		stop := s.start("stop", "q")
		stop.awaitLog("waiting for job")
		i.awaitPool("q", "has only its busy worker", func(p supervisor.PoolStatus) bool { return len(p.Workers) == 1 })
		s.wantText(s.must("signal", "USR1", "q"), "signalled 1 worker")
		s.awaitLines("signals", 1)
		s.write("end-a", "")
		stop.wait(0, "q: stopped")
		s.put("q", "b")
		if pool := i.pool("q"); pool.State != supervisor.Stopped || pool.Backlog.Ready != 1 || pool.Counts.Done != 1 {
			s.Fatalf("after the stop:\n%s", s.must("status"))
		}
		s.wantText(s.must("restart"), "is stopped")
		s.must("start", "q")
		s.awaitLines("runs", 2)
	})
}

func TestStatusShowsWorkersAndTheirJobs(t *testing.T) {
	s := newSite(t)
	s.write("w.sh", heldLoop)
	s.configure("pools: {q: {command: sh w.sh, mode: stream}}")
	s.run()
	s.write("end-a", "")
	id := s.put("q", "a", "b", "c")[1]
	s.awaitLines("runs", 2)
	var status struct {
		Pools []struct {
			Name, State string
			Backlog     struct{ Ready, Reserved int }
			Workers     []struct {
				Pid, RSS, Jobs int
				State          string
				Job            struct{ ID string }
			}
		}
	}
	s.check(json.Unmarshal([]byte(s.must("status", "--json")), &status))
	pool, worker := status.Pools[0], status.Pools[0].Workers[0]
	if pool.Name != "q" || pool.State != "running" || pool.Backlog.Ready != 1 || pool.Backlog.Reserved != 1 ||
		!alive(worker.Pid) || worker.RSS == 0 || worker.Jobs != 1 || worker.State != "busy" || worker.Job.ID != id {
		s.Fatalf("status %+v", status)
	}
	watch := s.start("status", "--watch")
	s.await("it has shown two pages", func() bool { return strings.Count(watch.log(), id+" for ") >= 2 })
}

func TestMistakesOnTheCommandLine(t *testing.T) {
	s := newSite(t)
	s.configure("pools: {q: {command: cat}, d: {command: sleep 600, mode: daemon, startsecs: 0}}")
	for _, command := range []string{"status", "restart", "health", "shutdown", "put q x", "logs"} {
		s.wantCode(s.try(strings.Fields(command)...), 3, "not running")
	}
	s.run()
	for command, complaint := range map[string]string{
		"restart qq":       `no pool or group "qq"; the pools are: q, d`,
		"scale q many":     "not a number",
		"scale q 1000000":  "0 to 1000 workers",
		"scale q":          "--help",
		"stop q:7":         "no slot",
		"pause d":          "cannot pause",
		"signal NOPE q":    "NOPE",
		"restart --nope":   "unknown flag",
		"statsu":           "status",
		"put q x --at 9am": "not a time",
		"put q? x":         `cannot contain '?'`,
		"check -c no.yaml": "beanrow init",
	} {
		s.wantCode(s.try(strings.Fields(command)...), 2, complaint)
	}
}

func TestAutoscalingGoesUpToMaxAndDownToZero(t *testing.T) {
	onEach(t, allQueues, func(s *site) {
		s.write("w.sh", shellLoop(`echo "$body" >> runs; until [ -e go ]; do sleep 0.02; done`))
		s.configure("pools: {q: {command: sh w.sh, mode: stream, numprocs: {min: 0, max: 4}, target_wait: 200ms}}")
		i := s.run()
		none := func(p supervisor.PoolStatus) bool { return len(p.Workers) == 0 }
		i.awaitPool("q", "has no worker", none)
		s.must("restart")
		s.put("q", numbers(20)...)
		s.awaitLines("runs", 4)
		if pool := i.pool("q"); len(pool.Workers) != 4 {
			s.Fatalf("%d workers", len(pool.Workers))
		}
		s.write("go", "")
		i.awaitDrained("q")
		i.awaitPool("q", "has no worker again", none)
		s.put("q", "20")
		s.wantEachOnce(s.awaitLines("runs", 21), numbers(21))
	})
}

func TestStoppedSlotOfAnAutoscaledPoolStarvesNoJob(t *testing.T) {
	s := newSite(t)
	s.write("w.sh", shellLoop(`echo "$body $BEANROW_SLOT" >> runs`))
	s.configure(`max_workers: 1
pools: {q: {command: sh w.sh, mode: stream, numprocs: {min: 1, max: 2}, target_wait: 200ms}}`)
	i := s.run()
	s.must("stop", "q:0")
	s.put("q", "a")
	s.awaitLines("runs", 1)
	pool := i.awaitPool("q", "has shrunk", func(p supervisor.PoolStatus) bool { return len(p.Workers) == 1 })
	if pool.State != supervisor.Running || pool.Workers[0].State != supervisor.Stopped {
		s.Fatalf("got %+v, want a running pool whose slot is still stopped", pool)
	}
	s.must("start", "q:0")
	s.put("q", "b")
	s.awaitLines("runs", 2)
	s.wantLines("runs", "a 1", "b 0")
}

func TestMaxWorkersIsSharedAndNeverExceeded(t *testing.T) {
	s := newSite(t)
	s.write("w.sh", `echo + $BEANROW_POOL >> runs; sleep 0.1; echo - >> runs`)
	s.configure(`max_workers: 4
defaults: {command: sh w.sh, numprocs: {min: 0, max: 9}, target_wait: 200ms}
pools: {a: {}, b: {}}`)
	i := s.run()
	s.put("a", numbers(5000)...)
	i.awaitPool("a", "has all four", func(p supervisor.PoolStatus) bool { return len(inState(p, "busy")) == 4 })
	s.put("b", numbers(5000)...)
	s.await("they have two each", func() bool {
		pools := i.status().Pools
		return len(inState(pools[0], "busy")) == 2 && len(inState(pools[1], "busy")) == 2
	})
	s.wantCode(s.try("scale", "a", "5"), 2, "max_workers")
	running := 0
	for _, line := range s.lines("runs") {
		if running += map[byte]int{'+': 1, '-': -1}[line[0]]; running > 4 {
			s.Fatalf("%d jobs ran at once", running)
		}
	}
}

func TestJobThatTrapsAnOperatorsTermIsNoSuccess(t *testing.T) {
	s := newSite(t)
	s.write("w.sh", `trap 'exit 0' TERM; echo began >> runs; while :; do sleep 0.05; done`)
	s.configure("pools: {q: {command: sh w.sh, retry: {attempts: 1}}}")
	i := s.run()
	s.put("q", "x")
	s.awaitLines("runs", 1)
	i.awaitPool("q", "shows the process", func(p supervisor.PoolStatus) bool { return p.Workers[0].Pid > 0 })
	s.must("signal", "TERM", "q")
	i.awaitLog("job buried", "exit code 0 after a signal")
}
