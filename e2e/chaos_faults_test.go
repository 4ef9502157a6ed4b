package e2e

import (
	"io"
	"maps"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strconv"
	"syscall"
	"time"

	"github.com/beanrow/beanrow/supervisor"
)

type fault struct {
	name   string
	strike func()
}

// faults lists what can happen on this queue. A frozen beanrow cannot keep its leases, except from itself.
func (c *chaos) faults(stops bool) []fault {
	faults := []fault{
		{"kill worker", c.killWorker},
		{"freeze worker", c.freezeWorker},
		{"restart", func() { c.order("restart") }},
		{"reload", func() { c.rewrite(); c.order("reload") }},
		{"scale", c.scale},
		{"pause", func() { c.order("pause"); c.order("resume") }},
	}
	freeze := func() { c.suspend(c.ward().Signal) }
	if c.server == nil {
		faults = append(faults, fault{"freeze beanrow", freeze})
	} else {
		outage := func(name string, strike func()) fault { return fault{name, func() { c.during("outage", strike) }} }
		faults = append(faults,
			outage("freeze beanrow", freeze),
			outage("cut connections", c.link.Cut),
			outage("kill queue", func() { c.server.Kill(); c.server.Start() }),
			outage("freeze queue", func() { c.suspend(func(sig os.Signal) error { c.server.Signal(sig); return nil }) }),
		)
	}
	if stops {
		faults = append(faults,
			fault{"kill guardian", func() { c.crash(c.beanrow.cmd.Process) }},
			fault{"kill supervisor", func() { c.crash(c.ward()) }},
			fault{"stop and start", func() { c.beanrow.stop(); c.launch() }},
		)
	}
	return faults
}

// strike picks among the faults that have struck least, so that even a short run has each kind.
func (c *chaos) strike(faults []fault) {
	c.random.Shuffle(len(faults), func(i, j int) { faults[i], faults[j] = faults[j], faults[i] })
	f := slices.MinFunc(faults, func(a, b fault) int { return c.struck[a.name] - c.struck[b.name] })
	c.struck[f.name]++
	f.strike()
	for pool, wanted := range c.scales {
		if c.limits[pool] > wanted && len(c.beanrow.pool(pool).Workers) <= wanted {
			c.limit(pool, wanted)
		}
	}
}

func (c *chaos) during(kind string, strike func()) {
	c.note("fault %s", kind)
	strike()
	c.note("calm")
}

// order gives a command and moves on while it is still at work, so that it meets the next faults.
func (c *chaos) order(args ...string) {
	if r := c.try(append(args, "--timeout", "300ms")...); r.code > 1 {
		c.wantCode(r, 0)
	}
}

func (c *chaos) scale() {
	pool := slices.Sorted(maps.Keys(chaosShares))[c.random.IntN(len(chaosShares))]
	c.scales[pool] = 1 + c.random.IntN(4)
	c.limit(pool, max(c.limits[pool], c.scales[pool]))
	c.order("scale", pool, strconv.Itoa(c.scales[pool]))
}

// victim returns a worker of a pool chosen at random, or of another where that has none just now.
func (c *chaos) victim() *os.Process {
	choice, pid := c.random.IntN(1000), 0
	c.await("there is a worker", func() bool {
		choice++
		pools := c.beanrow.status().Pools
		if workers := pools[choice%len(pools)].Workers; len(workers) > 0 {
			pid = workers[choice/len(pools)%len(workers)].Pid
		}
		return pid > 0
	})
	victim, err := os.FindProcess(pid) // on Linux this holds the process, and not only its number
	c.check(err)
	return victim
}

func (c *chaos) killWorker() {
	victim := c.victim()
	c.during("kill "+strconv.Itoa(victim.Pid), func() {
		_ = victim.Kill()
		c.await("the worker is dead", func() bool { return !alive(victim.Pid) })
	})
}

func (c *chaos) freezeWorker() {
	victim, length := c.victim(), time.Duration(c.random.Int64N(int64(chaosLease*3/2)))
	_ = victim.Signal(syscall.SIGSTOP)
	c.frozen.Go(func() {
		time.Sleep(length)
		_ = victim.Signal(syscall.SIGCONT)
	})
}

// suspend freezes something for a moment, and now and then for longer than a lease.
func (c *chaos) suspend(signal func(os.Signal) error) {
	length := time.Duration(c.random.IntN(500)) * time.Millisecond
	if c.random.IntN(12) == 0 {
		length += chaosLease + time.Second
	}
	c.check(signal(syscall.SIGSTOP))
	time.Sleep(length)
	c.check(signal(syscall.SIGCONT))
}

// ward is the supervisor's process, the guardian's child.
func (c *chaos) ward() *os.Process {
	ward, err := os.FindProcess(descendants(c.beanrow.cmd.Process.Pid)[0])
	c.check(err)
	return ward
}

func (c *chaos) crash(victim *os.Process) {
	c.during("crash", func() {
		c.check(victim.Kill())
		c.await("no process is left", func() bool { return !c.beanrow.running() && len(c.processes()) == 0 })
	})
	c.launch()
}

// footprint is what the supervisor holds, by the names of its metrics.
type footprint map[string]float64

var footprintSeries = regexp.MustCompile(`(?m)^(process_resident_memory_bytes|process_open_fds|go_goroutines) (.+)$`)

// footprint is taken at rest, with each pool at the file's size.
func (c *chaos) footprint() footprint {
	for pool := range chaosShares {
		c.scales[pool] = chaosNumprocs
		c.limit(pool, max(c.limits[pool], chaosNumprocs))
		c.must("scale", pool, "auto")
	}
	c.must("restart", "--wait-drained")
	for pool := range chaosShares {
		c.beanrow.awaitPool(pool, "is at rest", func(p supervisor.PoolStatus) bool {
			return len(p.Workers) == chaosNumprocs && len(inState(p, "idle")) == chaosNumprocs
		})
	}
	answer, err := http.Get("http://" + c.http + "/metrics")
	c.check(err)
	defer answer.Body.Close()
	page, err := io.ReadAll(answer.Body)
	c.check(err)
	found := footprint{}
	for _, match := range footprintSeries.FindAllSubmatch(page, -1) {
		found[string(match[1])], err = strconv.ParseFloat(string(match[2]), 64)
		c.check(err)
	}
	return found
}

// wantFlat allows for what is bounded but fills slowly: the log's history, and pools of connections and buffers.
func (c *chaos) wantFlat(before, after footprint) {
	for series, slack := range map[string]float64{
		"process_resident_memory_bytes": before["process_resident_memory_bytes"], "process_open_fds": 25, "go_goroutines": 25,
	} {
		c.Logf("%s: %.0f, then %.0f", series, before[series], after[series])
		if after[series] == 0 || after[series] > before[series]+slack {
			c.Errorf("%s is not flat", series)
		}
	}
}
