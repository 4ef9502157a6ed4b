package e2e

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/beanrow/beanrow/supervisor"
)

// scenarios are what both kinds of worker are given. The stories keep the comparison from passing on two workers that
// did nothing. Those without probes are dispatched by commands of their own.
var scenarios = []struct {
	name, story string
	probes      []string
}{
	{"plain", "run 1", []string{`plain|touch`}},
	{"once", "run 1, failed", []string{`once|throw`}},
	{"tries", "run 1, run 2, run 3, failed", []string{`tries|throw|{"tries":3}`}},
	{"recovers", "run 1, run 2", []string{`recovers|throw,ok|{"tries":3}`}},
	{"backoff", "run 1, run 2, run 3", []string{`backoff|throw|{"tries":9,"backoff":[0,1,3600]}`}},
	{"delay", "run 1", []string{`delay|ok|{"delay":1}`}},
	{"timeout", "run 1, run 2, failed", []string{`timeout|hang|{"tries":2,"timeout":1,"queue":"slow"}`}},
	{"failOnTimeout", "run 1, failed", []string{
		`failOnTimeout|hang|{"tries":3,"timeout":1,"failOnTimeout":true,"queue":"slow"}`,
	}},
	{"retryUntil", "run 1, run 2, run 3", []string{`retryUntil|throw,throw,ok|{"tries":1,"retryUntil":4000000000}`}},
	{"expired", "failed", []string{`expired|ok|{"tries":3,"retryUntil":1000}`}},
	{"maxExceptions", "run 1, run 2, run 3, failed", []string{
		`maxExceptions|throw,release,throw|{"tries":9,"maxExceptions":2}`,
	}},
	{"release", "run 1, run 2", []string{`release|release 1,ok|{"tries":2}`}},
	{"releasedTooOften", "run 1, run 2, failed", []string{`releasedTooOften|release|{"tries":2}`}},
	{"fail", "run 1, failed", []string{`fail|fail|{"tries":3}`}},
	{"delete", "run 1", []string{`delete|delete|{"tries":3}`}},
	{"unique", "run 1", []string{`unique`, `unique`}},
	{"encrypted", "run 1, run 2", []string{`encrypted|throw,ok|{"tries":2}`}},
	{"scoped", "1: run 1, 1: count 1, 1: count 2, 2: run 1, 2: count 1", []string{
		`scoped/1|count+count`, `scoped/2|count`,
	}},
	{"echo", `run 1, read "", run 2`, []string{`echo|echo+stdin+throw,ok|{"tries":2}`}},
	{"order", "3: run 1, 1: run 1, 2: run 1", []string{`order/1`, `order/2`, `order/3|ok|{"queue":"high"}`}},
	{"restart", "1: run 1, 2: run 1, 2: in a fresh worker", []string{`restart/1|restart`, `restart/2|fresh`}},
	{"retry", "run 1, run 2, failed", []string{`retry|need mended|{"tries":2}`}},
	{"limited", "1: run 1", nil},
	{"overlap", "free: run 1, locked: failed", nil},
	{"chain", "1: run 1, 2: run 1, catch, 2: failed", nil},
	{"batch", "1: run 1, 2: run 1, then, finally with 0 failed", nil},
	{"badBatch", "1: run 1, catch, 1: failed, 2: run 1, finally with 1 failed", nil},
}

