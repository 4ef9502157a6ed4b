package app

import (
	"cmp"
	"net"
	"net/http"

	"github.com/beanrow/beanrow/internal/control"
	"github.com/beanrow/beanrow/internal/dashboard"
	"github.com/beanrow/beanrow/supervisor"
)

// web is the HTTP listener, and what the dashboard needs with or without one. It implements control.Web.
type web struct {
	app      *app
	listener net.Listener // nil where http.listen is off
	token    dashboard.TokenFile
	history  *dashboard.History
}

// listen takes the port, so that one in use refuses the start before any worker has begun.
func (a *app) listen() (err error) {
	a.web = &web{app: a, token: dashboard.TokenFile{Path: a.dir.File("dashboard.token")}}
	a.web.history = dashboard.NewHistory(a.ctx, (&sampler{app: a}).take)
	if address := a.Config.HTTP.Listen; address != "" {
		a.web.listener, err = dashboard.Listen(address, "http.listen")
	}
	return err
}

// serve returns at once, with the function that ends all connections.
func (w *web) serve(api http.Handler) (stop func()) {
	a := w.app
	if w.listener == nil {
		return func() {}
	}
	w.history.Keep()
	host, _, _ := net.SplitHostPort(a.Config.HTTP.Listen)
	server := dashboard.NewServer(dashboard.Options{
		API: api, Token: w.token.Current, Host: host, URL: a.Config.HTTP.URL, Log: a.log,
	})
	go server.Serve(w.listener) //nolint:errcheck // it ends only when it is closed
	a.log.Info("serving HTTP; for the dashboard's link, run: "+a.Invocation+" dashboard", "listen", w.listener.Addr())
	return func() { _ = server.Close() }
}

func (w *web) Link() (string, error) {
	if w.listener == nil {
		return "", nil
	}
	token, err := w.token.Issue()
	return dashboard.Link(cmp.Or(w.app.Config.HTTP.URL, dashboard.Address(w.listener)), token), err
}

func (w *web) History(since int64) []control.Sample { return w.history.Since(since) }

func (w *web) State() supervisor.State {
	status := control.Status{Pools: w.app.supervisor.Glance()}
	w.app.judge(&status)
	return status.State
}
