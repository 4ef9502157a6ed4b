package e2e

import (
	"os"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/beanrow/beanrow/internal/testenv"
	"github.com/beanrow/beanrow/supervisor"
)

func TestLaravelExampleNamesItsJobs(t *testing.T) {
	l := newLaravel(t, "bundled")
	example, err := os.ReadFile("../examples/laravel/workers.yaml")
	l.check(err)
	l.write("workers.yaml", strings.Replace(string(example), "queue: bundled", strings.TrimSpace(l.queue), 1))
	i := l.run()
	l.artisan("invoice", "ada@example.com", "nonsense")
	i.awaitLog("sent an invoice to ada@example.com", `class=App\Jobs\SendInvoice`, "nonsense is not a mail address")
	l.probe("Exports|await go")
	l.awaitStory("Exports", "run 1")
	l.wantText(l.must("status"), "Exports")
	if queue := i.pool("default").Queue; queue != "bundled" {
		l.Fatalf("the pool reaches its own queue as %q", queue)
	}
}

func TestLaravelJobsWaitUnspentWhileTheAppIsDown(t *testing.T) {
	onEach(t, allQueues, func(s *site) {
		l := installLaravel(s, ".")
		l.configure(`defaults: {mode: laravel}
pools:
  q: {command: php artisan queue:work --sleep=3600}
  forced: {command: php artisan queue:work --force --queue=forced}`)
		i := l.run()
		l.probe("down|down") // the job that it dispatches arrives before any worker has looked again
		l.wantText(i.awaitState("q", supervisor.Paused).Reason, "maintenance mode")
		l.probe(`forced|ok|{"queue":"forced"}`)
		l.awaitStory("forced", "run 1")
		i.awaitPool("q", "leaves the job ready", func(p supervisor.PoolStatus) bool {
			return p.Backlog != nil && p.Backlog.Ready == 1
		})
		l.awaitStory("down", "run 1")
		l.artisan("up")
		l.awaitStory("down", "run 1, later: run 1")

		// An idle worker has made its checks before the job comes.
		l.artisan("probe:after", "down", "idle")
		i.awaitState("q", supervisor.Paused)
		if story := l.story("idle"); len(story) > 0 {
			l.Fatalf("a job ran in maintenance mode: %q", story)
		}
		l.artisan("up")
		l.awaitStory("idle", "run 1, pid "+strconv.Itoa(i.pool("q").Workers[0].Pid))
	})
}

func TestLaravelJobAfterQueueRestartNeverMeetsTheOldWorker(t *testing.T) {
	onEach(t, allQueues, func(s *site) {
		l := installLaravel(s, ".")
		i := l.work("")
		old := i.pool("q").Workers[0].Pid
		l.artisan("probe:after", "queue:restart", "next")
		if story := l.awaitEntries("next", 2); story[0] != "run 1" || story[1] == "pid "+strconv.Itoa(old) {
			l.Fatalf("the job went %q, and the old worker was %d", story, old)
		}
		if restarts := i.awaitDrained("q").Counts.Restarts; len(restarts) != 1 || restarts["exit"] != 1 {
			l.Fatalf("restarts %v", restarts)
		}
	})
}

func TestLaravelQueuePauseHoldsOnlyItsQueue(t *testing.T) {
	l := newLaravel(t, "bundled")
	if !strings.Contains(l.artisan("list", "queue"), "queue:pause") {
		t.Skip("queue:pause came with Laravel 12.40; see docs/laravel.md for how to test on another version")
	}
	i := l.work("--queue=high,default")
	l.artisan("queue:pause", "beanstalkd:high")
	l.probe(`p/high|ok|{"queue":"high"}`, "p/low")
	l.awaitStory("p", "low: run 1")
	l.artisan("queue:pause", "beanstalkd:default")
	l.wantText(i.awaitState("q", supervisor.Paused).Reason, "queue:pause")
	l.artisan("queue:resume", "beanstalkd:high")
	l.awaitStory("p", "low: run 1, high: run 1")
}

