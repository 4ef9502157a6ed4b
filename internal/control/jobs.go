package control

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strconv"

	"github.com/beanrow/beanrow/internal/jobs"
	"github.com/beanrow/beanrow/queue"
)

// Page is some of the jobs of a tube.
type Page struct {
	jobs.Progress
	Jobs []jobs.Job `json:"jobs"`
}

// JobEvent is one line of the answer to an operation on jobs. The last one has Done, and the result as its Progress.
// The other lines of a listing are jobs, and start with jobStart.
type JobEvent struct {
	Progress *jobs.Progress `json:"progress,omitempty"`
	Done     bool           `json:"done,omitempty"`
	Error    *Error         `json:"error,omitempty"`
}

const (
	jobStart     = `{"id":`
	streamBuffer = 64 << 10
)

// Bounds on a Page, which is built in memory.
const (
	defaultPage, maxPage         = 50, 1000
	defaultPageBody, maxPageBody = 1024, 16 << 10
)

type operation func(context.Context, jobs.Selection, func(jobs.Progress)) (jobs.Progress, error)

func (s *Server) routeJobs(mux *http.ServeMux) {
	mux.HandleFunc("GET /api/tubes", answer(func(ctx context.Context, sel jobs.Selection) (any, error) {
		return s.Jobs.Tubes(ctx, sel.Place)
	}))
	mux.HandleFunc("GET /api/jobs", answer(s.page))
	mux.HandleFunc("GET /api/job", answer(func(ctx context.Context, sel jobs.Selection) (any, error) {
		return s.Jobs.Show(ctx, sel)
	}))
	mux.HandleFunc("GET /api/reasons", answer(func(ctx context.Context, sel jobs.Selection) (any, error) {
		return s.Jobs.Reasons(ctx, sel.Place, sel.Tube)
	}))
	mux.HandleFunc("GET /api/failures", func(w http.ResponseWriter, r *http.Request) {
		sel, err := parseSelection(r.URL.Query())
		final := r.URL.Query().Get("final") == "true"
		filter := jobs.FailureFilter{Pool: sel.Pool, Tube: sel.Tube, Final: final, Limit: sel.Limit}
		reply(w, s.Jobs.Failures.List(filter), err)
	})
	mux.HandleFunc("POST /api/jobs/list", s.list)
	mux.HandleFunc("POST /api/jobs/kick", operate(s.Jobs.Kick))
	mux.HandleFunc("POST /api/jobs/delete", operate(s.Jobs.Delete))
	mux.HandleFunc("POST /api/jobs/purge", operate(s.Jobs.Purge))
	mux.HandleFunc("POST /api/put", s.put)
}

func parseSelection(query url.Values) (sel jobs.Selection, _ error) {
	sel.Queue, sel.Pool, sel.Tube = query.Get("queue"), query.Get("pool"), query.Get("tube")
	sel.IDs, sel.Grep = query["id"], query.Get("grep")
	for _, state := range query["state"] {
		sel.States = append(sel.States, queue.State(state))
	}
	if query.Has("reason") {
		sel.Reason = new(query.Get("reason"))
	}
	for name, number := range map[string]*int{"offset": &sel.Offset, "limit": &sel.Limit, "max_body": &sel.MaxBody} {
		if text := query.Get(name); text != "" {
			var err error
			if *number, err = strconv.Atoi(text); err != nil || *number < 0 {
				return sel, Usagef("%s: %.20q is not a count", name, text)
			}
		}
	}
	return sel, nil
}

// answer serves a question that is put in the query.
func answer(look func(context.Context, jobs.Selection) (any, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var value any
		sel, err := parseSelection(r.URL.Query())
		if err == nil {
			value, err = look(r.Context(), sel)
		}
		if errors.Is(err, queue.ErrNotFound) {
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(http.StatusNotFound)
			value, err = AsError(err), nil
		}
		reply(w, value, err)
	}
}

func (s *Server) page(ctx context.Context, sel jobs.Selection) (_ any, err error) {
	sel.Limit = min(cmp.Or(sel.Limit, defaultPage), maxPage)
	sel.MaxBody = min(cmp.Or(sel.MaxBody, defaultPageBody), maxPageBody)
	page := Page{Jobs: []jobs.Job{}}
	page.Progress, err = s.Jobs.List(ctx, sel, func(jobs.Progress) {}, func(job *jobs.Job) error {
		page.Jobs = append(page.Jobs, *job)
		return nil
	})
	return page, err
}

// operate serves an operation that may take long, with a line now and then on its progress.
func operate(run operation) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var sel jobs.Selection
		if !decode(w, r, MaxBatch, &sel) {
			return
		}
		answer := newLines(w)
		result, err := run(r.Context(), sel, func(p jobs.Progress) { _ = answer.send(JobEvent{Progress: &p}) })
		_ = answer.send(JobEvent{Progress: &result, Done: true, Error: AsError(err)})
	}
}

// list sends any number of jobs, each as a line of an export. It does not flush after each, as lines.send would.
func (s *Server) list(w http.ResponseWriter, r *http.Request) {
	operate(func(ctx context.Context, sel jobs.Selection, report func(jobs.Progress)) (jobs.Progress, error) {
		out := bufio.NewWriterSize(w, streamBuffer)
		defer out.Flush()
		return s.Jobs.Export(ctx, sel, func(p jobs.Progress) {
			_ = out.Flush() // or the report would land inside a job
			report(p)
		}, out)
	})(w, r)
}

// put stores jobs in order, each in the queue of its tube.
func (s *Server) put(w http.ResponseWriter, r *http.Request) {
	var batch []queue.NewJob
	if !readRequest(w, r, 2*(MaxJobSize+MaxBatch), func(body io.Reader) error {
		data := bytes.NewBuffer(make([]byte, 0, min(r.ContentLength, 2*MaxBatch)+bytes.MinRead))
		_, err := data.ReadFrom(body)
		if err == nil {
			batch, err = decodeBatch(data.Bytes())
		}
		return err
	}) {
		return
	}
	place := jobs.Place{Queue: r.URL.Query().Get("queue"), Pool: r.URL.Query().Get("pool")}
	ids, err := s.Jobs.Put(r.Context(), place, batch)
	reply(w, PutResult{IDs: ids, Error: AsError(err)}, nil)
}
