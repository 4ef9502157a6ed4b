package e2e

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/beanrow/beanrow/internal/alerts"
	"github.com/beanrow/beanrow/internal/testenv"
)

// pager is a webhook's receiver.
type pager struct {
	site *site
	url  string
	mu   sync.Mutex
	got  []alerts.Alert
}

// pager takes each alert for which answer returns 200.
func (s *site) pager(answer func(*http.Request) int) *pager {
	p := &pager{site: s}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var alert alerts.Alert
		body, _ := io.ReadAll(r.Body)
		if err := json.Unmarshal(body, &alert); err != nil || r.Header.Get("Content-Type") != "application/json" {
			s.Errorf("%s with %q: %v", r.Method, body, err)
		}
		code := answer(r)
		if code == http.StatusOK {
			p.mu.Lock()
			p.got = append(p.got, alert)
			p.mu.Unlock()
		}
		http.Error(w, "you asked for "+r.URL.String(), code)
	}))
	s.Cleanup(server.Close)
	p.url = server.URL + "/hook/s3cret?token=s3cret"
	return p
}

func accept(*http.Request) int { return http.StatusOK }

// await waits for as many alerts as are named, checks that there are just those, and returns them.
func (p *pager) await(want ...string) (got []alerts.Alert) {
	p.site.Helper()
	p.site.await("the webhook has "+strings.Join(want, ", "), func() bool {
		p.mu.Lock()
		defer p.mu.Unlock()
		got = slices.Clone(p.got)
		return len(got) >= len(want)
	})
	if !slices.EqualFunc(got, want, func(a alerts.Alert, w string) bool { return string(a.Kind)+" "+a.State == w }) {
		p.site.Fatalf("the webhook has %+v, want %q", got, want)
	}
	return got
}

func TestBuriedJobsAlertOnceAndAgainWhenTheyAreGone(t *testing.T) {
	onEach(t, allQueues, func(s *site) {
		p := s.pager(accept)
		const reason = "<!channel> $(touch pwned)"
		s.write("w.sh", `echo "bury $(cat)" >&3`)
		s.write("alert.sh", `cat >> json; echo "$BEANROW_ALERT $BEANROW_ALERT_STATE $BEANROW_ALERT_POOL $WHO" >> told`)
		s.configure("defaults: {env: {WHO: ops}}\npools: {q: {command: sh w.sh}}\n" +
			"alerts: {clear_after: 0, command: sh alert.sh, webhook: '" + p.url + "'}")
		i := s.run()
		s.put("q", reason)
		fired := p.await("buried firing")[0]
		if fired.Reason != reason || fired.Pool != "q" || strings.Contains(fired.Text, "channel") {
			s.Fatalf("%+v", fired)
		}
		s.wantText(fired.Text, "pool q has 1 buried job")
		s.put("q", "another")
		i.awaitDrained("q")
		s.must("purge", "q", "--state", "buried", "--yes")
		if resolved := p.await("buried firing", "buried resolved")[1]; !resolved.Since.Equal(fired.Since) {
			s.Fatalf("%+v does not match %+v", resolved, fired)
		}
		s.awaitLines("told", 2)
		s.wantLines("told", "buried firing q ops", "buried resolved q ops")
		var piped alerts.Alert
		if s.check(json.Unmarshal([]byte(s.lines("json")[0]), &piped)); piped.Reason != reason {
			s.Fatalf("the command got %+v", piped)
		}
	})
}

func TestLongWaitAlerts(t *testing.T) {
	onEach(t, allQueues, func(s *site) {
		p := s.pager(accept)
		s.configure("pools: {q: {command: cat}}\nalerts: {clear_after: 0, wait: 1s, webhook: '" + p.url + "'}")
		s.run()
		s.must("pause")
		s.put("q", "a")
		s.wantText(p.await("wait firing")[0].Text, "pool q has 1 ready job")
		s.must("resume")
		p.await("wait firing", "wait resolved")
	})
}

