package supervisord

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/beanrow/beanrow/config"
	"github.com/beanrow/beanrow/config/internal/text"
)

// program is a [program:x] section on its way to becoming a pool.
type program struct {
	*section
	group *section          // nil outside a [group:x]
	vars  map[string]string // its expansions
	order [2]int            // the priority of its group, then its own within that
}

const defaultPriority = 999

func (c *converter) convertPrograms() {
	groups := c.groups()
	var programs []*program
	for _, s := range c.sections {
		if s.kind() == "program" {
			p := &program{section: s, group: groups[s]}
			p.vars = map[string]string{"program_name": s.name(), "group_name": cmp.Or(p.group, s).name()}
			p.order = [2]int{c.priority(cmp.Or(p.group, s), p.vars), defaultPriority}
			if p.group != nil {
				p.order[1] = c.priority(s, p.vars)
			}
			programs = append(programs, p)
		}
	}
	flattenOrder(programs)
	c.addMap(c.root, "pools", place{file: c.files[0]}, func(pools *yaml.Node) {
		for _, p := range programs {
			if c.expanded > text.MaxExpanded {
				return
			}
			c.addMap(pools, p.name(), p.place, func(pool *yaml.Node) { c.convertProgram(p, pool) })
		}
	})
}

// groups returns the group of each program that has one.
func (c *converter) groups() map[*section]*section {
	groups := map[*section]*section{}
	for _, group := range c.sections {
		if group.kind() != "group" {
			continue
		}
		o := c.option(group, "programs")
		if o == nil {
			c.warn(group.place, "[%s] has no programs line, so it is empty", group.header)
			continue
		}
		for name := range strings.SplitSeq(c.now(o, nil), ",") {
			name = strings.TrimSpace(name)
			switch member := c.byHeader["program:"+name]; {
			case member == nil && c.byHeader["fcgi-program:"+name] == nil:
				c.fail(o, "there is no [program:%.60s]", name)
			case groups[member] != nil:
				c.warn(o.place, "%s is already in [%s]; supervisord would run it twice, beanrow runs it once",
					name, groups[member].header)
			case member != nil:
				groups[member] = group
			}
		}
	}
	return groups
}

func (c *converter) priority(s *section, vars map[string]string) int {
	o := c.option(s, "priority")
	if o == nil {
		return defaultPriority
	}
	priority, err := strconv.Atoi(c.now(o, vars))
	if err != nil {
		c.fail(o, "expected a whole number")
	}
	return priority
}

// flattenOrder numbers the programs afresh where the priority of their group is not enough to order them.
func flattenOrder(programs []*program) {
	if !slices.ContainsFunc(programs, func(p *program) bool { return p.order[1] != defaultPriority }) {
		return
	}
	compare := func(a, b *program) int { return slices.Compare(a.order[:], b.order[:]) }
	rank, last := 0, [2]int{}
	for i, p := range slices.SortedFunc(slices.Values(programs), compare) {
		if i == 0 || p.order != last {
			rank, last = rank+10, p.order
		}
		p.order[0] = rank
	}
}

func (c *converter) convertProgram(p *program, pool *yaml.Node) {
	get := func(name string) *option { return c.option(p.section, name) }
	env := c.programEnvironment(p)
	words := c.convertCommand(p, pool)
	c.proposeLaravel(p, words, c.add(pool, "mode", c.scalar(p.place, "daemon")))
	if o := get("directory"); o != nil {
		c.convertDirectory(p, o, pool)
	}
	for _, names := range [][2]string{
		{"user", "user"}, {"umask", "umask"}, {"numprocs", "numprocs"}, {"numprocs_start", "first_slot"},
		{"process_name", "process_name"}, {"autostart", "autostart"}, {"startsecs", "startsecs"},
		{"stopsignal", "stop_signal"}, {"autorestart", "autorestart"},
	} {
		c.copy(pool, names[1], get(names[0]), p.vars)
	}
	if get("autorestart") == nil {
		c.add(pool, "autorestart", c.scalar(p.place, "unexpected"))
	}
	if o := get("exitcodes"); o != nil {
		codes := c.add(pool, "expected_exit_codes", c.node(o.place, yaml.SequenceNode))
		codes.Style = yaml.FlowStyle
		for code := range strings.FieldsFuncSeq(c.now(o, p.vars), func(r rune) bool { return r == ',' }) {
			codes.Content = append(codes.Content, c.scalar(o.place, strings.TrimSpace(code)))
		}
	}
	c.convertStopTimeout(p, words, pool)
	c.convertGroupSignals(p, words, pool)
	if p.group != nil {
		c.add(pool, "group", c.scalar(p.group.place, p.group.name()))
	}
	if p.order[0] != defaultPriority {
		c.add(pool, "start_order", c.scalar(p.place, strconv.Itoa(p.order[0])))
	}
	c.addMap(pool, "log", p.place, func(log *yaml.Node) { c.convertLogs(p, log) })
	c.addEnvironment(pool, env)
}

// convertGroupSignals converts stopasgroup. Laravel's own sample sets it, but there it only kills the programs that a
// job has started, while the worker waits for that job.
func (c *converter) convertGroupSignals(p *program, words []string, pool *yaml.Node) {
	o := c.option(p.section, "stopasgroup")
	if c.enabled(o, p.vars) && !slices.Contains(words, "queue:work") && config.Artisan(words) != "queue:listen" {
		c.add(pool, "signal_children", c.scalar(o.place, "together"))
	}
	for _, name := range []string{"stopasgroup", "killasgroup"} {
		if o := c.option(p.section, name); o != nil && !c.enabled(o, p.vars) {
			c.warn(o.place, "%s=false is not supported: beanrow always stops a worker's whole process group", name)
		}
	}
}

// programEnvironment returns the variables of a program, and completes its expansions with them.
func (c *converter) programEnvironment(p *program) []pair {
	p.vars["numprocs"] = "1"
	if o := c.option(p.section, "numprocs"); o != nil {
		p.vars["numprocs"] = c.expand(o, p.vars)
	}
	p.vars["process_num"] = ""

	var own []pair
	if o := c.option(p.section, "environment"); o != nil {
		own = c.environment(o, c.expand(o, p.vars), p.vars)
	}
	name := pair{p.place, "SUPERVISOR_PROCESS_NAME", p.name()}
	if o := c.option(p.section, "process_name"); o != nil {
		name.at, name.value = o.place, c.expand(o, p.vars)
	}
	return append([]pair{{p.place, "SUPERVISOR_GROUP_NAME", p.vars["group_name"]}, name}, own...)
}

func (c *converter) convertDirectory(p *program, o *option, pool *yaml.Node) {
	directory := c.path(c.expand(o, p.vars))
	if strings.Contains(c.spelled(directory), "${BEANROW_SLOT") {
		c.fail(o, "the workers of a pool share one directory; write one [program:x] for each")
	}
	c.add(pool, "directory", c.scalar(o.place, directory))
}
