package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/beanrow/beanrow/internal/control"
	"github.com/beanrow/beanrow/internal/testenv"
)

// scraper reads /metrics as Prometheus would: over TCP, with no token.
type scraper struct {
	*site
	listen string
}

func (s *site) scraper(text string) scraper {
	m := scraper{s, testenv.Addr(testenv.FreePort(s.T))}
	s.configure("http: " + m.listen + "\n" + text)
	return m
}

// scrape returns the values by series, such as `beanrow_workers{pool="q",state="idle"}`.
func (m scraper) scrape() map[string]float64 {
	m.Helper()
	response, err := http.Get("http://" + m.listen + "/metrics")
	m.check(err)
	defer response.Body.Close()
	page, err := io.ReadAll(response.Body)
	if m.check(err); response.StatusCode != http.StatusOK {
		m.Fatalf("%s: %s", response.Status, page)
	}
	series := map[string]float64{}
	for line := range strings.Lines(string(page)) {
		if cut := strings.LastIndexByte(line, ' '); line[0] != '#' {
			series[line[:cut]], err = strconv.ParseFloat(strings.TrimSpace(line[cut:]), 64)
			m.check(err)
		}
	}
	return series
}

// awaitSeries waits until one scrape has all the values. In a name, QUEUE stands for the label of the site's queue.
func (m scraper) awaitSeries(want map[string]float64) (got map[string]float64) {
	m.Helper()
	var instance control.Instance
	m.check(json.Unmarshal([]byte(m.must("status", "--json")), &instance))
	var wrong string
	defer func() {
		if wrong != "" {
			m.Log(wrong)
		}
	}()
	m.await("the series have their values", func() bool {
		got, wrong = m.scrape(), ""
		for name, value := range want {
			name = "beanrow_" + strings.ReplaceAll(name, "QUEUE", `queue="`+instance.Queue+`"`)
			if have, exists := got[name]; !exists || have != value {
				wrong += fmt.Sprintf("%s is %g (exists: %t), want %g\n", name, have, exists, value)
			}
		}
		return wrong == ""
	})
	return got
}

func TestMetricsStartAtZeroAndFollowTheJobs(t *testing.T) {
	onEach(t, allQueues, func(s *site) {
		s.write("w.sh", `case $(cat) in bad) exit 65;; flaky) exit 1;; hung) sleep 60;; esac`)
		m := s.scraper("pools: {q: {command: sh w.sh, tubes: [q, unused], timeout: 2s, retry: {backoff: 1h}}}")
		s.run()
		m.awaitSeries(map[string]float64{
			`queue_up{QUEUE}`: 1, `pool_state{pool="q",state="running"}`: 1, `workers{pool="q",state="idle"}`: 1,
			`jobs_total{pool="q",verdict="buried"}`: 0, `job_run_seconds_count{pool="q"}`: 0,
			`tube_jobs{QUEUE,state="ready",tube="unused"}`: 0, `tube_oldest_ready_seconds{QUEUE,tube="unused"}`: 0,
			`job_lost_leases_total{pool="q"}`: 0, `worker_restarts_total{pool="q",reason="crash"}`: 0,
		})
		s.put("q", "hung", "good", "bad", "flaky", "good")
		got := m.awaitSeries(map[string]float64{
			`jobs_total{pool="q",verdict="done"}`: 2, `jobs_total{pool="q",verdict="retried"}`: 2,
			`jobs_total{pool="q",verdict="buried"}`: 1, `job_timeouts_total{pool="q"}`: 1,
			`job_run_seconds_count{pool="q"}`: 5, `job_wait_seconds_count{pool="q"}`: 5,
			`job_run_seconds_bucket{pool="q",le="3600"}`: 5,
			`tube_jobs{QUEUE,state="delayed",tube="q"}`:  2, `tube_jobs{QUEUE,state="buried",tube="q"}`: 1,
		})
		// One job ran for 2 s, and the others waited behind it.
		if got[`beanrow_job_run_seconds_sum{pool="q"}`] < 2 || got[`beanrow_job_run_seconds_bucket{pool="q",le="1"}`] > 4 ||
			got[`beanrow_job_wait_seconds_bucket{pool="q",le="0.5"}`] > 1 {
			s.Fatalf("the histograms are wrong: %v", got)
		}
	})
}

