package e2e

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/beanrow/beanrow/internal/control"
	"github.com/beanrow/beanrow/internal/jobs"
	"github.com/beanrow/beanrow/queue"
	"github.com/beanrow/beanrow/supervisor"
)

// release writes a release whose worker notes its name with each body. The job "long" lasts until "go" is written.
func (s *site) release(name string) {
	s.phpWorker("releases/"+name+"/w.php", `note("`+name+` $job->body"); if ($job->body == 'long') await('go');`)
}

// deploy points "current" at a release, in one step.
func (s *site) deploy(name string) {
	s.Helper()
	s.check(os.Symlink("releases/"+name, s.path("next")))
	s.check(os.Rename(s.path("next"), s.path("current")))
}

func (s *site) wantLast(name, want string) {
	s.Helper()
	if lines := s.lines(name); len(lines) == 0 || lines[len(lines)-1] != want {
		s.Fatalf("%s has %q, want %q last", name, lines, want)
	}
}

func TestLongJobHoldsUpNoOtherSlotAndFinishes(t *testing.T) {
	inEach(t, allQueues, func(s *site, mode string) {
		s.release("one")
		s.release("two")
		s.deploy("one")
		s.configure("pools: {q: {command: php w.php, directory: current, numprocs: 3, stop_timeout: 1ms, mode: " +
			mode + "}}")
		i := s.run()
		id := s.put("q", "long")[0]
		s.awaitLines("runs", 1)
		s.deploy("two")
		s.wantText(s.must("restart"), "3 of 3 slots", "still finishing on the old code: job "+id, "restarted")
		s.put("q", "a", "b", "c", "d")
		s.wantEachOnce(s.awaitLines("runs", 5), []string{"one long", "two a", "two b", "two c", "two d"})

		s.wantCode(s.try("restart", "--wait-drained", "--timeout", "3s"), 1, "stopped waiting after 3s")
		drained := s.start("restart", "--wait-drained")
		drained.awaitLog("still finishing")
		s.write("go", "")
		drained.wait(0, "restarted")
		if pool := i.awaitDrained("q"); pool.Counts.Done != 5 || len(s.lines("runs")) != 5 {
			s.Fatalf("counts %+v, runs %q", pool.Counts, s.lines("runs"))
		}
	})
}

func TestOldWorkersGoOnWhileNewOnesBoot(t *testing.T) {
	s := newSite(t)
	s.write("w.sh", shellLoop(`echo "old $body" >> runs`))
	s.configure("pools: {q: {command: sh w.sh, mode: stream}}")
	i := s.run()
	s.write("w.sh", "echo >> booting; until [ -e go ]; do sleep 0.01; done\n"+shellLoop(`echo "new $body" >> runs`))
	first, second := s.start("restart"), s.start("restart", "q")
	s.awaitLines("booting", 1)
	s.put("q", "a")
	s.awaitLines("runs", 1)
	s.write("go", "")
	first.wait(0)
	second.wait(0)
	s.put("q", "b")
	i.awaitDrained("q")
	s.wantLines("runs", "old a", "new b")
}

func TestDeployThatDoesNotBootLeavesTheOldWorkers(t *testing.T) {
	s := newSite(t)
	s.release("good")
	s.write("releases/bad/w.php", `<?php echo "no database\n"; exit(9);`)
	s.deploy("good")
	s.configure("pools: {q: {command: php " + s.path("current/w.php") +
		", directory: current, mode: stream, numprocs: 2}}")
	i := s.run()
	before := pids(i.pool("q"))

	s.deploy("bad")
	s.wantCode(s.try("restart"), 1, "the old workers stay", "exit code 9", "no database")
	pool := i.awaitState("q", supervisor.Degraded)
	if s.wantText(pool.Reason, "releases/good", "releases/bad"); !slices.Equal(pids(pool), before) {
		s.Fatalf("workers %v, were %v", pids(pool), before)
	}
	// A worker that crashes now is replaced in the last good release.
	for _, pid := range before {
		s.check(syscall.Kill(pid, syscall.SIGKILL))
		s.await("the worker is gone", func() bool { return !alive(pid) })
	}
	s.put("q", "a")
	s.awaitLines("runs", 1)
	s.wantLines("runs", "good a")

	s.release("bad") // mended in place
	i.awaitPool("q", "has moved on by itself", func(p supervisor.PoolStatus) bool {
		return p.State == supervisor.Running && p.Workers[0].Generation == p.Generation &&
			p.Workers[1].Generation == p.Generation
	})
	s.put("q", "b")
	i.awaitDrained("q")
	s.wantLast("runs", "bad b")
}

