package dashboard

import (
	"log/slog"
	"net/http"
	"net/http/httputil"

	"github.com/beanrow/beanrow/internal/control"
)

// Proxy is the API of an instance in another process. It outlasts a restart of that instance.
func Proxy(client *control.Client) http.Handler {
	return &httputil.ReverseProxy{
		Transport: client.Transport(),
		Rewrite:   func(r *httputil.ProxyRequest) { r.Out.URL.Scheme, r.Out.URL.Host = "http", "beanrow" },
		ErrorLog:  slog.NewLogLogger(slog.DiscardHandler, slog.LevelDebug),
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, _ error) {
			refuse(w, http.StatusBadGateway, control.ErrNotRunning.Error())
		},
	}
}
