package dashboard

import (
	"log/slog"
	"net/http"
	"net/http/httputil"

	"github.com/beanrow/beanrow/internal/control"
)

// Proxy is the API of an instance in another process. It outlasts a restart of that instance.
func Proxy(client *control.Client) http.Handler {
	proxy := &httputil.ReverseProxy{
		Transport: client.Transport(),
		Rewrite:   func(r *httputil.ProxyRequest) { r.Out.URL.Scheme, r.Out.URL.Host = "http", "beanrow" },
		ErrorLog:  slog.NewLogLogger(slog.DiscardHandler, slog.LevelDebug),
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, _ error) {
			refuse(w, http.StatusBadGateway, control.ErrNotRunning.Error())
		},
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// Otherwise a quick first line of progress closes the request's body under the transport, which then hangs up.
		_ = http.NewResponseController(w).EnableFullDuplex()
		proxy.ServeHTTP(w, r)
	})
}
