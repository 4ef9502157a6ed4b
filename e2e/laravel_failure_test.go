package e2e

import (
	"strconv"
	"strings"
	"testing"

	"github.com/beanrow/beanrow/supervisor"
)

// A stock worker leaves such a job for retry_after, records no cause, and with no limit on tries runs it for ever.
func TestLaravelHearsWhyAJobEndedItsWorker(t *testing.T) {
	onEach(t, allQueues, func(s *site) {
		l := installLaravel(s, ".")
		l.env = append(l.env, "QUEUE_RETRY_AFTER=3600")
		l.configure(`pools:
  q: {command: php -d memory_limit=64M artisan queue:work, mode: laravel, numprocs: 2, kill_after: 500ms}`)
		i := l.run()
		l.probe(
			`blocked|block|{"timeout":1,"tries":5,"failOnTimeout":true}`,
			`memory|exhaust|{"tries":0,"maxExceptions":2}`,
			`exit|stderr farewell+exit 0`,
			`killed|kill,ok|{"tries":2}`,
		)
		l.artisan("probe:batch", "batch", "exit 12")
		l.awaitStory("blocked", "run 1, failed")
		l.awaitStory("memory", "run 1, run 2, failed")
		l.awaitStory("exit", "run 1, failed")
		l.awaitStory("killed", "run 1, run 2")
		l.awaitStory("batch", "1: run 1, catch, finally with 1 failed, 1: failed")
		counts := i.awaitDrained("q").Counts
		if counts.Done != 1 || counts.Retried != 2 || counts.Buried != 4 || counts.Timeouts != 1 {
			l.Fatalf("counts %+v", counts)
		}
		traces := map[string]string{}
		for _, row := range l.failedJobs() {
			traces[row.Label] = row.Trace
		}
		l.wantText(traces["blocked"], "ExceededException", "timed out after 1s")
		l.wantText(traces["memory"], "WorkerDied", "Allowed memory size of 67108864 bytes exhausted", "Probe.php")
		l.wantText(traces["exit"], "WorkerDied", "code 0", "farewell")
		l.wantText(traces["batch/1"], "code 12")
	})
}

func TestLaravelHearsOfThePoolsOwnLimits(t *testing.T) {
	l := newLaravel(t, "bundled")
	l.configure(`defaults: {mode: laravel, numprocs: {min: 0, max: 1}}
pools:
  slow: {command: php artisan queue:work --timeout=0, timeout: 1s}
  large: {command: php artisan queue:work --queue=large, kill_memory: 150MB}`)
	i := l.run()
	l.probe("slow|hang", `large|keep 200+hang|{"queue":"large"}`)
	i.awaitLog(`class=slow tube=default`, `class=large tube=large`)
	l.wantText(l.awaitFailed("large").Trace, "WorkerDied", "kill_memory is 150")
	l.wantText(l.awaitFailed("slow").Trace, "timed out after 1s")
}

func TestLaravelJobOutlastsRetryAfterAndRunsOnce(t *testing.T) {
	onEach(t, allQueues, func(s *site) {
		l := installLaravel(s, ".")
		l.env = append(l.env, "QUEUE_RETRY_AFTER=2")
		l.configure(`pools:
  q: {command: php artisan queue:work --tries=3, mode: laravel, numprocs: 2}
  stock: {command: php artisan queue:work --tries=3 --sleep=0.2, mode: daemon, autostart: false}`)
		i := l.run()
		l.probe("long|sleep 5")
		l.awaitStory("long", "run 1")
		l.must("start", "stock")
		l.awaitStory("long", "run 1, slept")
		if counts := i.awaitDrained("q").Counts; counts.Done != 1 || counts.LostLeases != 0 {
			l.Fatalf("counts %+v", counts)
		}
	})
}

func TestFailedLaravelJobShowsTheLineThatRetriesIt(t *testing.T) {
	t.Parallel()
	for _, driver := range []string{"database-uuids", "database"} {
		t.Run(driver, func(t *testing.T) {
			l := newLaravel(t, "bundled")
			l.env = append(l.env, "QUEUE_FAILED_DRIVER="+driver)
			i := l.work("", `on_failure: "sh -c 'echo $BEANROW_REASON >> hook'"`)
			l.probe("other|throw", "mail|need server")
			row := l.awaitFailed("mail")
			id := map[string]string{"database-uuids": row.UUID, "database": strconv.Itoa(row.ID)}[driver]
			l.wantText(strings.Join(l.awaitLines("hook", 2), "\n"), "RuntimeException: there is no server")
			i.awaitLog(`class=mail`, `next="php artisan queue:retry `+id+`"`)
			l.wantText(l.must("failures"), "there is no server", "php artisan queue:retry "+id)
			if pool := i.awaitDrained("q"); pool.Backlog.Buried != 0 {
				l.Fatalf("the queue kept a job that is in failed_jobs: %+v", pool.Backlog)
			}
			l.write("server", "")
			l.artisan("queue:retry", id)
			l.awaitStory("mail", "run 1, failed, run 1")
		})
	}
}

func TestLaravelJobThatCannotReachFailedJobsIsBuried(t *testing.T) {
	l := newLaravel(t, "bundled")
	i := l.work("")
	awaitBuried := func(count int, reason string) {
		l.Helper()
		i.awaitPool("q", "has buried it", func(p supervisor.PoolStatus) bool {
			return p.Backlog != nil && p.Backlog.Buried == count
		})
		i.awaitLog(reason)
	}
	l.put("default", "not JSON", `"text"`, `{"job":"Cut@short","timeout":null,"data":{"comm`)
	awaitBuried(3, "not a Laravel payload")
	l.probe("doomed|throw") // its failed() exits
	awaitBuried(4, "died before it was in failed_jobs")

	l.put("default", `{"uuid":"x;reboot","job":"Missing@call","data":{}}`)
	i.awaitLog(`next="php artisan queue:failed"`)

	l.write("storage/database.sqlite", "")
	l.must("restart")
	l.probe("homeless|throw")
	awaitBuried(5, "could not be written to failed_jobs")
	if failures := l.must("failures", "--json"); strings.Contains(failures, "displayName") {
		l.Fatalf("a reason has the job's payload: %s", failures)
	}
}

func TestLaravelPoolSaysWhatItCannotRun(t *testing.T) {
	l := newLaravel(t, "bundled")
	l.write("config/services.php", "<?php config(['queue.connections.sqs.driver' => 'sqs']); return [];")
	want := map[string][]string{
		"php artisan queue:work database":  {"uses the database driver", "mode: daemon"},
		"php artisan queue:work sqs":       {"uses the sqs driver", "mode: daemon"},
		"php artisan queue:work nowhere":   {`has no connection "nowhere"`},
		"php artisan horizon":              {`no word "queue:work"`, "mode: daemon"},
		"php app/artisan queue:work":       {"cannot find artisan", `"directory"`},
		"php artisan queue:work --nothing": {`"--nothing" option does not exist`},
	}
	var commands, pools []string
	for command := range want {
		pools = append(pools, "p"+strconv.Itoa(len(commands))+": {mode: laravel, command: "+command+"}")
		commands = append(commands, command)
	}
	l.configure("pools: {" + strings.Join(pools, ", ") + "}")
	i := l.run()
	for n, command := range commands {
		pool := i.awaitState("p"+strconv.Itoa(n), supervisor.Degraded)
		l.wantText(pool.Reason+pool.Output, want[command]...)
	}
}
