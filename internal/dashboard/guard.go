package dashboard

import (
	"context"
	"crypto/subtle"
	"encoding/json"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"time"

	"github.com/beanrow/beanrow/internal/control"
)

// tokenHeader is not Authorization, which a reverse proxy may use for a password of its own.
const tokenHeader = "Beanrow-Token"

// guard decides who gets an answer.
type guard struct {
	host   string
	public *url.URL
	token  func() string
}

// checkSite refuses what another site makes a browser send.
func (g guard) checkSite(next http.Handler) http.Handler {
	const fix = "if that is a name of this host or of a reverse proxy, set http.url to the dashboard's address there"
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch origin := r.Header.Get("Origin"); {
		case !g.knows((&url.URL{Host: r.Host}).Hostname()):
			refuse(w, http.StatusForbidden, fmt.Sprintf("the dashboard is not served as %.80q; %s", r.Host, fix))
		case origin != "" && !g.trusts(origin, r.Host):
			refuse(w, http.StatusForbidden, fmt.Sprintf("the dashboard takes no requests from %.80q; %s", origin, fix))
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// knows rejects a name whose owner could have pointed it at this listener. Nobody can do that with an IP address.
func (g guard) knows(name string) bool {
	_, notAddress := netip.ParseAddr(name)
	return notAddress == nil || name != "" && (strings.EqualFold(name, "localhost") ||
		strings.EqualFold(name, g.host) || strings.EqualFold(name, g.public.Hostname()))
}

func (g guard) trusts(origin, host string) bool {
	usualPort := map[string]string{"http": ":80", "https": ":443"}[g.public.Scheme]
	return strings.EqualFold(origin, "http://"+host) ||
		strings.EqualFold(origin, g.public.Scheme+"://"+strings.TrimSuffix(g.public.Host, usualPort))
}

// checkToken also ends a stream whose token has been revoked since it began.
func (g guard) checkToken(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		given := r.Header.Get(tokenHeader)
		if !g.admits(given) {
			refuse(w, http.StatusUnauthorized, `the token is missing or wrong; "beanrow dashboard" prints the link`)
			return
		}
		ctx, cancel := context.WithCancel(r.Context())
		defer cancel()
		go func() {
			defer cancel()
			for tick := time.Tick(2 * time.Second); ; {
				select {
				case <-ctx.Done():
					return
				case <-tick:
					if !g.admits(given) {
						return
					}
				}
			}
		}()
		next.ServeHTTP(w, r.WithContext(ctx))
	})
}

func (g guard) admits(given string) bool {
	return given != "" && subtle.ConstantTimeCompare([]byte(given), []byte(g.token())) == 1
}

func refuse(w http.ResponseWriter, code int, message string) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(code)
	_ = json.NewEncoder(w).Encode(control.Error{Message: message}) // the client has gone
}
