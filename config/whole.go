package config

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
	if c.MaxWorkers > 0 && needed+spare > c.MaxWorkers {
		top.given["max_workers"].failf("the pools need at least %d workers together; raise it, or lower their numprocs",
			needed+spare)
	}
}