func TestCheckGuardsAnExecPool(t *testing.T) {
	s := newSite(t)
	s.release("good")
	s.write("releases/bad/w.php", `<?php syntax error`)
	s.deploy("good")
	s.configure("pools: {q: {command: php w.php, directory: current, check: php -l w.php}}")
	i := s.run()
	s.deploy("bad")
	s.put("q", "unannounced")
	s.wantCode(s.try("restart"), 1, "the check failed", "Errors parsing")
	s.put("q", "announced")
	i.awaitDrained("q")
	s.wantLines("runs", "good unannounced", "good announced")
	i.awaitState("q", supervisor.Degraded)
	s.deploy("good")
	i.awaitState("q", supervisor.Running)
}

func TestExecPoolFollowsTheSymlinkWithItsNextJob(t *testing.T) {
	s := newSite(t)
	s.release("0")
	s.deploy("0")
	s.configure("pools: {q: {command: php w.php, directory: current, numprocs: 3}}")
	i := s.run()
	for _, name := range []string{"1", "2", "3"} {
		s.release(name)
		s.deploy(name)
		s.put("q", name, name, name)
		i.awaitDrained("q")
	}
	s.wantLines("runs", "1 1", "1 1", "1 1", "2 2", "2 2", "2 2", "3 3", "3 3", "3 3")
}

func TestOldReleaseMayBeDeletedWithItsConfig(t *testing.T) {
	inEach(t, onlyBundled, func(s *site, mode string) {
		for _, name := range []string{"one", "two"} {
			s.release(name)
			s.write("releases/"+name+"/workers.yaml", s.queue+"pools: {q: {command: php w.php, mode: "+mode+"}}")
		}
		s.deploy("one")
		run := s.command(binary, "run")
		run.Dir, run.Env = s.path("current"), append(run.Env, "PWD="+s.path("current"))
		i := s.attach(s.spawn(run))
		s.must("put", "q", "later", "--delay", "1h")
		s.put("q", "a")
		s.awaitLines("runs", 1)

		s.deploy("two")
		s.check(os.RemoveAll(s.path("releases/one")))
		i.awaitPool("q", "runs the new release", func(p supervisor.PoolStatus) bool {
			return p.Directory == s.path("releases/two") && p.Workers[0].Generation == p.Generation
		})
		s.put("q", "b")
		s.awaitLines("runs", 2)
		s.wantLines("runs", "one a", "two b")
		s.wantText(s.must("reload"), "no changes")
		if pool := i.pool("q"); pool.Backlog.Delayed != 1 {
			s.Fatalf("backlog %+v", pool.Backlog)
		}
	})
}

func TestReloadTouchesOnlyWhatChanged(t *testing.T) {
	s := newSite(t)
	s.write("w.sh", shellLoop(`echo "$WORD $body" >> runs; [ $body != long ] || until [ -e go ]; do sleep 0.01; done`))
	const defaults = "defaults: {command: sh w.sh, mode: stream}\n"
	s.configure(defaults + "pools: {same: {}, tuned: {}, changed: {env: {WORD: old}}, dropped: {}}")
	i := s.run()
	before := map[string]int{}
	for _, pool := range i.status().Pools {
		before[pool.Name] = pool.Workers[0].Pid
	}
	s.put("dropped", "long")
	s.awaitLines("runs", 1)

	s.configure(defaults + `log: {level: debug}
pools: {same: {}, tuned: {numprocs: 2, max_jobs: 9, retry: {attempts: 9}}, changed: {env: {WORD: s3cret}}, added: {}}`)
	plan := s.wantCode(s.try("reload", "--dry-run"), 0, "tuned: new settings, same workers", "numprocs 1 -> 2",
		"changed: new workers (env)", "added: new pool", "dropped: removed", "log.level: takes effect only when")
	if strings.Contains(plan.stdout, "same:") || strings.Contains(plan.stdout, "s3cret") || i.pool("added").Name != "" {
		s.Fatalf("the dry run said or did too much:\n%s", plan.stdout)
	}
	s.wantText(s.must("status"), "tuned differs from the file", "added: a reload would apply")

	s.must("reload")
	if i.pool("same").Workers[0].Pid != before["same"] || i.pool("tuned").Workers[0].Pid != before["tuned"] ||
		len(i.pool("tuned").Workers) != 2 || i.pool("changed").Workers[0].Pid == before["changed"] ||
		i.pool("added").State != supervisor.Running || i.pool("dropped").State != supervisor.Stopping {
		s.Fatalf("after the reload:\n%s", s.must("status"))
	}
	s.write("go", "")
	s.await("the dropped pool has drained", func() bool { return i.pool("dropped").Name == "" })
	s.put("changed", "x")
	s.awaitLines("runs", 2)
	s.wantLines("runs", " long", "s3cret x")

	s.configure(defaults + "pools: {same: {numprocs: 3}}")
	i.signal(syscall.SIGHUP)
	s.await("the signal has reloaded it", func() bool {
		pools := i.status().Pools
		return len(pools) == 1 && len(pools[0].Workers) == 3
	})
}

