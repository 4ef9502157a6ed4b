package supervisor

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/beanrow/beanrow/config"
	"github.com/beanrow/beanrow/queue"
)

// Stranded describes the waiting jobs that changes to the pools leave without one to work on them.
func (s *Supervisor) Stranded(ctx context.Context, next *config.Config, changes []Change) (warnings []string) {
	ctx, cancel := context.WithTimeout(ctx, time.Second) // a queue that is away must not hold up the reload
	defer cancel()
	for _, p := range s.list() {
		p.mu.Lock()
		old, source := p.cfg, p.source
		p.mu.Unlock()
		leaves := func(c Change) bool { return c.Pool == p.name && (c.Effect == Removed || c.Effect == Replaced) }
		if source == nil || len(old.Tubes) == 0 || !slices.ContainsFunc(changes, leaves) {
			continue
		}
		tubes, _ := source.broker.Stats(ctx, source.tubes)
		for _, t := range tubes {
			serves := func(pool config.Pool) bool {
				return reflect.DeepEqual(pool.Queue, old.Queue) &&
					slices.ContainsFunc(pool.Tubes, func(entry string) bool { return queue.Match(entry, t.Tube) })
			}
			if waiting := t.Ready + t.Delayed; waiting > 0 && !slices.ContainsFunc(next.Pools, serves) {
				warnings = append(warnings, fmt.Sprintf("the tube %q on %s keeps %s that no pool in the file works on",
					t.Tube, source.name, english.Plural(waiting, "waiting job", "")))
			}
		}
	}
	return warnings
}
