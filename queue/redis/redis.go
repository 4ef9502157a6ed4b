// Package redis keeps jobs in Redis or Valkey: in plain lists, or in the keys of Laravel's queue.
//
// Each change of a job's state is one Lua script, and the layouts differ only in the Lua functions that those scripts
// call. Consumers own no connection. One lookout for the whole Queue blocks on the empty lists, and wakes a consumer
// when there is work for it.
package redis

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync/atomic"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"github.com/beanrow/beanrow/queue"
	"github.com/beanrow/beanrow/queue/redis/redisurl"
)

// Layout says which keys hold a tube's jobs.
type Layout = redisurl.Layout

// The layouts.
const (
	List    = redisurl.List
	Laravel = redisurl.Laravel
)

// Options override what the URL says. To build a URL from its parts, fill in a redisurl.URL and call Encode.
type Options struct {
	Layout     Layout        // List by default
	Prefix     string        // goes before a tube's name, or before Laravel's "queues:"
	Lease      time.Duration // Laravel's retry_after; one minute by default
	MaxJobSize int64         // 64 MB by default
	Logger     *slog.Logger
}

// patience bounds one request, so that a frozen server is noticed.
const patience = 4 * time.Second

// Queue is a queue.Queue in Redis.
type Queue struct {
	url        redisurl.URL
	maxJobSize int64
	log        *slog.Logger
	client     goredis.UniversalClient
	scripts    scripts
	lookout    *lookout
	unlisted   atomic.Int64 // jobs that Remove has taken out of lists, which shifts the place of a Scan
}

var _ queue.Queue = (*Queue)(nil)

// New returns the queue at a URL. It connects when it is first used.
func New(rawURL string, options Options) (*Queue, error) {
	u, err := redisurl.Parse(rawURL)
	if err != nil {
		return nil, err
	}
	u.Layout = cmp.Or(options.Layout, u.Layout, List)
	u.Prefix = cmp.Or(options.Prefix, u.Prefix)
	u.Lease = cmp.Or(options.Lease, u.Lease, queue.DefaultTTR)
	if err := u.Check(); err != nil {
		return nil, err
	}
	q := &Queue{
		url:        u,
		maxJobSize: cmp.Or(options.MaxJobSize, 64<<20),
		log:        cmp.Or(options.Logger, slog.New(slog.DiscardHandler)),
		client:     newClient(u, maxConnections, 0),
		scripts:    newScripts(u.Layout),
	}
	q.lookout = newLookout(q)
	return q, nil
}

// Close ends the connections. Consumers are closed first.
func (q *Queue) Close() error {
	err := errors.Join(q.client.Close(), q.lookout.close())
	if errors.Is(err, goredis.ErrClosed) {
		return nil
	}
	return err
}

// EvictionWarning says how the server's maxmemory-policy can lose jobs, or is empty if it cannot.
func (q *Queue) EvictionWarning(ctx context.Context) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	var evicting atomic.Value
	err := q.eachMaster(ctx, func(ctx context.Context, server goredis.Cmdable) error {
		// Hosted servers refuse CONFIG, but not INFO.
		info, err := server.Info(ctx, "memory").Result()
		_, policy, _ := strings.Cut(info, "maxmemory_policy:")
		// The volatile policies take only keys that expire, and no key that holds a job does.
		if policy, _, _ = strings.Cut(policy, "\r"); strings.HasPrefix(policy, "allkeys") {
			evicting.Store(policy)
		}
		return err
	})
	if policy := evicting.Load(); policy != nil {
		return fmt.Sprintf("%s has maxmemory-policy %s, so it deletes whole tubes when its memory is full; "+
			"set maxmemory-policy to noeviction", q.url, policy), nil
	}
	return "", q.explain(err)
}

func (q *Queue) eachMaster(ctx context.Context, visit func(context.Context, goredis.Cmdable) error) error {
	if cluster, is := q.client.(*goredis.ClusterClient); is {
		return cluster.ForEachMaster(ctx, func(ctx context.Context, node *goredis.Client) error { return visit(ctx, node) })
	}
	return visit(ctx, q.client)
}
