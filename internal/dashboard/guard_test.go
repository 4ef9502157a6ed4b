package dashboard

import (
	"cmp"
	"io"
	"io/fs"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

const goodToken = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"

// handler serves an API that answers with the path that it was asked for.
func handler(o Options) http.Handler {
	if o.API == nil {
		o.API = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if _, err := io.ReadAll(r.Body); err != nil {
				w.WriteHeader(http.StatusRequestEntityTooLarge)
			}
			_, _ = io.WriteString(w, "api "+r.URL.Path)
		})
	}
	if o.Token == nil {
		o.Token = func() string { return goodToken }
	}
	o.Log = slog.New(slog.DiscardHandler)
	return NewServer(o).Handler
}

type request struct{ route, host, origin, token, body string }

func (r request) to(h http.Handler) *httptest.ResponseRecorder {
	method, path, _ := strings.Cut(r.route, " ")
	made := httptest.NewRequest(method, path, strings.NewReader(r.body))
	made.Host = cmp.Or(r.host, "127.0.0.1:11380")
	made.Header.Set("Origin", r.origin)
	made.Header.Set(tokenHeader, r.token)
	answer := httptest.NewRecorder()
	h.ServeHTTP(answer, made)
	return answer
}

// want also checks that the API is reached by no request that is refused.
func (r request) want(t *testing.T, h http.Handler, code int) {
	t.Helper()
	if got := r.to(h); got.Code != code || code != http.StatusOK && strings.Contains(got.Body.String(), "api /") {
		t.Errorf("%+v was answered with %d %.200q, want %d", r, got.Code, got.Body, code)
	}
}

func TestEachRouteOfThePageNeedsTheToken(t *testing.T) {
	h, unissued := handler(Options{}), handler(Options{Token: func() string { return "" }})
	for _, route := range pageRoutes {
		request{route: route, token: goodToken}.want(t, h, 200)
		for _, token := range []string{"", "wrong", goodToken[1:], goodToken + "A", strings.ToLower(goodToken)} {
			request{route: route, token: token}.want(t, h, 401)
		}
		request{route: route + "?token=" + goodToken}.want(t, h, 401)
		request{route: route}.want(t, unissued, 401)
	}
}

func TestTokenOpensOnlyWhatThePageUses(t *testing.T) {
	h := handler(Options{})
	for route, code := range map[string]int{
		"POST /api/put": 405, "POST /api/link": 405, "POST /api/commands/shutdown": 405, "POST /api/commands/signal": 405,
		"POST /api/commands/reload": 405, "POST /api/commands/pause%2F..%2Fshutdown": 405, "OPTIONS /api/jobs/kick": 405,
		"GET /api/jobs/purge": 404, "GET /api/instance": 404, "GET /vendor/": 404, "GET /..%2Fguard.go": 404,
	} {
		request{route: route, token: goodToken}.want(t, h, code)
	}
}

func TestHostMustBeOneThatNoStrangerControls(t *testing.T) {
	h := handler(Options{Host: "worker.test", URL: "https://ops.test/beanrow"})
	for host, code := range map[string]int{
		"127.0.0.1:8000": 200, "[::1]:11380": 200, "192.0.2.7": 200, "LocalHost:1": 200, "worker.test:11380": 200,
		"ops.test": 200, "other.test": 403, "localhost.other.test": 403, "127.0.0.1.other.test:11380": 403, ":80": 403,
	} {
		request{route: "GET /", host: host}.want(t, h, code)
		request{route: "GET /api/status", host: host, token: goodToken}.want(t, h, code)
		request{route: "GET /readyz", host: host}.want(t, h, 200)
	}
}

func TestOriginMustBeThePageItself(t *testing.T) {
	plain, proxied := handler(Options{}), handler(Options{URL: "https://ops.test:443/beanrow"})
	for origin, codes := range map[string][2]int{
		"http://127.0.0.1:11380": {200, 200}, "https://ops.test": {403, 200}, "http://ops.test": {403, 403},
		"http://127.0.0.1:8000": {403, 403}, "https://ops.test.other.test": {403, 403}, "null": {403, 403},
	} {
		r := request{route: "POST /api/jobs/purge", origin: origin, token: goodToken}
		r.want(t, plain, codes[0])
		r.want(t, proxied, codes[1])
	}
}

