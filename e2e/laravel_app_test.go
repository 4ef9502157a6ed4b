package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/beanrow/beanrow/internal/testenv"
)

// laravelSite is a site that holds examples/laravel, with the jobs and commands of testdata/laravel. It runs on
// Debian's Laravel, or on the one whose autoloader $LARAVEL_AUTOLOAD names.
type laravelSite struct {
	*site
	root string // of the app, within the site
}

func newLaravel(t *testing.T, queue string) *laravelSite {
	return installLaravel(newSite(t).on(queue), ".")
}

func installLaravel(s *site, root string) *laravelSite {
	testenv.Laravel(s, s.path(root))
	s.check(os.CopyFS(s.path(root), os.DirFS("testdata/laravel")))
	s.env = append(s.env, testenv.LaravelEnv(strings.Contains(s.queue, "redis"), s.addr)...)
	if s.server != nil {
		s.queue = "" // the app knows where it is
	}
	l := &laravelSite{s, root}
	l.artisan("setup")
	return l
}

func (l *laravelSite) artisan(args ...string) string {
	l.Helper()
	return l.wantCode(finish(l.command("php", append([]string{filepath.Join(l.root, "artisan")}, args...)...)), 0).stdout
}

// work starts a pool "q" with the flags of queue:work, and any further keys.
func (l *laravelSite) work(flags string, keys ...string) *instance {
	l.Helper()
	l.configure(fmt.Sprintf("pools: {q: {mode: laravel, command: 'php artisan queue:work %s', %s}}",
		flags, strings.Join(keys, ", ")))
	return l.run()
}

// probe dispatches jobs, each written as LABEL|SCRIPT|SETTINGS. See Probe.php.
func (l *laravelSite) probe(probes ...string) {
	l.Helper()
	l.artisan(append([]string{"probe"}, probes...)...)
}

// journal returns all that was noted about a scenario: what its jobs did and, in brackets, Laravel's events.
func (l *laravelSite) journal(scenario string) (entries []string) {
	for _, line := range l.lines("journal") {
		if entry, found := strings.CutPrefix(line, scenario+": "); found {
			entries = append(entries, entry)
		} else if entry, found := strings.CutPrefix(line, scenario+"/"); found {
			entries = append(entries, entry)
		}
	}
	return entries
}

// story is the journal without the events.
func (l *laravelSite) story(scenario string) []string {
	return slices.DeleteFunc(l.journal(scenario), func(entry string) bool { return strings.HasSuffix(entry, ")") })
}

// awaitStory waits until a scenario has come as far as a text whose entries are set apart by commas.
func (l *laravelSite) awaitStory(scenario, want string) {
	l.Helper()
	got := strings.Join(l.awaitEntries(scenario, strings.Count(want, ", ")+1), ", ")
	if got != want {
		l.Fatalf("%s went %q, want %q", scenario, got, want)
	}
}

func (l *laravelSite) awaitEntries(scenario string, count int) (story []string) {
	l.Helper()
	defer func() {
		if len(story) < count {
			log := l.read(filepath.Join(l.root, "storage/logs/laravel.log"))
			l.Logf("journal: %q\nlaravel.log: %.2000s", l.journal(scenario), log)
		}
	}()
	l.await(fmt.Sprintf("%s has %d entries", scenario, count), func() bool {
		story = l.story(scenario)
		return len(story) >= count
	})
	return story
}

// failedJob is a row of failed_jobs. Attempts and Keys are of its payload.
type failedJob struct {
	ID, Attempts                                           int
	UUID, Label, Connection, Queue, Keys, Exception, Trace string
}

func (l *laravelSite) failedJobs() (rows []failedJob) {
	l.Helper()
	l.check(json.Unmarshal([]byte(l.artisan("probe:failed")), &rows))
	return rows
}

// awaitFailed waits for a job's row, which Laravel writes after it has called failed().
func (l *laravelSite) awaitFailed(label string) failedJob {
	l.Helper()
	var rows []failedJob
	at := -1
	l.await(label+" is in failed_jobs", func() bool {
		rows = l.failedJobs()
		at = slices.IndexFunc(rows, func(row failedJob) bool { return row.Label == label })
		return at >= 0
	})
	return rows[at]
}