func TestLaravelFlagsKeepTheirMeaning(t *testing.T) {
	t.Parallel()
	// twoJobs runs two jobs that note something, and returns the notes.
	twoJobs := func(l *laravelSite, script string) (first, second string) {
		l.probe("j/1|"+script, "j/2|"+script)
		story := l.awaitEntries("j", 4)
		return strings.Fields(story[1])[2], strings.Fields(story[3])[2]
	}
	recycles := func(script string) func(*laravelSite, *instance) {
		return func(l *laravelSite, i *instance) {
			first, second := twoJobs(l, script)
			if counts := i.awaitDrained("q").Counts; first == second || counts.Restarts["crash"] > 0 || counts.Done != 2 {
				l.Fatalf("the jobs ran in %s and %s; counts %+v", first, second, counts)
			}
		}
	}
	for flags, test := range map[string]func(*laravelSite, *instance){
		"--tries=3 --backoff=0,3600": func(l *laravelSite, i *instance) {
			l.probe("j|throw")
			i.awaitLog(`next="retry in 0s"`, `next="retry in 1h0m0s"`)
			l.awaitStory("j", "run 1, run 2")
		},
		"--timeout=1": func(l *laravelSite, i *instance) {
			l.probe("j|hang", `own|sleep 2|{"timeout":60}`)
			l.awaitStory("j", "run 1, failed")
			l.awaitStory("own", "run 1, slept")
			if counts := i.awaitDrained("q").Counts; counts.Timeouts != 1 {
				l.Fatalf("counts %+v", counts)
			}
		},
		"--memory=60":  recycles("pid+keep 64"),
		"--max-jobs=1": recycles("pid"),
		"--once":       recycles("pid"),
		"--max-time=1": func(l *laravelSite, i *instance) {
			i.awaitPool("q", "has recycled an idle worker", func(p supervisor.PoolStatus) bool {
				return p.Counts.Restarts["exit"] > 0
			})
			twoJobs(l, "pid")
		},
		"--name mailer": func(l *laravelSite, i *instance) {
			twoJobs(l, "pid")
			if counts := i.awaitDrained("q").Counts; counts.Done != 2 {
				l.Fatalf("the worker fetched its own jobs: %+v", counts)
			}
		},
		"--rest=1": func(l *laravelSite, _ *instance) {
			first, second := twoJobs(l, "clock")
			from, _ := strconv.ParseFloat(first, 64)
			if to, _ := strconv.ParseFloat(second, 64); to-from < 1 {
				l.Fatalf("the jobs ran at %s and %s", first, second)
			}
		},
	} {
		t.Run(flags, func(t *testing.T) {
			l := newLaravel(t, "bundled")
			test(l, l.work(flags))
		})
	}
}

func TestLaravelPoolRunsThePHPThatItNames(t *testing.T) {
	l := newLaravel(t, "bundled")
	l.write("bin/php8.3", "#!/bin/sh\nWHICH=8.3 exec "+testenv.Need(l, "php")+` "$@"`)
	l.check(os.Chmod(l.path("bin/php8.3"), 0o755))
	l.configure(`defaults: {mode: laravel}
pools:
  named: {command: nice bin/php8.3 -d precision=7 ` + l.path("artisan") + ` queue:work}
  bare: {command: ./artisan queue:work --queue=bare}`)
	l.run()
	l.probe("named|env WHICH+ini precision", `bare|ok|{"queue":"bare"}`)
	l.awaitStory("named", "run 1, WHICH=8.3, precision=7")
	l.awaitStory("bare", "run 1")
}

func TestLaravelPoolRunsAsItsUser(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root can change user")
	}
	l := newLaravel(t, "bundled")
	nobody, err := user.Lookup("nobody")
	l.check(err)
	l.check(os.Chmod(filepath.Dir(l.dir), 0o755))
	l.check(os.Chmod(l.dir, 0o777))
	l.wantCode(finish(l.command("chown", "-R", "nobody", "storage", "bootstrap")), 0)
	l.work("", "user: nobody")
	l.probe("j|uid+exit 3")
	l.awaitStory("j", "run 1, uid "+nobody.Uid+", failed")
}

func TestBrokenLaravelDeployLeavesTheOldWorkersRunning(t *testing.T) {
	s := newSite(t)
	for _, name := range []string{"broken", "two"} {
		installLaravel(s, "releases/"+name)
	}
	l := installLaravel(s, "releases/one")
	l.write("releases/broken/routes/console.php", "<?php this does not parse")
	l.deploy("one")
	i := l.work("", "directory: current", "numprocs: 2")
	l.probe("long|await go+folder")
	l.awaitStory("long", "run 1")

	l.deploy("broken")
	l.wantCode(l.try("restart"), 1, "syntax error")
	l.probe("during|folder")
	l.awaitStory("during", "run 1, in one")

	l.deploy("two")
	l.wantText(l.must("restart"), "still finishing on the old code")
	l.probe("after|folder")
	l.awaitStory("after", "run 1, in two")
	l.write("go", "")
	l.awaitStory("long", "run 1, in one")
	if counts := i.awaitDrained("q").Counts; counts.Done != 3 || counts.Failed() != 0 {
		l.Fatalf("counts %+v", counts)
	}
}

func TestShutdownSignalsALaravelJobOnlyIfAsked(t *testing.T) {
	t.Parallel()
	for interrupt, script := range map[string][2]string{"false": {"sleep 2", "slept"}, "true": {"sleep 3600", "woken"}} {
		t.Run(interrupt, func(t *testing.T) {
			l := newLaravel(t, "bundled")
			i := l.work("", "interrupt: "+interrupt)
			l.probe("j|" + script[0])
			l.awaitStory("j", "run 1")
			i.stop()
			l.awaitStory("j", "run 1, "+script[1])
		})
	}
}

// With Laravel's default of one try, a spent attempt would fail the job without running it.
func TestLaravelJobCutShortByAStopKeepsItsAttempt(t *testing.T) {
	onEach(t, allQueues, func(s *site) {
		l := installLaravel(s, ".")
		i := l.work("", "stop_timeout: 1ms", "kill_after: 100ms")
		l.probe("j|await go")
		l.awaitStory("j", "run 1")
		i.stop()
		l.write("go", "")
		l.run()
		l.awaitStory("j", "run 1, run 1")
	})
}