func TestProxyMayKeepOrStripItsPath(t *testing.T) {
	h := handler(Options{URL: "https://ops.test/beanrow/"})
	for _, route := range []string{"GET /beanrow/api/status", "GET /api/status"} {
		request{route: route}.want(t, h, 401)
		if got := (request{route: route, token: goodToken}).to(h).Body.String(); got != "api /api/status" {
			t.Errorf("%s was answered with %q", route, got)
		}
	}
	if got := (request{route: "GET /beanrow"}).to(h).Header().Get("Location"); got != "/beanrow/" {
		t.Errorf("the path without its slash leads to %q", got)
	}
}

func TestLargeRequestIsCutOff(t *testing.T) {
	r := request{route: "POST /api/jobs/kick", token: goodToken, body: strings.Repeat(" ", maxBody+1)}
	if got := r.to(handler(Options{})).Code; got != http.StatusRequestEntityTooLarge {
		t.Errorf("the API read all of it, and answered %d", got)
	}
}

func TestEachAnswerHasTheStrictPolicy(t *testing.T) {
	h := handler(Options{})
	for _, route := range []string{"GET /", "GET /icon.svg", "GET /api/status", "GET /nothing"} {
		header := request{route: route}.to(h).Header()
		csp := header.Get("Content-Security-Policy")
		if !strings.HasPrefix(csp, "default-src 'none';") || !strings.Contains(csp, "frame-ancestors 'none'") ||
			strings.Contains(csp, "unsafe-") || strings.ContainsAny(csp, "*:") ||
			header.Get("X-Content-Type-Options") != "nosniff" {
			t.Errorf("%s has the headers %v", route, header)
		}
	}
}

// Browsers run a module only if it has the type of a script.
func TestScriptsAreServedAsScripts(t *testing.T) {
	h := handler(Options{})
	scripts, _ := fs.Glob(files, "web/*/*js")
	for _, name := range append(scripts, "web/main.js") {
		got := request{route: "GET " + strings.TrimPrefix(name, "web")}.to(h).Header().Get("Content-Type")
		if !strings.Contains(got, "javascript") {
			t.Errorf("%s is served as %q", name, got)
		}
	}
}

func TestStreamLastsUntilItsTokenIsRevoked(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var token atomic.Value
		var ended atomic.Bool
		token.Store(goodToken)
		h := handler(Options{
			Token: func() string { return token.Load().(string) },
			API: http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
				<-r.Context().Done()
				ended.Store(true)
			}),
		})
		go request{route: "POST /api/logs", token: goodToken}.to(h)
		if time.Sleep(time.Hour); ended.Load() {
			t.Fatal("the stream ended while its token was good")
		}
		token.Store("")
		if time.Sleep(3 * time.Second); !ended.Load() {
			t.Fatal("the stream outlived its token")
		}
	})
}

func TestTokenFileIsPrivateAndMendsItself(t *testing.T) {
	file := TokenFile{Path: filepath.Join(t.TempDir(), "token")}
	if err := os.WriteFile(file.Path, []byte("cut"), 0o644); err != nil || file.Current() != "" {
		t.Fatalf("a stump counts as the token %q (%v)", file.Current(), err)
	}
	token, err := file.Issue()
	if again, _ := file.Issue(); err != nil || len(token) < len(goodToken) || again != token {
		t.Fatalf("issued %q and then %q (%v)", token, again, err)
	}
	if info, _ := os.Stat(file.Path); info.Mode().Perm() != 0o600 {
		t.Errorf("the file has the mode %v", info.Mode())
	}
	if err := os.WriteFile(file.Path, []byte(token+"\r\n"), 0o600); err != nil || file.Current() != token {
		t.Errorf("after an editor has saved it, the token is %q (%v)", file.Current(), err)
	}
}
