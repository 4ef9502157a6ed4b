package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/beanrow/beanrow/internal/testenv"
	"github.com/beanrow/beanrow/internal/testenv/chromium"
)

// dashboardPages are each page's route, an element that it has once its data is shown, and the call behind that.
var dashboardPages = []struct{ name, route, shown, call string }{
	{"pools", "pools", ".facts", "status"},
	{"tubes", "tubes", "[aria-label=Tubes] td", "tubes"},
	{"ready jobs", "tube?tube=backlog", "td.id", "jobs?tube=backlog&state=ready"},
	{"one job", "job?id=1", ".evidence", "job?id=1"},
	{"buried jobs", "tube?tube=backlog&state=buried", ".why", "jobs?tube=backlog&state=buried"},
	{"buried by reason", "buried", ".tally", "reasons"},
	{"search in vain", "tube?tube=backlog&grep=absent", ".empty a", "jobs?tube=backlog&state=ready&grep=absent"},
	{"failures", "failures", "[aria-label=Failures]", "failures"},
	{"log", "log", ".line", ""},
	{"overview", "", ".plot canvas", "history"},
}

// dashboardRows compare the dashboard over a million jobs with itself over a hundred.
func dashboardRows() []row {
	sized := func(name, unit string, under float64, side func(*trial, phpWorkers, string) float64) row {
		over := func(t *trial, jobs int) float64 {
			workers := t.startStreamPool(bundled, 1)
			t.putBacklog(jobs)
			return side(t, workers, t.startDashboard())
		}
		return row{
			name: "dashboard/" + name, peer: "beanrow with 100 jobs", unit: unit, cost: true, under: under,
			ours:   func(t *trial) float64 { return over(t, t.size(1_000_000)) },
			theirs: func(t *trial) float64 { return over(t, 100) },
		}
	}
	return []row{
		sized("slowest-page", "ms", 200, slowestPage),
		sized("pickup-meanwhile", "ms at p99", 5, pickupUnderCalls),
	}
}

// putBacklog fills a tube that no pool works on, with half of the jobs ready and half buried.
func (t *trial) putBacklog(jobs int) {
	var lines bytes.Buffer
	for number := range jobs {
		state := `"ready"`
		if number >= jobs/2 {
			state = fmt.Sprintf(`"buried", "reason": "the mail server answered %d"`, 500+number%10)
		}
		fmt.Fprintf(&lines, `{"body": "%s", "state": %s}`+"\n", body(number), state)
	}
	put := exec.CommandContext(t.ctx, t.beanrow, "put", "backlog", "--jsonl", "--state-dir", t.path("state"))
	put.Dir, put.Stdin, put.Stderr = t.dir, &lines, t.openLog()
	t.check(put.Run())
}

func (t *trial) startDashboard() (link string) {
	t.start(t.beanrow, "dashboard", "--state-dir", t.path("state"))
	pattern := regexp.MustCompile(`http://\S+#token=\w+`)
	t.await("the dashboard is served", func() bool {
		link = string(pattern.Find(t.read(logName)))
		return link != ""
	})
	return link
}

// call returns how many milliseconds the API took to answer.
func call(ctx context.Context, link, path string) (float64, error) {
	base, token, _ := strings.Cut(link, "#token=")
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, base+"api/"+path, nil)
	if err != nil {
		return 0, err
	}
	request.Header.Set("Beanrow-Token", token)
	began := time.Now()
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	if _, err = io.Copy(io.Discard, response.Body); response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s was answered with %s", path, response.Status)
	}
	return time.Since(began).Seconds() * 1e3, err
}

// slowestPage times each page in Chromium, from a click to the frame that has its data, and prints each figure.
func slowestPage(t *trial, _ phpWorkers, link string) (slowest float64) {
	tab, cancel := context.WithTimeout(chromium.Open(t), testenv.Patience)
	defer cancel()
	until := func(action, shown string) float64 {
		took, err := chromedp.Run(tab, chromedp.Evaluate[float64](fmt.Sprintf(`(async (began) => {
			const frame = () => new Promise(requestAnimationFrame);
			%s;
			do await frame(); while (!document.querySelector(%q));
			await frame();
			return performance.now() - began;
		})(performance.now())`, action, shown), chromedp.EvalAwaitPromise))
		t.check(err)
		return took
	}
	// The first visit would otherwise pay for the start of Chromium's own processes.
	base, _, _ := strings.Cut(link, "#")
	t.check(chromedp.Do(tab, chromedp.Navigate(base+"healthz"), chromedp.Sleep(time.Second), chromedp.Navigate(link)))
	fmt.Fprintf(os.Stderr, "  %-18s %6.1f ms\n", "empty cache", until("began = 0", ".alarmed"))
	for _, page := range dashboardPages {
		took := until(fmt.Sprintf("location.hash = %q", "/"+page.route), page.shown)
		fmt.Fprintf(os.Stderr, "  %-18s %6.1f ms", page.name, took)
		if page.call != "" {
			answered, err := call(t.ctx, link, page.call)
			t.check(err)
			fmt.Fprintf(os.Stderr, ", its call %5.1f ms", answered)
		}
		fmt.Fprintln(os.Stderr)
		slowest = max(slowest, took)
	}
	return slowest
}

// pickupUnderCalls makes the calls of all the pages without a pause, which is far more than any browser does.
func pickupUnderCalls(t *trial, workers phpWorkers, link string) float64 {
	failed, stop := make(chan error, 1), workers.stop
	workers.stop = func() {
		if len(failed) > 0 {
			t.check(<-failed)
		}
		stop() // which fails the next call, and so ends the loop
	}
	go func() {
		for n := 0; ; n++ {
			if path := dashboardPages[n%len(dashboardPages)].call; path != "" {
				if _, err := call(t.ctx, link, path); err != nil {
					failed <- err
					return
				}
			}
		}
	}()
	return pickup(t, workers)
}
