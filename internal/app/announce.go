package app

import (
	"cmp"
	"fmt"
	"os"

	"github.com/beanrow/beanrow/config"
	"github.com/beanrow/beanrow/internal/state"
	"github.com/beanrow/beanrow/queue"
	"github.com/beanrow/beanrow/queue/bundled"
)

// announce says where things are, and warns of whatever could strand jobs or mix them up.
func (a *app) announce(previous state.Holder) {
	attrs := []any{"version", a.Version, "pid", a.Pid, "state_dir", string(a.dir)}
	if a.configPath != "" {
		attrs = append(attrs, "config", a.configPath)
	}
	a.log.Info("beanrow is starting", attrs...)
	for _, warning := range a.Config.Warnings {
		a.log.Warn(warning.Error())
	}
	if previous.Config != "" && a.configPath != "" && !SameFile(previous.Config, a.configPath) {
		a.log.Warn(`another configuration last used this state directory; give each project a "name" of its own`,
			"other", previous.Config)
	}

	h := a.bundled()
	if h == nil {
		if bundled.HoldsJobs(a.dir.Queue()) {
			a.log.Warn("the bundled queue holds jobs, but this configuration does not start it", "log", a.dir.Queue())
		}
		return
	}
	a.log.Info("the bundled queue is ready", "listen", cmp.Or(h.address(), "off"))
	if previous.Pid == 0 {
		for _, other := range a.dir.Neighbours() {
			if bundled.HoldsJobs(other.Queue()) {
				a.log.Warn(`this state directory is new, while the one beside it holds jobs; was "name" changed?`,
					"other", string(other))
			}
		}
	}
	for _, pool := range a.Config.Pools {
		if len(pool.Tubes) > 0 && !queue.IsPattern(pool.Tubes[0]) {
			a.log.Info(fmt.Sprintf("to put a job, run: %s put %s BODY", a.Invocation, config.Quote(pool.Tubes[0])))
			break
		}
	}
}

// SameFile reports whether two paths name one configuration.
func SameFile(a, b string) bool {
	first, _ := os.Stat(a)
	second, _ := os.Stat(b)
	return a == b || os.SameFile(first, second)
}
