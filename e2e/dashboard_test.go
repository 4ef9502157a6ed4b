package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/beanrow/beanrow/supervisor"
)

// pickyWorker buries each job, with its first word as the reason, until the file "fixed" exists.
const pickyWorker = `read -r word rest
[ -e fixed ] && { echo "$word $rest" >> runs; exit; }
printf 'cannot send %s\n' "$word $rest" >&2
printf 'bury %s\n' "$word" >&3`

var menu = []string{"Pools", "Tubes", "Buried", "Failures", "Log", "Overview"}

func TestDashboardMendsBuriedJobs(t *testing.T) {
	onEach(t, allQueues, func(s *site) {
		s.write("worker.sh", pickyWorker)
		s.configureHTTP(`pools: {mail: {command: sh worker.sh}}`)
		i := s.run()
		s.put("mail", "bounced a", "bounced b", "bounced c", "bounced d", "spam e", "spam f", "odd g")
		i.awaitBuried("mail", 7)
		s.write("fixed", "")

		b := s.browse(s.link())
		b.see(".tiles a", "Buried 7")
		b.click(".tiles", "Buried")
		b.see(".group", "2 spam")
		b.click(".group", "4")
		b.see(".evidence", "Body", "bounced", "Stderr", "cannot send bounced")

		b.click(".group", "List")
		b.see("footer", "1–4")
		b.shortcut("/")
		b.press("bounced c" + kb.Enter)
		b.see("footer", "1–1")
		b.click("tbody", "Kick job")
		b.click("dialog", "Kick")
		s.awaitLines("runs", 1)
		s.wantLines("runs", "bounced c")
		b.see(".empty", "No buried jobs match")

		b.visit("Buried")
		b.see(".group", "3 bounced")
		b.click(".group >.actions", "Delete")
		b.see("dialog", "3 jobs", "bounced", "cannot be undone")
		b.click("dialog", "Delete")
		b.see(".task", "Deleted 3 jobs")

		b.see(".group:first-of-type", "2 spam")
		b.click(".group:last-of-type", "1")
		b.click(".group:last-of-type", "job ")
		b.see("main", "Its last run failed: odd", "cannot send odd g")
		b.tolerate("404") // the job's page may ask once more before it is left
		b.click(".heading", "Delete")
		b.click("dialog", "Delete")
		b.see("footer", "1–2 of 2")

		b.click(".heading", "Kick all")
		b.click("dialog", "Kick")
		i.awaitPool("mail", "has run the kicked jobs", func(p supervisor.PoolStatus) bool { return p.Counts.Done == 3 })
		if got := slices.Sorted(slices.Values(s.lines("runs"))); fmt.Sprint(got) != "[bounced c spam e spam f]" {
			s.Errorf("these jobs ran: %q", got)
		}
		b.visit("Buried")
		b.see(".empty", "Nothing is buried")
	})
}

