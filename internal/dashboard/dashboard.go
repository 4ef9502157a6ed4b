// Package dashboard is all that beanrow serves over TCP: the web page, the part of the control API that the page
// uses, and the routes for probes and Prometheus.
//
// The page's files hold no data and are served to anyone. The API takes a token, which the page finds in the fragment
// of its address and sends in a header. No cookie is set, so another site has nothing to ride on.
package dashboard

import (
	"log/slog"
	"net/http"
	"net/url"
	"strings"
	"time"
)

// Options say what a server serves, and to whom.
type Options struct {
	API   http.Handler  // the control API, of which only the routes below are passed on
	Token func() string // the one that is valid now; empty admits nobody
	Host  string        // as it was given to listen on
	URL   string        // at which a reverse proxy serves the page; may be empty
	Log   *slog.Logger
}

// openRoutes need no token, and answer under any host name, because a scraper or a probe uses its own.
var openRoutes = []string{"GET /healthz", "GET /readyz", "GET /metrics"}

// pageRoutes are what the page calls. Putting jobs, signals, reloads and shutdowns stay on the control socket.
var pageRoutes = []string{
	"GET /api/status", "GET /api/history", "POST /api/logs",
	"GET /api/tubes", "GET /api/jobs", "GET /api/job", "GET /api/reasons", "GET /api/failures",
	"POST /api/jobs/kick", "POST /api/jobs/delete", "POST /api/jobs/purge",
	"POST /api/commands/pause", "POST /api/commands/resume", "POST /api/commands/scale",
	"POST /api/commands/restart", "POST /api/commands/start", "POST /api/commands/stop",
}

const (
	maxBody   = 64 << 10
	maxHeader = 64 << 10         // browsers send along the cookies of whatever else runs on the host
	patience  = 10 * time.Second // for a client to send its request, and to take each part of the answer
)

// NewServer returns a server for a TCP listener.
func NewServer(o Options) *http.Server {
	public, _ := url.Parse(o.URL) // the configuration has checked it
	g := guard{host: o.Host, public: public, token: o.Token}
	mux := http.NewServeMux()
	for _, route := range openRoutes {
		mux.Handle(route, o.API)
	}
	for _, route := range pageRoutes {
		mux.Handle(route, g.checkSite(g.checkToken(o.API)))
	}
	mux.Handle("GET /", g.checkSite(http.HandlerFunc(serveFile)))
	return &http.Server{
		Handler:     http.MaxBytesHandler(harden(under(strings.TrimRight(public.Path, "/"), mux)), maxBody),
		ReadTimeout: patience, WriteTimeout: patience, IdleTimeout: time.Minute, MaxHeaderBytes: maxHeader,
		ErrorLog: slog.NewLogLogger(o.Log.Handler(), slog.LevelDebug),
	}
}

// under serves next both with a prefix and without, because some proxies strip theirs and some do not.
func under(prefix string, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Path == prefix:
			http.Redirect(w, r, prefix+"/", http.StatusFound) // the page's links are relative
		case strings.HasPrefix(r.URL.Path, prefix+"/"):
			http.StripPrefix(prefix, next).ServeHTTP(w, r)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

func harden(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", policy())
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		header.Set("Referrer-Policy", "no-referrer")
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Cache-Control", "no-store")
		header.Set("X-Accel-Buffering", "no") // or nginx holds back the lines of the log
		paced := pacedWriter{w}
		defer paced.extend() // for the end of the answer, which is written after this returns
		next.ServeHTTP(paced, r)
	})
}

// pacedWriter moves the deadline at each write, so that a stream lasts as long as its reader keeps up.
type pacedWriter struct{ http.ResponseWriter }

func (w pacedWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func (w pacedWriter) Write(data []byte) (int, error) {
	w.extend()
	return w.ResponseWriter.Write(data)
}

func (w pacedWriter) extend() {
	_ = http.NewResponseController(w.ResponseWriter).SetWriteDeadline(time.Now().Add(patience))
}
