package config

import (
	"maps"
	"slices"
	"time"

	"github.com/beanrow/beanrow/queue"
)

const daemonStopTimeout = 10 * time.Second

// poolDraft is a Pool while its keys are read.
type poolDraft struct {
	Pool
	rotation LogFile          // for both streams
	given    map[string]value // the keys that the pool or "defaults" sets
}

func newPoolDraft() *poolDraft {
	return &poolDraft{Pool: Pool{ExitCodes: map[int]queue.Action{0: queue.Delete, 65: queue.Bury}}}
}

// decodePool reads a pool twice, because its mode says which keys count, and its first slot goes into its templates.
func decodePool(v value, defaults map[string]value, source Source) Pool {
	v.pool = &poolFacts{name: v.name}
	counted := v.fromVariables
	first := draftPool(v, defaults, source, "")
	v.pool.firstSlot, v.fromVariables = first.FirstSlot, counted
	p := draftPool(v, defaults, source, first.Mode)
	p.fillByMode(v)
	p.check(v)
	for _, file := range []*LogFile{&p.Log.Stdout, &p.Log.Stderr} {
		if file.Path != "" {
			file.MaxSize, file.Backups = p.rotation.MaxSize, p.rotation.Backups
		}
	}
	return p.Pool
}

// draftPool lays a pool's keys over "defaults" and the presets. With a mode, it passes over the keys that it ignores.
func draftPool(v value, defaults map[string]value, source Source, mode Mode) *poolDraft {
	p := newPoolDraft()
	p.Name, p.Directory, p.Queue = v.name, v.dir, source
	keys := poolKeys(p)
	v.preset(keys)
	for i, k := range keys {
		if mode != "" && k.modes != nil && !slices.Contains(k.modes, mode) {
			keys[i].kind = kind{mayBeEmpty: true, set: func(value) error { return nil }}
			if entry, own := v.given[k.name]; own {
				entry.warnf("has no effect in %s mode", mode)
			}
		}
	}
	p.given = v.inherit(defaults, keys)
	v.decodeKeys(keys)
	maps.Copy(p.given, v.given)
	if mode != "" && mode != Laravel {
		p.Queue = p.Queue.withRedisKeys(p.given)
	}
	return p
}

func (p *poolDraft) has(path string) bool {
	_, found := p.given[path]
	return found
}

// fillByMode fills in the defaults that depend on the mode or on another key.
func (p *poolDraft) fillByMode(v value) {
	if slices.Contains(retryModes, p.Mode) && p.Tubes == nil && !v.failed(v.owner, "tubes", "mode") {
		p.Tubes = []string{p.Name}
		if err := queue.CheckTube(p.Name); err != nil {
			v.failf(`%w; rename the pool, or give it "tubes"`, err)
		}
	}
	if p.Mode == Daemon || p.Mode == Laravel && !p.has("timeout") {
		p.Timeout = 0
	}
	if p.Mode == Daemon {
		p.fillDaemon()
	}
	if p.Mode == Laravel {
		p.Retry.Attempts = 0
	}
	if p.Mode == Exec {
		if p.MaxMemory != 0 && (p.KillMemory == 0 || p.MaxMemory < p.KillMemory) {
			p.KillMemory = p.MaxMemory
		}
		p.MaxMemory = 0
	}
	if !p.has("retry.max_backoff") {
		p.Retry.MaxBackoff = max(p.Retry.MaxBackoff, p.Retry.Backoff)
	}
}

// fillDaemon chooses defaults under which a stop lets a Laravel worker finish its job.
func (p *poolDraft) fillDaemon() {
	_, covering := StopTimeoutFor(p.Command)
	if !p.has("stop_timeout") {
		p.StopTimeout = max(daemonStopTimeout, covering)
	}
	p.Daemon.KnowsJobTime = p.has("stop_timeout") || covering > 0
	if !p.has("signal_children") && Artisan(p.Command) == "queue:listen" {
		p.Daemon.SignalChildren = ChildrenNever // it ends at once, and the child that runs its job handles no signal
	}
}

// check applies the rules that span several keys.
func (p *poolDraft) check(v value) {
	if p.Command == nil && !v.failed(v.owner, "command") {
		v.failf(`"command" is missing`)
	}
	blame := func(path string) value {
		if entry, own := v.given[path]; own {
			return entry
		}
		v.path = path
		return v
	}
	switch {
	case v.failed(v.owner, "numprocs", "tubes"):
	case p.Numprocs.Min > p.Numprocs.Max:
		blame("numprocs").failf("min (%d) is above max (%d)", p.Numprocs.Min, p.Numprocs.Max)
	case p.Mode == Daemon && p.Numprocs.Min < p.Numprocs.Max && p.Tubes == nil:
		blame("numprocs").failf(`a daemon pool scales on the backlog of its "tubes"; name them, or give one number`)
	}
	if job, covering := StopTimeoutFor(p.Command); p.Mode == Daemon && p.StopTimeout < job {
		blame("stop_timeout").warnf("a job may run for %s, so a stop can kill it; make this %s", job, covering)
	}
	if p.Retry.Backoff > p.Retry.MaxBackoff {
		blame("retry").warnf("backoff is above max_backoff, so each retry waits %s", p.Retry.MaxBackoff)
	}
	if p.KillMemory != 0 && p.MaxMemory >= p.KillMemory {
		blame("max_memory").warnf("is not below kill_memory, so a worker is killed before it can be recycled")
	}
	if _, own := v.given["breaker.cooldown"]; own && p.Mode != Daemon && !p.has("breaker.failures") &&
		p.Breaker.Failures == 0 {
		blame("breaker").warnf(`stays off without "failures"`)
	}
}
