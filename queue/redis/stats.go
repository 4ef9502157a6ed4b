package redis

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"sync"

	goredis "github.com/redis/go-redis/v9"

	"github.com/beanrow/beanrow/queue"
)

// Stats implements queue.Broker.
func (q *Queue) Stats(ctx context.Context, entries []string) ([]queue.Stats, error) {
	if err := q.checkEntries(entries); err != nil {
		return nil, err
	}
	var tubes []string
	var keys [][]string
	listed := map[string]bool{}
	for _, entry := range entries {
		matches := []string{entry}
		if queue.IsPattern(entry) {
			var err error
			if matches, err = q.discover(ctx, entry); err != nil {
				return nil, err
			}
		}
		for _, tube := range matches {
			if !listed[tube] {
				tubes, keys, listed[tube] = append(tubes, tube), append(keys, q.keysOf(tube)), true
			}
		}
	}
	replies, errs := q.runEach(ctx, q.scripts.stats, keys)
	if err := cmp.Or(errs...); err != nil {
		return nil, err
	}
	stats := make([]queue.Stats, len(tubes))
	for i, r := range replies {
		stats[i] = queue.Stats{
			Tube: tubes[i], Ready: r.number(0), Delayed: r.number(1), Reserved: r.number(2), Buried: r.number(3),
			Deleted: int64(r.number(4)), Oldest: r.duration(5),
		}
	}
	return stats, nil
}

var globEscaper = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`)

// discover returns the tubes that match a pattern and hold jobs. Producers keep no register of tubes, so it has to go
// through the names of all keys.
func (q *Queue) discover(ctx context.Context, pattern string) ([]string, error) {
	glob := "*" + globEscaper.Replace(q.listOf("")) + pattern + "*"
	var mu sync.Mutex
	found := map[string]bool{}
	for tube := range q.url.DelaySets {
		if queue.Match(pattern, tube) {
			found[tube] = true
		}
	}
	scan := func(server goredis.Cmdable, kind string, cursor uint64) (uint64, error) {
		ctx, cancel := context.WithTimeout(ctx, patience)
		defer cancel()
		keys, cursor, err := server.ScanType(ctx, cursor, glob, 1000, kind).Result()
		mu.Lock()
		defer mu.Unlock()
		for _, key := range keys {
			if tube, ok := q.tubeOf(key, kind == "list"); ok && queue.Match(pattern, tube) {
				found[tube] = true
			}
		}
		return cursor, err
	}
	// This context bounds only the search for the masters.
	finding, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	err := q.eachMaster(finding, func(_ context.Context, server goredis.Cmdable) error {
		for _, kind := range []string{"list", "zset"} {
			cursor, err := scan(server, kind, 0)
			for err == nil && cursor != 0 {
				cursor, err = scan(server, kind, cursor)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
	return slices.Sorted(maps.Keys(found)), q.explain(err)
}
