package control

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"sync"
	"syscall"

	"github.com/beanrow/beanrow/internal/fleet"
	"github.com/beanrow/beanrow/internal/jobs"
	"github.com/beanrow/beanrow/internal/logs"
	"github.com/beanrow/beanrow/supervisor"
)

// App is what the API needs beyond the supervisor.
type App interface {
	Instance() Instance
	Status(ctx context.Context, pools []string) (Status, error)
	Reload(ctx context.Context, dryRun bool, report func(Event), only ...string) error
	Shutdown(ctx context.Context, force bool) error
	Fleet() (fleet.Fleet, error)
}

// Server answers the API.
type Server struct {
	App        App
	Web        Web
	Supervisor *supervisor.Supervisor
	Logs       *logs.Hub
	Jobs       *jobs.Desk
	Metrics    http.Handler
}

// Limits on the body of a request.
const (
	maxRequest = 1 << 20
	// MaxBatch is how many bytes of jobs one put may carry beyond its largest job.
	MaxBatch = 4 << 20
	// MaxBatchJobs is how many jobs one put may carry.
	MaxBatchJobs = 4096
	// MaxJobSize is the largest job that can be put at all.
	MaxJobSize = 1 << 30
)

// Handler returns the routes of the API.
func (s *Server) Handler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /api/instance", func(w http.ResponseWriter, _ *http.Request) { reply(w, s.App.Instance(), nil) })
	mux.HandleFunc("GET /api/status", func(w http.ResponseWriter, r *http.Request) {
		status, err := s.App.Status(r.Context(), r.URL.Query()["pool"])
		reply(w, status, err)
	})
	mux.HandleFunc("GET /api/fleet", func(w http.ResponseWriter, r *http.Request) {
		status, err := ListFleet(r.Context(), s.App.Fleet)
		reply(w, status, err)
	})
	mux.HandleFunc("POST /api/commands/{name}", s.command)
	mux.Handle("GET /metrics", s.Metrics)
	s.routeJobs(mux)
	mux.HandleFunc("POST /api/logs", s.logs)
	s.addWebRoutes(mux)
	return mux
}

func reply(w http.ResponseWriter, value any, err error) {
	w.Header().Set("Content-Type", "application/json")
	if failure := AsError(err); failure != nil {
		w.WriteHeader(map[bool]int{true: http.StatusBadRequest, false: http.StatusInternalServerError}[failure.Usage])
		value = failure
	}
	_ = json.NewEncoder(w).Encode(value) // the client has gone
}

// decode reads a request's body, or answers with the reason why not.
func decode(w http.ResponseWriter, r *http.Request, limit int64, into any) bool {
	return readRequest(w, r, limit, func(body io.Reader) error {
		decoder := json.NewDecoder(body)
		decoder.DisallowUnknownFields()
		return decoder.Decode(into)
	})
}

func readRequest(w http.ResponseWriter, r *http.Request, limit int64, read func(io.Reader) error) bool {
	var err error
	if r.ContentLength > limit {
		err = fmt.Errorf("its %d bytes are over the limit of %d", r.ContentLength, limit)
	} else {
		err = read(http.MaxBytesReader(w, r.Body, limit))
	}
	if err != nil {
		reply(w, nil, Usagef("cannot read the request: %s", err))
	}
	return err == nil
}

// lines answers with one JSON value a line. It may be used from several goroutines.
type lines struct {
	mu sync.Mutex
	w  http.ResponseWriter
}

func newLines(w http.ResponseWriter) *lines {
	w.Header().Set("Content-Type", "application/x-ndjson")
	_ = http.NewResponseController(w).Flush()
	return &lines{w: w}
}

func (l *lines) send(value any) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if err := json.NewEncoder(l.w).Encode(value); err != nil {
		return err
	}
	return http.NewResponseController(l.w).Flush()
}

func (s *Server) command(w http.ResponseWriter, r *http.Request) {
	var request Request
	if !decode(w, r, maxRequest, &request) {
		return
	}
	ctx, cancel := request.Bound(r.Context())
	defer cancel()
	answer := newLines(w)
	err := s.run(ctx, r.PathValue("name"), request, func(e Event) { _ = answer.send(e) })
	_ = answer.send(Event{Done: true, Error: AsError(err)})
}

func (s *Server) run(ctx context.Context, name string, r Request, report func(Event)) error {
	progress := func(pool, text string) { report(Event{Pool: pool, Text: text}) }
	switch name {
	case "restart":
		if r.Fleet {
			return RestartFleet(ctx, s.App.Fleet, r, report)
		}
		return s.Supervisor.Restart(ctx, r.Pools, r.Drain, progress)
	case "reload":
		return s.App.Reload(ctx, r.DryRun, report, r.Pools...)
	case "scale":
		if len(r.Pools) != 1 {
			return Usagef("scale takes one pool")
		}
		return s.Supervisor.Scale(ctx, r.Pools[0], r.Workers, progress)
	case "pause", "resume":
		return s.Supervisor.Pause(ctx, r.Pools, name == "pause", progress)
	case "start":
		return s.Supervisor.Start(ctx, r.Pools, progress)
	case "stop":
		return s.Supervisor.Stop(ctx, r.Pools, progress)
	case "signal":
		return s.Supervisor.Signal(r.Pools, syscall.Signal(r.Signal), progress)
	case "shutdown":
		return s.App.Shutdown(ctx, r.Force)
	}
	return Usagef("there is no command %.40q", name)
}

func (s *Server) logs(w http.ResponseWriter, r *http.Request) {
	var filter logs.Filter
	if !decode(w, r, maxRequest, &filter) {
		return
	}
	var err error
	if filter.Pools, err = s.Supervisor.LogNames(filter.Pools); err != nil {
		reply(w, nil, err)
		return
	}
	answer := newLines(w)
	_ = s.Logs.Tail(r.Context(), filter, func(e logs.Entry) error { return answer.send(e) })
}
