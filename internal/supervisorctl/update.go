package supervisorctl

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/beanrow/beanrow/internal/control"
	"github.com/beanrow/beanrow/supervisor"
)

// What the file does to a group, in the words of reread.
const (
	available   = "available"
	changed     = "changed"
	disappeared = "disappeared"
)

// plan is how the file differs from what runs.
type plan struct {
	before  processes
	groups  map[string]string   // what becomes of each group that differs
	pools   map[string][]string // the pools that make it differ
	effects map[string]supervisor.Effect
}

func (c *call) plan() (plan, error) {
	before, err := c.processes()
	if err != nil {
		return plan{}, err
	}
	p := plan{before, map[string]string{}, map[string][]string{}, map[string]supervisor.Effect{}}
	was := map[string]string{} // the group of each pool
	for _, process := range before {
		was[process.pool.Name] = process.group
	}
	will := maps.Clone(was)
	err = c.client.Command(c.ctx, "reload", control.Request{DryRun: true}, func(e control.Event) {
		if e.Change == nil {
			return
		}
		p.effects[e.Pool], will[e.Pool] = e.Change.Effect, cmp.Or(e.Change.Group, e.Pool)
		if e.Change.Effect == supervisor.Removed {
			delete(will, e.Pool)
		}
		for _, group := range slices.Compact([]string{was[e.Pool], will[e.Pool]}) {
			if group != "" {
				p.pools[group] = append(p.pools[group], e.Pool)
			}
		}
	})
	for group := range p.pools {
		switch {
		case !slices.Contains(slices.Collect(maps.Values(was)), group):
			p.groups[group] = available
		case !slices.Contains(slices.Collect(maps.Values(will)), group):
			p.groups[group] = disappeared
		default:
			p.groups[group] = changed
		}
	}
	return p, err
}

func (p plan) names() []string { return slices.Sorted(maps.Keys(p.groups)) }

func (p plan) runs(group string) bool {
	return slices.ContainsFunc(p.before, func(process process) bool { return process.group == group })
}

func (c *call) reread([]string) error {
	p, err := c.plan()
	if refusal, ok := errors.AsType[*control.Error](err); ok && refusal.Usage {
		c.fail(exitFailed, "ERROR: CANT_REREAD: %s", err)
		return nil
	} else if err != nil {
		return err
	}
	if len(p.groups) == 0 {
		c.say("No config updates to processes")
	}
	for _, group := range p.names() {
		c.say("%s: %s", group, p.groups[group])
	}
	return nil
}

func (c *call) update(args []string) error {
	p, err := c.plan()
	if err != nil {
		return err
	}
	groups := p.names()
	everything := len(args) == 0 || slices.Contains(args, "all")
	if !everything {
		for _, group := range args {
			if !p.runs(group) && p.groups[group] == "" {
				c.fail(exitFailed, "ERROR: no such group: %s", group)
			}
		}
		groups = slices.DeleteFunc(groups, func(group string) bool { return !slices.Contains(args, group) })
	}
	left, err := c.apply(p, groups, everything)
	if err != nil {
		return err
	}
	for _, kind := range [][2]string{{disappeared, "removed"}, {changed, "updated"}, {available, "added"}} {
		for _, group := range groups {
			switch {
			case p.groups[group] != kind[0]:
			case left.groups[group] != "":
				c.fail(exitFailed, "%s: ERROR (spawn error)", group)
			case kind[0] != available:
				c.say("%s: stopped", group)
				fallthrough
			default:
				c.say("%s: %s process group", group, kind[1])
			}
		}
	}
	return nil
}

// apply reloads some groups, or everything, and returns what still differs then. A pool that has its new settings but
// cannot start is only explained, because supervisorctl does not wait to see that.
func (c *call) apply(p plan, groups []string, everything bool) (left plan, _ error) {
	var pools []string
	for _, group := range groups {
		pools = append(pools, p.pools[group]...)
	}
	request := control.Request{Pools: pools}
	if everything {
		request.Pools = nil
	} else if len(pools) == 0 {
		return p, nil
	}
	c.explain(c.client.Command(c.ctx, "reload", request, func(e control.Event) {
		if e.Warning {
			c.explain(errors.New(e.Text))
		}
	}))
	for ; ; time.Sleep(20 * time.Millisecond) {
		left, err := c.plan()
		touched := left.before.where(func(process process) bool { return slices.Contains(pools, process.pool.Name) })
		if err == nil && slices.ContainsFunc(touched, func(process process) bool { return process.pool.Removed }) {
			continue
		}
		// supervisord makes a changed group anew, which starts what was stopped by hand.
		halted := touched.where(func(process process) bool { return process.pool.Autostart && process.state() == stopped })
		c.explain(c.command("start", order{before: left.before}.request(halted)))
		return left, err
	}
}

func (c *call) add(groups []string) error {
	return c.applyEach(groups, available, "added", func(string) { c.say("ERROR: process group already active") })
}

func (c *call) remove(groups []string) error {
	return c.applyEach(groups, disappeared, "removed", func(group string) {
		c.fail(exitFailed, "ERROR: process/group still in the file: %s", group)
	})
}

// applyEach applies the groups that differ in one way, and calls otherwise for those that run and do not.
func (c *call) applyEach(groups []string, kind, done string, otherwise func(group string)) error {
	p, err := c.plan()
	for _, group := range groups {
		switch {
		case err != nil:
		case p.groups[group] == kind:
			if p, err = c.apply(p, []string{group}, false); err == nil {
				c.say("%s: %s process group", group, done)
			}
		case p.runs(group):
			otherwise(group)
		default:
			c.fail(exitFailed, "ERROR: no such process/group: %s", group)
		}
	}
	return err
}

// reload leaves things as a fresh start would: each program has new workers, or none if it has no autostart.
func (c *call) reload([]string) error {
	p, err := c.plan()
	if err != nil {
		return err
	}
	left, err := c.apply(p, p.names(), true)
	if err != nil {
		return err
	}
	o, err := c.order([]string{"all"})
	if err != nil {
		return err
	}
	manual := o.before.where(func(process process) bool { return !process.pool.Autostart })
	old := o.before.where(func(process process) bool {
		effect := p.effects[process.pool.Name]
		return process.pool.Autostart && effect != supervisor.Added && effect != supervisor.Replaced
	})
	if err := c.command("stop", o.request(manual)); err != nil {
		return err
	}
	c.explain(c.replace(o, old.where(func(process process) bool { return !o.rolls(process) })))
	if err := c.replace(o, old.where(o.rolls)); err != nil {
		return err
	}
	if len(left.groups) > 0 {
		return errors.New("some groups still have their old settings")
	}
	c.say("Restarted supervisord")
	return nil
}