// playScenarios returns each scenario's journal and its rows in failed_jobs. Daemon mode runs the stock worker.
func playScenarios(l *laravelSite, mode string) map[string][]string {
	if mode == "daemon" && slices.Contains(l.env, "QUEUE_CONNECTION=redis") {
		l.env = append(l.env, "QUEUE_RETRY_AFTER=3") // nothing else brings back the job of a stock worker that timed out
	}
	l.configure("defaults: {autostart: false, mode: " + mode + `}
pools:
  quick: {command: 'php artisan queue:work --sleep=0.1 --queue=high,default'}
  slow: {command: 'php artisan queue:work --sleep=0.1 --queue=slow'}`)
	i := l.run()
	var probes []string
	for _, scenario := range scenarios {
		probes = append(probes, scenario.probes...)
	}
	l.probe(probes...)
	l.artisan("probe:composed")
	l.artisan("probe:batch", "batch", "ok", "ok")
	l.artisan("probe:batch", "badBatch", "throw", "ok")
	l.must("start", "quick", "slow")
	for _, scenario := range scenarios {
		l.awaitStory(scenario.name, scenario.story)
	}

	l.write("mended", "")
	l.artisan("queue:retry", l.awaitFailed("retry").UUID)
	l.probe("unique")
	l.awaitStory("retry", "run 1, run 2, failed, run 1")
	l.awaitStory("unique", "run 1, run 1")
	l.awaitFailed("timeout")
	if mode == "laravel" {
		i.awaitDrained("slow")
		i.awaitPool("quick", "has only the long backoff and the limited job left", func(p supervisor.PoolStatus) bool {
			return p.Backlog != nil && *p.Backlog == supervisor.Backlog{Delayed: 2}
		})
	}
	i.stop()

	seen := map[string][]string{}
	for _, scenario := range scenarios {
		seen[scenario.name] = l.journal(scenario.name)
	}
	for _, row := range l.failedJobs() {
		name, _, _ := strings.Cut(row.Label, "/")
		row.ID, row.UUID, row.Trace = 0, "", ""
		seen[name] = append(seen[name], fmt.Sprintf("%+v", row))
	}
	return seen
}

func TestLaravelJobsFareAsUnderStockWorkers(t *testing.T) {
	t.Parallel()
	var seen sync.Map
	t.Cleanup(func() {
		for queue, driver := range map[string]string{"bundled": "beanstalkd", "beanstalkd": "beanstalkd", "redis": "redis"} {
			ours, ran := seen.Load("laravel on " + queue)
			stock, ranToo := seen.Load("daemon on " + driver)
			if ran && ranToo {
				compareScenarios(t, queue, ours.(map[string][]string), stock.(map[string][]string))
			}
		}
	})
	for _, side := range []string{
		"daemon on redis", "daemon on beanstalkd", "laravel on bundled", "laravel on beanstalkd", "laravel on redis",
	} {
		t.Run(side, func(t *testing.T) {
			mode, queue, _ := strings.Cut(side, " on ")
			seen.Store(side, playScenarios(newLaravel(t, queue), mode))
		})
	}
}

func compareScenarios(t *testing.T, queue string, ours, stock map[string][]string) {
	for name, want := range stock {
		if got := ours[name]; !slices.Equal(got, want) {
			t.Errorf("%s on %s:\n  %s\nbut under a stock worker:\n  %s",
				name, queue, strings.Join(got, "\n  "), strings.Join(want, "\n  "))
		}
	}
}

func TestLaravelPoolSharesItsQueueWithStockWorkers(t *testing.T) {
	onEach(t, allQueues, func(s *site) {
		l := installLaravel(s, ".")
		l.configure(`pools:
  ours: {command: php artisan queue:work, mode: laravel}
  stock: {command: php artisan queue:work --sleep=0.05, mode: daemon, autostart: false}`)
		i := l.run()

		// One job goes from one kind of worker to the other and back, and its attempts go with it.
		l.probe(`relay|env BEANROW_POOL+await 1+throw,env BEANROW_POOL+pause+throw,env BEANROW_POOL+throw|{"tries":3}`)
		l.awaitEntries("relay", 2)
		l.must("pause", "ours")
		l.must("start", "stock")
		l.write("1", "")
		l.awaitEntries("relay", 4)
		l.must("resume", "ours")
		l.awaitStory("relay", "run 1, BEANROW_POOL=ours, run 2, BEANROW_POOL=stock, run 3, BEANROW_POOL=ours, failed")

		// Neither of the first two jobs ends until both kinds of worker hold one.
		l.must("restart", "stock")
		probes, want := []string{"many/a|await 3", "many/b|await 3"}, []string{"a: run 1", "b: run 1"}
		for n := range 100 {
			probes = append(probes, fmt.Sprintf(`many/%d|release,ok|{"tries":2}`, n))
			want = append(want, fmt.Sprintf("%d: run 1", n), fmt.Sprintf("%d: run 2", n))
		}
		l.probe(probes...)
		l.awaitEntries("many", 2)
		l.write("3", "")
		l.awaitEntries("many", len(want))
		i.awaitDrained("ours")
		l.wantEachOnce(l.story("many"), want)
	})
}
