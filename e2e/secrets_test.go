package e2e

import (
	"context"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/beanrow/beanrow/internal/state"
	"github.com/beanrow/beanrow/internal/testenv"
	"github.com/beanrow/beanrow/supervisor"
)

func TestPasswordsAppearNowhere(t *testing.T) {
	s := newSite(t)
	const secret = "s3cret"
	server := testenv.Redis(t, "--requirepass", secret+"/#@", "--maxmemory-policy", "allkeys-lru")
	away := testenv.Addr(testenv.FreePort(t))
	configure := func(password string) {
		s.write("workers.yaml", `queue: "redis://:`+secret+`/#@@`+server.Addr+`"
name: shop
log: {level: debug}
pools:
  good: {command: "false", retry: {attempts: 1}}
  wrong: {command: "true", queue: "redis://ann:`+password+`@`+server.Addr+`/1"}
  away: {command: "true", queue: "redis+sentinel://:`+password+`@`+away+`/jobs?sentinel_password=`+password+`"}
schedules: {tick: {every: 1s, tube: good, one_host: true}}
`)
	}
	var all strings.Builder
	see := func(want string, args ...string) {
		s.Helper()
		r := s.try(args...)
		s.wantText(r.stdout+r.stderr, want)
		all.WriteString(r.stdout + r.stderr)
	}

	configure(secret + "-old")
	see("allkeys-lru", "check")
	see("WRONGPASS", "put", "wrong", "x")
	i := s.run()
	s.put("good", "x")
	i.awaitPool("good", "has buried the job", func(p supervisor.PoolStatus) bool { return p.Counts.Buried > 0 })
	i.awaitState("wrong", supervisor.Degraded)
	i.awaitState("away", supervisor.Degraded)
	configure(secret + "-new")
	see("queue", "reload", "--dry-run")
	see("a reload would apply", "status")
	see(server.Addr, "status", "--json")
	see(away, "health")
	see(away, "status", "--fleet")
	see(away, "status", "--fleet", "--json")
	see(away, "restart", "--fleet", "--timeout", "2s")
	see("good", "tubes", "--json")
	see("exit", "failures", "--json")
	see(away, "put", "away", "x")
	see("wrong", "reload")
	see("WRONGPASS", "logs")
	api := http.Client{Transport: &http.Transport{DisableKeepAlives: true,
		DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) { return state.Dir(s.path("state")).Dial(ctx) },
	}}
	for _, path := range []string{"/metrics", "/api/instance", "/api/history", "/healthz", "/readyz"} {
		response, err := api.Get("http://beanrow" + path)
		s.check(err)
		_, _ = io.Copy(&all, response.Body)
		if _ = response.Body.Close(); response.StatusCode == http.StatusNotFound {
			s.Fatalf("there is no %s", path)
		}
	}
	s.wantText(all.String(), `pool="wrong"`)
	i.stop()

	// Mistakes in and near a URL must not be answered with a quote of it.
	for _, queue := range []string{
		"redis://:SECRET@ADDR:port", "redis://:SECRET@", "redis://ann:SECRET", "redis://:SECRET%zz@ADDR",
		"redis://:a?b=SECRET@ADDR", "redis://ADDR?password=SECRET", "redis://ADDR/SECRET", "redis:/:SECRET@ADDR",
		"mysql://ann:SECRET@ADDR", "beanstalkd://ann:SECRET@ADDR", "redis+sentinel://ADDR?sentinel_password=SECRET",
	} {
		queue = strings.NewReplacer("SECRET", secret, "ADDR", away).Replace(queue)
		s.write("workers.yaml", "queue: '"+queue+"'\npools: {q: {command: 'true'}}")
		all.WriteString(s.wantCode(s.try("check"), 2, "workers.yaml:1").stderr)
		all.WriteString(s.wantCode(s.try("tubes", "--queue", queue), 2).stderr)
	}

	files, _ := filepath.Glob(s.path("state/*"))
	for _, file := range files {
		text, _ := os.ReadFile(file)
		all.Write(text)
	}
	for line := range strings.Lines(all.String() + i.log()) {
		if strings.Contains(line, secret) {
			t.Errorf("a password shows in: %s", line)
		}
	}
}