func TestCrashLoopAlerts(t *testing.T) {
	s := newSite(t)
	p := s.pager(accept)
	s.write("w.sh", "exit 7")
	s.configure("pools: {q: {command: sh w.sh, mode: stream}}\n" +
		"alerts: {clear_after: 0, crash_loop: 1s, webhook: '" + p.url + "'}")
	s.run()
	s.wantText(p.await("crash_loop firing")[0].Reason, "code 7")
	s.write("w.sh", shellLoop(":"))
	p.await("crash_loop firing", "crash_loop resolved")
}

func TestOutageAlertsOnceForAllPoolsAndResolvesNothingElse(t *testing.T) {
	onEach(t, externalQueues, func(s *site) {
		p := s.pager(accept)
		s.configure("pools: {a: {command: sh -c 'exit 65'}, b: {command: cat}}\n" +
			"alerts: {clear_after: 0, outage: 1s, webhook: '" + p.url + "'}")
		s.run()
		s.put("a", "x")
		p.await("buried firing")
		s.server.Kill()
		s.wantText(p.await("buried firing", "outage firing")[1].Queue, s.addr)
		s.server.Start()
		p.await("buried firing", "outage firing", "outage resolved")
	})
}

func TestReceiversThatHangDelayNeitherJobsNorShutdown(t *testing.T) {
	s := newSite(t)
	p := s.pager(func(r *http.Request) int {
		s.write("called", "yes\n")
		<-r.Context().Done()
		return http.StatusGatewayTimeout
	})
	s.write("w.sh", "cat >> runs; echo >> runs; exit 65")
	s.configure("pools: {q: {command: sh w.sh}}\n" +
		"alerts: {timeout: 1h, command: sh -c 'echo >> ran; exec sleep 3600', webhook: '" + p.url + "'}")
	i := s.run()
	s.put("q", "a")
	s.awaitLines("called", 1)
	s.awaitLines("ran", 1)
	s.put("q", "b", "c")
	s.awaitLines("runs", 3)
	i.stop()
	i.awaitLog("the webhook has missed an alert", "the command has missed an alert")
}

func TestAlertOutlastsABrokenWebhookWhoseSecretNeverShows(t *testing.T) {
	s := newSite(t)
	refusing, working := s.pager(func(*http.Request) int { return http.StatusNotFound }), s.pager(accept)
	const pools = "pools: {q: {command: sh -c 'exit 65'}}\n"
	s.configure(pools)
	i := s.run("--log-level", "debug")
	s.put("q", "a")
	var shown string
	use := func(url string, code int, want string) {
		s.configure(pools + "alerts: {clear_after: 0, webhook: '" + url + "'}")
		shown += s.must("status") + s.must("status", "--json")
		r := s.wantCode(s.try("reload"), code, want)
		shown += r.stdout + r.stderr
	}
	use("example.com/s3cret", 2, "not a URL")
	use(refusing.url, 0, "changed: alerts")
	i.awaitLog("it answered 404 Not Found")
	use("http://me:s3cret@"+testenv.Addr(testenv.FreePort(t))+"/s3cret", 0, "changed: alerts.webhook")
	s.must("purge", "q", "--state", "buried", "--yes")
	i.awaitLog("connection refused")
	use(working.url, 0, "changed: alerts.webhook")
	working.await("buried resolved")
	if shown += i.log(); strings.Contains(shown, "s3cret") {
		t.Fatalf("the secret shows in:\n%s", shown)
	}
}

func TestJobsInFailedJobsAlertOnceTheyAreEnough(t *testing.T) {
	l := newLaravel(t, "bundled")
	p := l.pager(accept)
	configure := func(buried string) {
		l.configure("pools: {q: {mode: laravel, command: php artisan queue:work}}\n" +
			"alerts: {clear_after: 0, buried: " + buried + ", webhook: '" + p.url + "'}")
	}
	configure("2")
	l.run()
	l.probe("first|throw", "fine|ok", "second|need server")
	fired := p.await("failed_jobs firing")[0]
	l.wantText(fired.Text, "pool q has moved 2 jobs to failed_jobs")
	l.wantText(fired.Reason, "there is no server")
	configure("3")
	l.must("reload")
	p.await("failed_jobs firing", "failed_jobs resolved")
}
