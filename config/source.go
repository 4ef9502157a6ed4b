package config

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/url"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/beanrow/beanrow/queue"
	"github.com/beanrow/beanrow/queue/redis/redisurl"
)

// BundledSource returns the address of the bundled queue.
func BundledSource() Source { return Source{URLs: []string{Bundled}} }

// IsBundled reports whether the jobs are kept in the queue inside beanrow.
func (s Source) IsBundled() bool {
	return slices.Equal(s.URLs, []string{Bundled})
}

// IsRedis reports whether the jobs are kept in Redis. The one URL then holds all of the queue's settings.
func (s Source) IsRedis() bool {
	return len(s.URLs) == 1 && redisurl.Is(s.URLs[0])
}

// String returns the addresses for a log. It leaves out the user and the query, where passwords go.
func (s Source) String() string {
	shown := make([]string, len(s.URLs))
	for i, raw := range s.URLs {
		if server, err := redisurl.Parse(raw); err == nil {
			shown[i] = server.String()
			continue
		}
		address, err := url.Parse(raw)
		if err != nil || address.Opaque != "" {
			shown[i] = "(unreadable URL)"
			continue
		}
		shown[i] = (&url.URL{Scheme: address.Scheme, Host: address.Host, Path: address.Path}).String()
	}
	return strings.Join(shown, ",")
}

// UsesBundled reports whether the bundled queue must start. Daemon and laravel pools alone never start it, so that it
// cannot take the port of a beanstalkd that they use.
func (c *Config) UsesBundled() bool {
	puts := slices.ContainsFunc(c.Schedules, func(s Schedule) bool { return s.Tube != "" })
	if c.Queue.IsBundled() && (c.Queue.Selected || puts) {
		return true
	}
	return slices.ContainsFunc(c.Pools, func(p Pool) bool {
		return (p.Mode == Exec || p.Mode == Stream) && p.Queue.IsBundled()
	})
}

// ParseSource reads the URL of a queue that the file does not name, and checks that it can have the tubes.
func ParseSource(address string, tubes []string) (Source, error) {
	source, err := parseSource([]string{address})
	for _, tube := range tubes {
		err = cmp.Or(err, source.checkPattern(tube))
	}
	return source, err
}

// parseSource reads the addresses of a queue. No error quotes an address, which may hold a password.
func parseSource(entries []string) (Source, error) {
	// A flag or a variable cannot hold a list, so it separates shards with commas.
	if len(entries) == 1 && strings.HasPrefix(strings.ToLower(strings.TrimSpace(entries[0])), "beanstalkd") {
		entries = strings.Split(entries[0], ",")
	}
	const maxShards = 100
	if len(entries) > maxShards {
		return Source{}, fmt.Errorf("there are more servers than the limit of %d", maxShards)
	}
	var urls []string
	for _, entry := range entries {
		address, err := normalizeURL(strings.TrimSpace(entry))
		switch {
		case err != nil:
			return Source{}, err
		case len(entries) > 1 && !strings.HasPrefix(address, "beanstalkd"):
			return Source{}, errors.New("only beanstalkd servers can be listed together")
		case slices.Contains(urls, address):
			return Source{}, fmt.Errorf("%s is listed twice", address)
		}
		urls = append(urls, address)
	}
	if len(urls) == 0 {
		return Source{}, errNotAQueue
	}
	return Source{URLs: urls}, nil
}

var errNotAQueue = errors.New("write bundled, beanstalkd://HOST:PORT, beanstalkd+unix:///PATH or redis://HOST:PORT")