func TestDashboardOperatesAPoolFromBehindAProxy(t *testing.T) {
	s := newSite(t)
	s.phpWorker("worker.php", `echo "working on $job->body\n"; await($job->body);`)
	inner, err := url.Parse(s.configureHTTP(`pools: {mail: {command: php worker.php, mode: stream}}`).base)
	s.check(err)
	forward := http.StripPrefix("/ops", &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(inner) },
	})
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_ = http.NewResponseController(w).EnableFullDuplex() // see dashboard.Proxy
		forward.ServeHTTP(w, r)
	}))
	t.Cleanup(proxy.Close)
	i := s.run("--http-url", proxy.URL+"/ops")
	s.wantText(s.link(), proxy.URL+"/ops/#token=")
	b := s.browse(s.link())
	b.visit("Log")
	b.see(".line", "serving HTTP")
	id := s.put("mail", "first")[0]
	b.see(".line", "mail/0", "working on first")

	b.visit("Pools")
	b.see("tbody tr", "busy", id+" for")
	b.click("tbody", id)
	b.see("main", "Tubes / mail / job "+id, "reserved", "first")
	b.visit("Pools")
	s.write("first", "")
	b.see(".facts", "Done 1")

	b.click("main", "Pause")
	i.awaitState("mail", supervisor.Paused)
	s.write("second", "")
	s.put("mail", "second")
	b.see(".facts", "Ready 1", "Done 1")
	b.click("main", "Resume")
	b.see(".facts", "Ready 0", "Done 2")

	b.click("main", "Scale")
	b.see("dialog", "Scale mail")
	b.press("3" + kb.Enter)
	before := i.awaitPool("mail", "has grown", func(p supervisor.PoolStatus) bool { return len(inState(p, "idle")) == 3 })
	b.see(".facts", "Workers 3")

	b.click("main", "Restart")
	b.click("dialog", "Restart")
	b.see(".task.good", "Restart mail")
	i.awaitPool("mail", "has new workers", func(p supervisor.PoolStatus) bool {
		return !slices.ContainsFunc(pids(p), func(pid int) bool { return slices.Contains(pids(before), pid) })
	})

	s.write("worker.php", `<?php fwrite(STDERR, "no database\n"); exit(1);`)
	b.click("main", "Restart")
	b.click("dialog", "Restart")
	b.see(".task.bad", "Restart mail failed", "no database")

	b.click("main", "Stop")
	b.click("dialog", "Stop")
	i.awaitState("mail", supervisor.Stopped)
	s.phpWorker("worker.php", "")
	b.click("main", "Start")
	b.see("h2", "mail running")

	b.visit("Overview")
	b.see(".tiles a", "Done 2")
	b.see("figcaption", "Backlog", "Ready 0")
	b.see(".plot canvas")
}

func TestDashboardKeepsMarkupAsTextAndFitsAPhone(t *testing.T) {
	const markup = `<script>window.ran=1</script><img/src="x"/onerror="window.ran=1"><a/href="javascript:ran=1">x</a>`
	s := newSite(t)
	s.write("worker.sh", pickyWorker)
	s.configureHTTP(`pools: {mail: {command: sh worker.sh}}`)
	i := s.run()
	id := s.put("mail", markup+" \x1b[2J\u202e"+strings.Repeat("w", 400))[0]
	binary := strings.TrimSpace(s.wantCode(s.feed("\xff\x00PNG", "put", "images"), 0).stdout)
	i.awaitBuried("mail", 1)

	b := s.browse(s.link())
	b.do(chromedp.EmulateViewport(360, 740))
	shows := func(selector string, texts ...string) {
		t.Helper()
		b.see(selector, texts...)
		if eval[bool](b, `"ran" in window || !!document.querySelector("body :is(script, [onerror], [href^=javascript])")`) {
			t.Fatal("a job's text has become markup")
		}
		b.await("the page fits", func() bool { return eval[bool](b, "document.documentElement.scrollWidth <= 360") })
	}
	shows("tbody", "mail")
	b.visit("Pools")
	shows("tbody", "idle")
	b.visit("Failures")
	b.click(".group", "buried")
	shows(".evidence", "cannot send "+markup)
	b.visit("Log")
	shows(".line", "cannot send "+markup)
	b.visit("Buried")
	shows("summary", markup)
	b.click(".group >.actions", "Kick")
	shows("dialog", markup)
	b.click("dialog", "Cancel")
	b.click(".group", "List")
	shows(".preview", markup)
	b.click("td.id", id)
	shows(".output", markup+` \x1b[2J\u202ewww`)

	b.visit("Tubes")
	shows("tbody", "images")
	b.do(chromedp.SendKeys(chromedp.CSS("[name=job]"), binary+kb.Enter))
	shows(".evidence", "binary", "ff 00 50 4e 47")
	eval[string](b, "location.hash = %s", "/pools?pool="+markup)
	shows("main", markup, "no such pool")

	// Should a page ever try, the policy stops it.
	b.tolerate("TrustedHTML")
	if !eval[bool](b, `(() => { try { document.body.innerHTML = "<p>"; return false } catch { return true } })()`) {
		t.Error("the page may write markup")
	}
}

