package app

import (
	"errors"
	"log/slog"
	"net"
	"net/url"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/beanrow/beanrow/config"
	"github.com/beanrow/beanrow/internal/state"
	"github.com/beanrow/beanrow/queue"
	"github.com/beanrow/beanrow/queue/beanstalkd"
	"github.com/beanrow/beanrow/queue/redis"
	"github.com/beanrow/beanrow/queue/shards"
)

// Queues opens each queue once. It is the only place that knows which kinds there are.
type Queues struct {
	log *slog.Logger
	dir state.Dir

	mu   sync.Mutex
	open []openQueue
	own  []net.Addr // where the bundled queue listens
}

type openQueue struct {
	source config.Source
	queue  queue.Queue
}

// errNoBundled means that the bundled queue was asked for where it does not run.
var errNoBundled = errors.New(`the bundled queue does not run here; "queue: bundled" in the file starts it`)

// NewQueues returns a Queues with none open. What a server cannot store about its jobs is kept in dir.
func NewQueues(log *slog.Logger, dir state.Dir) *Queues { return &Queues{log: log, dir: dir} }

// Open returns the queue at an address. It does no I/O.
func (q *Queues) Open(source config.Source) (queue.Queue, error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	reached := func(own net.Addr) bool { return reaches(source.URLs[0], own) }
	if len(source.URLs) == 1 && slices.ContainsFunc(q.own, reached) {
		source = config.BundledSource()
	}
	for _, open := range q.open {
		if reflect.DeepEqual(open.source, source) {
			return open.queue, nil
		}
	}
	opened, err := q.connect(source)
	if err != nil {
		return nil, err
	}
	if forgetful, ok := opened.(interface{ KeepReasonsIn(dir string) }); ok && q.dir != "" {
		forgetful.KeepReasonsIn(string(q.dir))
	}
	q.open = append(q.open, openQueue{source, opened})
	return opened, nil
}

func (q *Queues) connect(source config.Source) (queue.Queue, error) {
	if source.IsBundled() {
		return nil, errNoBundled
	}
	if source.IsRedis() {
		return redis.New(source.URLs[0], redis.Options{Logger: q.log})
	}
	if len(source.URLs) > 1 {
		return shards.New(source.URLs, q.log)
	}
	return beanstalkd.New(source.URLs[0], q.log)
}

// reaches reports whether a beanstalkd URL is plainly that of a listener. One that only DNS could tell takes TCP.
func reaches(rawURL string, listener net.Addr) bool {
	u, err := url.Parse(rawURL)
	tcp, isTCP := listener.(*net.TCPAddr)
	switch {
	case err != nil:
		return false
	case !isTCP:
		return u.Scheme == "beanstalkd+unix" && u.Path == listener.String()
	case u.Scheme != "beanstalkd" || u.Port() != strconv.Itoa(tcp.Port):
		return false
	}
	host := net.ParseIP(u.Hostname())
	if strings.EqualFold(u.Hostname(), "localhost") {
		host = net.IPv4(127, 0, 0, 1)
	}
	return host.Equal(tcp.IP) || tcp.IP.IsUnspecified() && host.IsLoopback()
}

func (q *Queues) addBundled(bundled queue.Queue, listeners []net.Listener) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, listener := range listeners {
		q.own = append(q.own, listener.Addr())
	}
	q.open = append(q.open, openQueue{config.BundledSource(), bundled})
}

// Close closes all that are open.
func (q *Queues) Close() (err error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, open := range q.open {
		err = errors.Join(err, open.queue.Close())
	}
	return err
}