func TestReloadOfABrokenFileChangesNothing(t *testing.T) {
	s := newSite(t)
	s.write("w.sh", shellLoop(`echo "$body" >> runs`))
	s.configure("pools: {q: {command: sh w.sh, mode: stream}}")
	i := s.run()
	before := pids(i.pool("q"))
	for text, complaint := range map[string]string{
		"pools: {q: {command: sh w.sh, numproc: 2}, r: {command: cat}}": `workers.yaml:2: pool "q": unknown key "numproc"`,
		"pools: {q: [": "workers.yaml:",
	} {
		s.configure(text)
		s.wantCode(s.try("reload"), 2, complaint, "Nothing was changed")
		s.wantText(s.must("status"), "the file no longer loads")
	}
	i.signal(syscall.SIGHUP)
	i.awaitLog("the reload failed")

	s.configure("pools: {q: {command: sh missing.sh, mode: stream, numprocs: 5}}")
	s.wantCode(s.try("reload"), 1, "the old workers stay", "missing.sh")
	s.put("q", "a")
	s.awaitLines("runs", 1)
	if status := i.status(); len(status.Pools) != 1 || !slices.Equal(pids(status.Pools[0]), before) {
		s.Fatalf("after the reloads:\n%s", s.must("status"))
	}
}

// TestConstantLoadThroughFiftyChanges has each job note when it starts and ends, beside notes of the bound in force.
func TestConstantLoadThroughFiftyChanges(t *testing.T) {
	inEach(t, allQueues, func(s *site, mode string) {
		s.write("job.sh", `echo "+ $1 $2" >> runs; sleep 0.01; echo - >> runs`)
		s.write("w.sh", map[string]string{
			"exec":   `read -r body; set -- $body $BEANROW_ATTEMPT; . ./job.sh`,
			"stream": shellLoop(`echo info >&3; read -r _ _ attempt _; set -- $body $attempt; . ./job.sh`),
		}[mode])
		configure := func(numprocs, version int) {
			s.configure(fmt.Sprintf("pools: {q: {command: sh w.sh, mode: %s, numprocs: %d, env: {V: v%d}, max_jobs: 7}}",
				mode, numprocs, version))
		}
		configure(3, 0)
		i := s.run()
		log, err := os.OpenFile(s.path("runs"), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o644)
		s.check(err)
		defer log.Close()

		var want []string
		var changes sync.WaitGroup
		command := func(name string, request control.Request) {
			if err := i.client.Command(s.Context(), name, request, func(control.Event) {}); err != nil {
				s.Errorf("%s: %v", name, err)
			}
		}
		random, bound := rand.New(rand.NewPCG(4, 2)), 3
		fmt.Fprintln(log, "bound", bound)
		for step := 1; step <= 50; step++ {
			var batch []queue.NewJob
			for range max(30-i.pool("q").Backlog.Ready, 1) {
				batch = append(batch, queue.NewJob{Tube: "q", Body: []byte(strconv.Itoa(len(want))), Priority: 1024})
				want = append(want, fmt.Sprintf("%d 1", len(want)))
			}
			_, err := i.client.Put(s.Context(), jobs.Place{}, batch)
			s.check(err)

			next := 1 + random.IntN(4)
			switch step % 3 {
			case 0:
				next = bound
				changes.Go(func() { command("restart", control.Request{}) })
				command("restart", control.Request{})
			case 1:
				fmt.Fprintln(log, "bound", max(bound, next))
				command("scale", control.Request{Pools: []string{"q"}, Workers: &next})
			case 2:
				fmt.Fprintln(log, "bound", 4) // the file's old number applies for a moment
				configure(next, step)
				command("scale", control.Request{Pools: []string{"q"}})
				command("reload", control.Request{})
			}
			// A job that was handed over before the change may note its start after it.
			i.awaitPool("q", "has its new size", func(p supervisor.PoolStatus) bool { return len(p.Workers) <= next })
			bound = next
			fmt.Fprintln(log, "bound", bound)
		}
		changes.Wait()
		pool := i.awaitDrained("q")

		var got []string
		running, peak := 0, 0
		for n, line := range s.lines("runs") {
			switch word, rest, _ := strings.Cut(line, " "); word {
			case "bound":
				bound, _ = strconv.Atoi(rest)
			case "-":
				running--
			default:
				got, running, peak = append(got, rest), running+1, max(peak, running+1)
				if running > bound {
					s.Fatalf("line %d: %d jobs run at once, with numprocs %d", n+1, running, bound)
				}
			}
		}
		if s.wantEachOnce(got, want); pool.Counts.Failed() != 0 || peak < 2 {
			s.Fatalf("counts %+v, at most %d at once", pool.Counts, peak)
		}
	})
}
