package config

import (
	"slices"

	"github.com/beanrow/beanrow/queue/redis/redisurl"
)

// checkWhole applies the rules that span several pools.
func (c *Config) checkWhole(top value, entries []value) {
	needed, spare, bundled := 0, 0, c.UsesBundled()
	for i, pool := range c.Pools {
		if needed += pool.Numprocs.Min; pool.Numprocs.Min == 0 && pool.Numprocs.Max > 0 {
			spare = 1 // the pools that may have no worker can take turns with one
		}
		if pool.Mode == Daemon && pool.Tubes != nil && pool.Queue.IsBundled() && !bundled &&
			!top.failed(entries[i].owner, "queue") && !top.failed("", "queue") {
			entries[i].failf(`say in which queue its "tubes" are: "queue: beanstalkd://HOST", or "queue: bundled" ` +
				"at the top of the file")
		}
	}
	c.checkDelaySets(entries)
	if c.MaxWorkers > 0 && needed+spare > c.MaxWorkers {
		top.given["max_workers"].failf("the pools need at least %d workers together; raise it, or lower their numprocs",
			needed+spare)
	}
}

// checkDelaySets refuses the Redis lists a and {a} side by side. Producers delay the jobs of both in {a}:delayed, so
// each would get some of the other's.
func (c *Config) checkDelaySets(entries []value) {
	for i, pool := range c.Pools {
		if !pool.Queue.IsRedis() || pool.Mode == Laravel {
			continue
		}
		u, _ := redisurl.Parse(pool.Queue.URLs[0])
		if u.Layout == redisurl.Laravel || u.Prefix != "" || u.DelaySet != "" {
			continue
		}
		for _, tube := range pool.Tubes {
			braced := "{" + tube + "}"
			if u.DelaySets[tube] == "" && u.DelaySets[braced] == "" && slices.ContainsFunc(c.Pools, func(p Pool) bool {
				return slices.Equal(p.Queue.URLs, pool.Queue.URLs) && slices.Contains(p.Tubes, braced)
			}) {
				entries[i].failf("the tubes %[1]s and %[2]s would share the delay set %[2]s:delayed; rename one, or add "+
					"?delay_set.%[1]s=KEY to the queue's URL", tube, braced)
			}
		}
	}
}
