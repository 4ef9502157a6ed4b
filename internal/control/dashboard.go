package control

import (
	"context"
	"fmt"
	"net/http"
	"strconv"

	"github.com/beanrow/beanrow/supervisor"
)

// Web is what the API needs for the dashboard and the probes.
type Web interface {
	// Link returns the address of the dashboard with its token, or "" where http.listen is off.
	Link() (string, error)
	// History returns the samples that were taken after a time.
	History(unixMilli int64) []Sample
	// State is that of Status, without a question to any queue.
	State() supervisor.State
}

// Sample is the whole instance at one moment, for the charts.
type Sample struct {
	At      int64               `json:"at"`   // Unix milliseconds
	Done    int64               `json:"done"` // since beanrow started, like Failed
	Failed  int64               `json:"failed"`
	Backlog *supervisor.Backlog `json:"backlog,omitempty"` // absent where a queue did not answer
}

func (s *Server) addWebRoutes(mux *http.ServeMux) {
	mux.HandleFunc("POST /api/link", func(w http.ResponseWriter, _ *http.Request) {
		link, err := s.Web.Link()
		reply(w, link, err)
	})
	mux.HandleFunc("GET /api/history", func(w http.ResponseWriter, r *http.Request) {
		since, _ := strconv.ParseInt(r.URL.Query().Get("since"), 10, 64)
		reply(w, s.Web.History(since), nil)
	})
	// The probes need no token, so they answer with one word.
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) {
		s.Web.State() // it takes each pool's lock, so a supervisor that is stuck does not answer
		fmt.Fprintln(w, "ok")
	})
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if state := s.Web.State(); state != supervisor.Running {
			http.Error(w, string(state), http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ok")
	})
}

// Link is Web.Link.
func (c *Client) Link(ctx context.Context) (link string, err error) {
	err = c.fetch(ctx, "/api/link", struct{}{}, &link)
	return link, err
}

// Transport carries any request to the instance.
func (c *Client) Transport() http.RoundTripper { return c.http.Transport }