func TestMetricsShowRestartsMemoryAndAnOutage(t *testing.T) {
	s := newSite(t).on("beanstalkd")
	s.write("w.sh", shellLoop(":"))
	m := s.scraper("pools: {q: {command: sh w.sh, mode: stream, max_jobs: 2}}")
	s.run()
	s.put("q", "a", "b", "c")
	got := m.awaitSeries(map[string]float64{
		`worker_restarts_total{pool="q",reason="max_jobs"}`: 1, `jobs_total{pool="q",verdict="done"}`: 3,
	})
	rss := got[`beanrow_pool_rss_bytes{pool="q"}`]
	if rss < 1<<16 || rss != got[`beanrow_worker_max_rss_bytes{pool="q"}`] {
		t.Errorf("one shell has an RSS of %g", rss)
	}
	s.server.Kill()
	got = m.awaitSeries(map[string]float64{`queue_up{QUEUE}`: 0, `pool_state{pool="q",state="degraded"}`: 1})
	for name := range got {
		if strings.HasPrefix(name, "beanrow_tube_") {
			t.Errorf("%s has a value while the queue is down", name)
		}
	}
	s.server.Start()
	m.awaitSeries(map[string]float64{`queue_up{QUEUE}`: 1})
}

func TestProducersCannotAddLabelsWithoutBound(t *testing.T) {
	s := newSite(t)
	m := s.scraper("pools: {q: {command: cat, tubes: [z, 'a*'], autostart: false}}")
	s.run()
	fill := func(prefix string) {
		var lines strings.Builder
		for n := range 250 {
			fmt.Fprintf(&lines, `{"tube": "%s%d", "body": "x"}`+"\n", prefix, n)
		}
		s.wantCode(s.feed(lines.String(), "put", "--jsonl"), 0)
	}
	fill("b")
	s.put("z", "x")
	before := m.awaitSeries(map[string]float64{
		`tube_jobs{QUEUE,state="ready",tube="*"}`: 50, `tube_jobs{QUEUE,state="ready",tube="z"}`: 1,
	})
	fill("a")
	after := m.awaitSeries(map[string]float64{`tube_jobs{QUEUE,state="ready",tube="*"}`: 300})
	if len(after) != len(before) {
		t.Errorf("%d series have become %d", len(before), len(after))
	}
}

func TestRulesAndManualNameTheSeriesThatExist(t *testing.T) {
	s := newSite(t)
	m := s.scraper("pools: {q: {command: cat}}")
	s.run()
	series := m.awaitSeries(map[string]float64{`queue_up{QUEUE}`: 1})

	var file struct {
		Groups []struct {
			Rules []struct{ Alert, Expr string }
		}
	}
	text, err := os.ReadFile("../examples/prometheus/rules.yml")
	s.check(err)
	s.check(yaml.Unmarshal(text, &file))
	selector := regexp.MustCompile(`(beanrow_\w+)(?:\{(.*?)\})?`)
	exists := func(name, matcher string) bool {
		for have := range series {
			if strings.HasPrefix(have, name+"{") && strings.Contains(have, matcher) {
				return true
			}
		}
		return false
	}
	for _, rule := range file.Groups[0].Rules {
		uses := selector.FindAllStringSubmatch(rule.Expr, -1)
		if len(uses) == 0 {
			t.Errorf("%s uses no series of beanrow's", rule.Alert)
		}
		for _, use := range uses {
			if !exists(use[1], use[2]) {
				t.Errorf("%s: no series matches %s", rule.Alert, use[0])
			}
		}
	}

	manual, err := os.ReadFile("../docs/monitoring.md")
	s.check(err)
	family := regexp.MustCompile(`^(beanrow_\w+?)(_bucket|_sum|_count)?\{`)
	for name := range series {
		if match := family.FindStringSubmatch(name); match != nil && !strings.Contains(string(manual), "`"+match[1]+"`") {
			t.Errorf("docs/monitoring.md lacks %s", match[1])
		}
	}
}
