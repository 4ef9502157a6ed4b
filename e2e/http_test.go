package e2e

import (
	"encoding/json"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/beanrow/beanrow/internal/control"
	"github.com/beanrow/beanrow/internal/testenv"
)

// listener is an address at which a site serves HTTP.
type listener struct {
	*site
	base, token string
}

// configureHTTP is configure with an HTTP listener on a free port.
func (s *site) configureHTTP(text string) listener {
	address := testenv.Addr(testenv.FreePort(s))
	s.configure("http: " + address + "\n" + text)
	return listener{site: s, base: "http://" + address}
}

func (s *site) link() string { return strings.TrimSpace(s.must("dashboard")) }

func (s *site) listenerOf(link string) listener {
	base, token, _ := strings.Cut(strings.TrimSpace(link), "/#token=")
	return listener{s, base, token}
}

func (l listener) get(path string) (code int, body string) {
	l.Helper()
	request, err := http.NewRequestWithContext(l.Context(), http.MethodGet, l.base+path, nil)
	l.check(err)
	request.Header.Set("Beanrow-Token", l.token)
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	l.check(err)
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	l.check(err)
	return response.StatusCode, string(content)
}

func (l listener) awaitAnswer(path string, code int, text string) {
	l.Helper()
	l.await(path+" answers "+text, func() bool {
		got, body := l.get(path)
		return got == code && strings.Contains(body, text)
	})
}

func TestProbesFollowAnOutageAndAShutdown(t *testing.T) {
	s := newSite(t).on("beanstalkd")
	s.write("worker.sh", `echo began >> runs; until [ -e go ]; do sleep 0.02; done`)
	l := s.configureHTTP(`pools: {mail: {command: sh worker.sh}}`)
	i := s.run()
	l.awaitAnswer("/readyz", 200, "ok")
	s.server.Kill()
	l.awaitAnswer("/readyz", 503, "degraded")
	l.awaitAnswer("/healthz", 200, "ok")
	s.server.Start()
	l.awaitAnswer("/readyz", 200, "ok")

	s.put("mail", "slow")
	s.awaitLines("runs", 1)
	i.signal(syscall.SIGTERM)
	l.awaitAnswer("/readyz", 503, "stopping")
	l.awaitAnswer("/healthz", 200, "ok")
	s.write("go", "")
	i.wait(0)
}

func TestTakenHTTPPortRefusesTheStart(t *testing.T) {
	s := newSite(t)
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	s.check(err)
	defer taken.Close()
	s.configure("http: " + taken.Addr().String() + "\npools: {mail: {command: touch runs, mode: daemon}}")
	s.wantCode(s.try("run"), 1, "cannot serve HTTP on "+taken.Addr().String(), "http.listen")
	if _, err := os.Stat(s.path("runs")); err == nil {
		t.Error("a worker was started")
	}
}

func TestTokenOutlastsARestartUntilItsFileIsDeleted(t *testing.T) {
	s := newSite(t)
	s.configureHTTP(`pools: {mail: {command: "true"}}`)
	s.wantCode(s.try("dashboard"), 3)
	first := s.run()
	old := s.listenerOf(s.link())
	first.stop()
	second := s.run()
	old.awaitAnswer("/api/status", 200, `"mail"`)

	s.check(os.Remove(s.path("state/dashboard.token")))
	old.awaitAnswer("/api/status", 401, "beanrow dashboard")
	s.listenerOf(s.link()).awaitAnswer("/api/status", 200, `"mail"`)
	old.awaitAnswer("/api/status", 401, "beanrow dashboard")
	if strings.Contains(first.log()+second.log(), old.token) {
		t.Error("the token is in the log")
	}
}

func TestThroughputCountsTheJobsThatADaemonTakesByItself(t *testing.T) {
	s := newSite(t).on("beanstalkd")
	s.configureHTTP("pools: {old: {command: sleep 600, mode: daemon, tubes: [default]}}")
	consumer := s.dial()
	work := func() {
		id := strings.TrimPrefix(consumer.send("put 0 0 60 1\r\nx", "INSERTED"), "INSERTED ")
		consumer.send("delete "+id, "DELETED")
	}
	work() // before beanrow's time, so it does not count
	s.run()
	l := s.listenerOf(s.link())
	l.awaitAnswer("/api/history", 200, `"backlog"`)
	work()
	s.await("the history has counted one job", func() bool {
		var samples []control.Sample
		_, body := l.get("/api/history")
		s.check(json.Unmarshal([]byte(body), &samples))
		return samples[len(samples)-1].Done == 1
	})
}