func TestDashboardWorksByKeyboardInBothThemes(t *testing.T) {
	s := newSite(t)
	s.configureHTTP(`pools: {mail: {command: "true", autostart: false}}`)
	s.run()
	var bodies []string
	for n := range 60 {
		bodies = append(bodies, fmt.Sprint("letter ", n))
	}
	s.put("mail", bodies...)
	b := s.browse(s.link())
	enter := func(label string) {
		t.Helper()
		b.await("Tab reaches "+label, func() bool {
			for range 20 {
				b.press(kb.Tab)
				if eval[bool](b, `document.activeElement.matches(":focus-visible") &&
					(document.activeElement.ariaLabel ?? document.activeElement.innerText).trim() === %s`, label) {
					return true
				}
			}
			return false
		})
		b.press(kb.Enter)
	}
	b.see("h1", "Overview")
	b.shortcut("3")
	b.see("h1", "Tubes")
	enter("mail")
	b.see("footer", "1–50 of 60")
	enter("Delete job 1")
	b.see("dialog :focus", "Cancel")
	b.press(kb.Escape)
	b.see(`:focus[aria-label="Delete job 1"]`)
	enter("Delete job 2")
	enter("Delete")
	b.see("footer", "1–50 of 59")
	s.wantBodies(s.jobs("mail")[:2], "letter 0", "letter 2")
	enter("Next")
	b.see("footer", "51–59 of 59")

	isDark := func(want bool) {
		t.Helper()
		b.await(fmt.Sprint("dark is ", want), func() bool {
			return eval[bool](b, `getComputedStyle(document.body).backgroundColor.match(/\d+/)[0] < 128`) == want
		})
	}
	isDark(false)
	_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: "dark"}},
	})
	s.check(err)
	isDark(true)
	enter("Theme: auto")
	isDark(false)
	b.do(chromedp.Reload())
	b.see("footer", "51–59 of 59")
	isDark(false)
}

func TestDashboardWithoutAListenerAsksForItsTokenAndOutlastsOutages(t *testing.T) {
	s := newSite(t).on("beanstalkd")
	s.configure(`pools: {mail: {command: "true"}}`)
	i := s.run()
	server := s.start("dashboard")
	server.awaitLog("Ctrl-C")
	link, _, _ := strings.Cut(server.log(), "\n")

	b := s.browse(s.listenerOf(link).base)
	b.see(".gate", "needs its token", "beanrow dashboard")
	b.tolerate("401", "502")
	b.do(chromedp.SendKeys(chromedp.CSS("[name=token]"), "wrong"+kb.Enter))
	b.see(".gate", "not valid")
	b.do(chromedp.Evaluate[chromedp.Void](`document.querySelector("[name=token]").select()`))
	b.press(link + kb.Enter)
	for _, page := range menu {
		b.visit(page)
	}
	b.do(chromedp.Navigate("about:blank"), chromedp.Navigate(link))
	b.see("h1", "Overview")
	if address := eval[string](b, "location.href"); strings.Contains(address, "token") {
		t.Errorf("the address bar shows %s", address)
	}
	b.visit("Failures")
	b.see(".empty", "No failures")

	s.server.Kill()
	b.see("[role=alert]", "is unavailable", s.addr)
	i.stop()
	b.see("[role=alert]", "Lost contact", "not running")
	s.server.Start()
	s.run()
	b.see(".instance", "running")
	b.await("the alerts are gone", func() bool { return eval[bool](b, `!document.querySelector("[role=alert]")`) })

	b.do(chromedp.Navigate("about:blank"))
	server.signal(syscall.SIGINT)
	server.wait(0)
}
