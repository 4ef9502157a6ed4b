package supervisorctl

import (
	"errors"
	"slices"
	"strings"

	"github.com/beanrow/beanrow/config"
	"github.com/beanrow/beanrow/internal/control"
)

// order is a command's arguments, looked up before it acts.
type order struct {
	before     processes
	selections []selection
}

func (c *call) order(args []string) (order, error) {
	list, err := c.processes()
	list = list.where(func(p process) bool { return !p.pool.Removed })
	slices.SortStableFunc(list, func(a, b process) int { return a.pool.StartOrder - b.pool.StartOrder })
	return order{list, list.resolve(args)}, err
}

func (o order) request(some processes) control.Request {
	return control.Request{Pools: slices.Concat(o.before.targets(some))}
}

// report goes through the processes of an order, and complains of each argument that names none.
func (c *call) report(o order, noGroup int, each func(p process, several bool)) {
	for _, s := range o.selections {
		switch {
		case len(s.processes) > 0 || s.label == "all":
		case s.several:
			c.fail(noGroup, "%s", s.missing())
		default:
			c.fail(exitFailed, "%s", s.missing())
		}
		for _, p := range s.processes {
			each(p, s.several)
		}
	}
}

func (c *call) stop(args []string) error {
	if len(args) == 0 {
		c.fail(exitFailed, "Error: stop requires a process name")
		return nil
	}
	o, err := c.order(args)
	if err != nil {
		return err
	}
	// Those that show as FATAL are stopped too, because beanrow would go on trying them.
	if err := c.command("stop", o.request(union(o.selections))); err != nil {
		return err
	}
	c.report(o, exitFailed, c.reportStop)
	return nil
}

func (c *call) reportStop(p process, several bool) {
	if !p.down() {
		c.say("%s: stopped", p)
	} else if !several {
		c.say("%s: ERROR (not running)", p)
	}
}

func (c *call) start(args []string) error {
	if len(args) == 0 {
		c.fail(exitUsage, "Error: start requires a process name")
		return nil
	}
	o, err := c.order(args)
	if err != nil {
		return err
	}
	failure := c.command("start", o.request(union(o.selections).where(func(p process) bool { return !p.up() })))
	after, err := c.processes()
	if err != nil {
		return errors.Join(failure, err)
	}
	c.report(o, exitUsage, func(p process, several bool) {
		if !p.up() {
			now, _ := after.now(p)
			c.reportStart(p, now, failure != nil && !now.started())
		} else if !several {
			c.say("%s: ERROR (already started)", p)
		}
	})
	return c.account(failure)
}

func (c *call) reportStart(p, now process, failed bool) {
	switch {
	case !failed:
		c.say("%s: started", p)
	case strings.HasPrefix(now.Reason, "command not found"):
		c.fail(exitFailed, "%s: ERROR (no such file)", p)
	case strings.Contains(now.Reason, "is not an executable file"):
		c.fail(exitFailed, "%s: ERROR (file is not executable)", p)
	default:
		c.fail(exitNotRunning, "%s: ERROR (spawn error)", p)
	}
}

// account explains a failure that the output has reported, and returns one that it has not.
func (c *call) account(failure error) error {
	if c.code == 0 {
		return failure
	}
	c.explain(failure)
	return nil
}

func (c *call) restart(args []string) error {
	if len(args) == 0 {
		c.fail(exitFailed, "Error: restart requires a process name")
		return nil
	}
	o, err := c.order(args)
	if err != nil {
		return err
	}
	failure := c.replace(o, union(o.selections))
	after, err := c.processes()
	if err != nil {
		return errors.Join(failure, err)
	}
	// A restart that halts leaves old workers running.
	stayed := func(p process) bool {
		now, _ := after.now(p)
		return failure != nil && p.up() && now.up() && now.Generation == p.Generation && now.Uptime >= p.Uptime
	}
	c.report(o, exitFailed, func(p process, several bool) {
		if !stayed(p) {
			c.reportStop(p, several)
		}
	})
	c.report(o, exitUsage, func(p process, _ bool) {
		now, _ := after.now(p)
		halted := now.Generation != 0 && now.Generation == p.pool.Generation && o.rolls(p)
		c.reportStart(p, now, failure != nil && (stayed(p) || halted || !now.started()))
	})
	return c.account(failure)
}

// rolls reports whether a process gets beanrow's own restart, which keeps its pool at work and halts if the new code
// does not boot. That needs a whole pool, with none of its slots stopped and some of them up.
func (o order) rolls(p process) bool {
	ofPool := func(other process) bool { return other.pool == p.pool }
	all, named := o.before.where(ofPool), 0
	for _, s := range o.selections {
		named += len(s.where(ofPool))
	}
	return named >= len(all) && slices.ContainsFunc(all, process.up) &&
		!slices.ContainsFunc(all, func(other process) bool { return other.state() == stopped || other.state() == stopping })
}

// replace gives each of some processes a new worker, and waits until the old ones have ended.
func (c *call) replace(o order, some processes) error {
	rolling := o.request(some.where(o.rolls))
	rolling.Drain = true
	others := o.request(some.where(func(p process) bool { return !o.rolls(p) }))
	return errors.Join(c.command("stop", others), c.command("start", others), c.command("restart", rolling))
}

func (c *call) signal(args []string) error {
	if len(args) < 2 {
		c.fail(exitFailed, "Error: signal requires a signal name and a process name")
		return nil
	}
	o, err := c.order(args[1:])
	if err != nil {
		return err
	}
	signal, unknown := config.ParseSignal(args[0])
	reachable := func(p process) bool { return p.up() || p.state() == stopping }
	if unknown == nil {
		request := o.request(union(o.selections).where(reachable))
		request.Signal = int(signal)
		if err := c.command("signal", request); err != nil {
			return err
		}
	}
	c.report(o, exitFailed, func(p process, several bool) {
		switch {
		case several && !reachable(p):
		case unknown != nil:
			c.fail(exitFailed, "%s: ERROR (bad signal name)", p)
		case !reachable(p):
			c.fail(exitNotRunning, "%s: ERROR (not running)", p)
		default:
			c.say("%s: signalled", p)
		}
	})
	return nil
}
