// Package redisurl reads and writes the URL of a Redis queue. It stands apart from the queue so that the config can
// check a URL without a Redis client.
package redisurl

import (
	"cmp"
	"net/url"
	"strconv"
	"strings"
	"time"
)

// Layout says which keys hold a tube's jobs.
type Layout string

// The layouts.
const (
	List    Layout = "list"    // a plain list that producers LPUSH to
	Laravel Layout = "laravel" // the keys of Laravel's Redis queue
)

// URL is all that can be said about a Redis queue. A zero field means the default.
type URL struct {
	Addrs    []string // "host:port" of the server, or of some sentinels or cluster nodes
	Socket   string   // in place of Addrs
	Cluster  bool
	Master   string // the name that the sentinels at Addrs know the master by
	User     string
	Password string
	Database int

	SentinelUser     string
	SentinelPassword string

	TLS        bool
	CA         string // path of the certificates to trust in place of the system's
	Cert, Key  string // paths of the client's certificate and its key
	ServerName string // the name in the server's certificate, where that is not its host
	Unverified bool   // accepts any certificate

	Layout    Layout
	Prefix    string            // goes before the name of a tube's list
	DelaySet  string            // where "*" stands for the key of the list
	DelaySets map[string]string // the delay sets of single tubes
	Lease     time.Duration     // how long a job stays with a host that has gone silent; Laravel's retry_after
}

// Is reports whether text is meant as the URL of a Redis queue.
func Is(text string) bool {
	scheme, _, _ := strings.Cut(strings.ToLower(text), ":")
	return strings.HasPrefix(scheme, "redis") || strings.HasPrefix(scheme, "valkey")
}

// String returns the address for a log, without user, passwords or options.
func (u URL) String() string {
	return u.scheme() + "://" + u.place()
}

// Encode returns the whole URL, passwords included. Equal settings give equal text.
func (u URL) Encode() string {
	text := u.scheme() + "://"
	if u.User != "" || u.Password != "" {
		text += url.UserPassword(u.User, u.Password).String() + "@"
	}
	text += u.place()

	query := url.Values{}
	for name, field := range u.textOptions() {
		if *field != "" {
			query.Set(name, *field)
		}
	}
	for tube, key := range u.DelaySets {
		query.Set(delaySetOf+tube, key)
	}
	if u.Layout == Laravel {
		query.Set("layout", string(Laravel))
	}
	if u.Lease != 0 {
		query.Set("lease", u.Lease.String())
	}
	if u.Unverified {
		query.Set("verify", "false")
	}
	if u.Socket != "" && u.Database != 0 {
		query.Set("db", strconv.Itoa(u.Database))
	}
	return strings.TrimSuffix(text+"?"+query.Encode(), "?")
}

const delaySetOf = "delay_set."

func (u *URL) textOptions() map[string]*string {
	return map[string]*string{
		"prefix": &u.Prefix, "delay_set": &u.DelaySet,
		"ca": &u.CA, "cert": &u.Cert, "key": &u.Key, "server_name": &u.ServerName,
		"sentinel_user": &u.SentinelUser, "sentinel_password": &u.SentinelPassword,
	}
}

func (u URL) scheme() string {
	scheme := "redis"
	if u.TLS {
		scheme = "rediss"
	}
	switch {
	case u.Socket != "":
		return scheme + "+unix"
	case u.Cluster:
		return scheme + "+cluster"
	case u.Master != "":
		return scheme + "+sentinel"
	}
	return scheme
}

func (u URL) place() string {
	if u.Socket != "" {
		return strings.ReplaceAll((&url.URL{Path: u.Socket}).EscapedPath(), "@", "%40")
	}
	place := cmp.Or(strings.Join(u.Addrs, ","), "127.0.0.1:6379")
	if u.Master != "" {
		place += "/" + strings.ReplaceAll(url.PathEscape(u.Master), "@", "%40")
	}
	if !u.Cluster || u.Database != 0 {
		place += "/" + strconv.Itoa(u.Database)
	}
	return place
}
