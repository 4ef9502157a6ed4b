package e2e

import (
	"strings"
	"testing"

	"github.com/beanrow/beanrow/supervisor"
)

// Laravel writes the row through the job's own connection. Under a stock worker each of these but the first is lost.
func TestLaravelJobThatFailsInATransactionIsNotLost(t *testing.T) {
	t.Parallel()
	for _, driver := range []string{"database-uuids", "database"} {
		t.Run(driver, func(t *testing.T) {
			l := newLaravel(t, "bundled")
			l.env = append(l.env, "QUEUE_FAILED_DRIVER="+driver)
			i := l.work("")
			l.probe("committed|begin+fail+commit", "undone|begin+fail+rollback", `late|begin+hang|{"timeout":1}`,
				"open|begin+throw")
			i.awaitPool("q", "has buried only the last", func(p supervisor.PoolStatus) bool {
				return p.Counts.Buried == 4 && p.Backlog != nil && *p.Backlog == supervisor.Backlog{Buried: 1}
			})
			i.awaitLog("a transaction that the job left open")
			i.stop()
			var labels []string
			for _, row := range l.failedJobs() {
				labels = append(labels, row.Label)
			}
			if got := strings.Join(labels, " "); got != "committed undone late" {
				l.Fatalf("failed_jobs has %q", got)
			}
		})
	}
}

func TestLaravelRestHoldsUpNeitherAReleaseNorAShutdown(t *testing.T) {
	l := newLaravel(t, "bundled")
	i := l.work("--rest=3600 --tries=2", "numprocs: 2", "kill_after: 1h")
	l.probe("j|release,ok")
	l.awaitStory("j", "run 1, run 2")
	l.probe("third")
	i.stop()
	if story := l.story("third"); len(story) > 0 {
		l.Fatalf("a worker cut its rest short: %q", story)
	}
}

func TestLaravelJobKeepsItsAttemptIfTheWorkerDiesBeforeStartingIt(t *testing.T) {
	l := newLaravel(t, "bundled")
	l.work("")
	l.write("fragile", "")
	l.probe("j")
	l.awaitStory("j", "run 1")
	l.wantCode(finish(l.command("test", "-e", "fragile")), 1)
}

func TestLaravelJobThatHasDeletedItselfIsDoneWhateverFollows(t *testing.T) {
	l := newLaravel(t, "bundled")
	i := l.work("--tries=3", "kill_after: 100ms")
	l.probe("slow|delete+await go")
	l.awaitStory("slow", "run 1")
	i.awaitPool("q", "has deleted the job that goes on", func(p supervisor.PoolStatus) bool {
		return p.Backlog != nil && *p.Backlog == supervisor.Backlog{}
	})
	l.write("go", "")
	l.probe("killed|delete+kill", `blocked|delete+block|{"timeout":1}`, "noisy|scribble", "last")
	l.awaitStory("last", "run 1")
	if counts := i.awaitDrained("q").Counts; counts.Done != 5 || counts.Failed() != 0 || counts.Restarts["protocol"] != 0 {
		l.Fatalf("counts %+v", counts)
	}
}

func TestLaravelJobMayWorkOffAnotherQueue(t *testing.T) {
	l := newLaravel(t, "bundled")
	i := l.work("")
	l.probe(`j/inner|ok|{"queue":"side"}`, "j/outer|work side+count", "j/after")
	l.awaitStory("j", "outer: run 1, inner: run 1, outer: count 1, after: run 1")
	if counts := i.awaitDrained("q").Counts; counts.Done != 2 || counts.Failed() != 0 || counts.Timeouts != 0 {
		l.Fatalf("counts %+v", counts)
	}
}

func TestLaravelJobThatIsReleasedAndThenDeletedComesBackOnRedis(t *testing.T) {
	t.Parallel()
	for _, mode := range []string{"laravel", "daemon"} {
		t.Run(mode, func(t *testing.T) {
			l := newLaravel(t, "redis")
			l.configure("pools: {q: {command: php artisan queue:work --tries=2 --sleep=0.1, mode: " + mode + "}}")
			l.run()
			l.probe("j|release+delete,ok")
			l.awaitStory("j", "run 1, run 2")
		})
	}
}

// The app's own default stands in for Laravel's 60 s.
func TestLaravelWithoutItsAlarmHasOnlyTheTimeoutsThatWereAskedFor(t *testing.T) {
	l := newLaravel(t, "bundled")
	l.write("routes/probes.php", l.read("routes/probes.php")+`
app()->afterResolving(\Illuminate\Queue\Console\WorkCommand::class,
    fn ($command) => $command->getDefinition()->getOption('timeout')->setDefault('1'));`)
	l.configure(`defaults: {mode: laravel, kill_after: 100ms}
pools:
  unasked: {command: php artisan queue:work --once}
  asked: {command: php artisan queue:work --once --timeout=1 --queue=asked}`)
	l.run()
	l.probe("unasked|sleep 2", `asked|hang|{"queue":"asked"}`)
	l.awaitStory("unasked", "run 1, slept")
	l.awaitStory("asked", "run 1, failed")
}

func TestLaravelWorkerWaitsOutMaintenanceModeWithoutRestarting(t *testing.T) {
	l := newLaravel(t, "bundled")
	l.artisan("down")
	i := l.work("--max-time=5")
	pool := i.awaitPool("q", "has had a worker for 3 s", func(p supervisor.PoolStatus) bool {
		return len(p.Counts.Restarts) > 0 || len(p.Workers) == 1 && p.Workers[0].Uptime > 3
	})
	if len(pool.Counts.Restarts) > 0 {
		l.Fatalf("restarts %v", pool.Counts.Restarts)
	}
	l.artisan("queue:restart")
	i.awaitPool("q", "has a new worker", func(p supervisor.PoolStatus) bool { return p.Counts.Restarts["exit"] > 0 })
}

// Lumen, for one, does not run the bootstrapper through which the bridge gets in.
func TestLaravelPoolLetsNoWorkerFetchItsOwnJobs(t *testing.T) {
	l := newLaravel(t, "beanstalkd")
	l.probe("j")
	l.write("artisan", strings.Replace(l.read("artisan"), "require ", `
spl_autoload_register(fn ($class) => str_ends_with($class, 'Bootstrap\HandleExceptions') && class_alias(
    get_class(new class { public function bootstrap() {} }), $class));
require `, 1))
	l.wantText(l.work("").awaitState("q", supervisor.Degraded).Reason, "mode: daemon")
	if story := l.story("j"); len(story) > 0 {
		l.Fatalf("the job went %q", story)
	}
}