// normalizeURL gives each server one spelling, so that equal addresses compare equal.
func normalizeURL(raw string) (string, error) {
	if strings.EqualFold(raw, Bundled) {
		return Bundled, nil
	}
	if redisurl.Is(raw) {
		server, err := redisurl.Parse(raw)
		return server.Encode(), err
	}
	address, err := url.Parse(raw)
	if err != nil || address.Opaque != "" {
		return "", fmt.Errorf("this is not a URL; %w", errNotAQueue)
	}
	switch address.Scheme {
	case "beanstalkd", "beanstalkd+unix":
		return normalizeBeanstalkd(address)
	}
	return "", fmt.Errorf("unknown kind of queue; %w", errNotAQueue)
}

func normalizeBeanstalkd(address *url.URL) (string, error) {
	if address.User != nil || address.RawQuery != "" || address.Fragment != "" {
		return "", errors.New("beanstalkd has no users, passwords or options; give only its address")
	}
	if address.Scheme == "beanstalkd+unix" {
		if address.Host != "" || !filepath.IsAbs(address.Path) {
			return "", errors.New("a socket needs an absolute path, as in beanstalkd+unix:///run/beanstalkd.sock")
		}
		return address.String(), nil
	}
	port, err := strconv.ParseUint(cmp.Or(address.Port(), "11300"), 10, 16)
	if err != nil || port == 0 || address.Hostname() == "" || strings.Contains(address.Host, ",") ||
		strings.Trim(address.Path, "/") != "" {
		return "", errors.New("write beanstalkd://HOST or beanstalkd://HOST:PORT, with a port from 1 to 65535")
	}
	host := net.JoinHostPort(address.Hostname(), strconv.FormatUint(port, 10))
	return (&url.URL{Scheme: address.Scheme, Host: host}).String(), nil
}

// redisKeys are options of a Redis URL that may also be keys beside it. The URL can come from a flag, which is read
// last, so withRedisKeys stores them.
func redisKeys() []key {
	return []key{
		{name: "layout", kind: word(new(bool), map[string]bool{"list": false, "laravel": true}),
			about: "Which keys hold the jobs on Redis. The default is `list`."},
		{name: "prefix", kind: plainText(new(string)),
			about: "Goes before the name of each tube's list on Redis."},
		{name: "delay_set", kind: plainText(new(string)),
			about: "The producers' delay set on Redis, with `*` for the list. The default is `{*}:delayed`."},
		{name: "lease", kind: positiveDuration(new(time.Duration)),
			about: "How soon the jobs of a dead host come back on Redis. The default is `60s`."},
	}
}

// withRedisKeys folds the keys under "queue" into the URL. They override its options, unless a flag gave those.
func (s Source) withRedisKeys(given map[string]value) Source {
	for _, k := range redisKeys() {
		entry, found := given["queue."+k.name]
		if !found || entry.failed(entry.owner, "queue") {
			continue
		}
		if !s.IsRedis() {
			entry.warnf("has no effect, because the queue is not on Redis")
			continue
		}
		if flag := given["queue"]; flag.verbatim && strings.Contains(flag.node.Value, k.name+"=") {
			continue
		}
		// Both were checked when they were read.
		server, _ := redisurl.Parse(s.URLs[0])
		text, _ := entry.text()
		if lease, err := ParseDuration(text); k.name == "lease" && err == nil {
			text = lease.String()
		}
		entry.fail(cmp.Or(server.Set(k.name, strings.TrimSpace(text)), server.Check()))
		s = Source{URLs: []string{server.Encode()}}
	}
	return s
}

// redisPunctuation hides what is usual in the names of Redis keys, and illegal on the other queues.
var redisPunctuation = strings.NewReplacer(":", "_", "{", "_", "}", "_")

// CheckAnyTube reports why a name is no tube on any kind of queue.
func CheckAnyTube(name string) error {
	if queue.CheckTube(redisPunctuation.Replace(name)) == nil {
		return nil
	}
	return queue.CheckTube(name)
}

func (s Source) checkPattern(tube string) error {
	if s.IsRedis() && queue.CheckPattern(redisPunctuation.Replace(tube)) == nil {
		return nil
	}
	return queue.CheckPattern(tube)
}
