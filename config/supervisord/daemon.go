package supervisord

import (
	"cmp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

var levels = map[string]string{"critical": "error", "trace": "debug", "blather": "debug"}

// convertDaemon converts the [supervisord] section.
func (c *converter) convertDaemon(s *section) {
	foreground := c.enabled(c.option(s, "nodaemon"), nil)
	// supervisord changes its folder and umask only as it goes into the background.
	background := func(name string) *option {
		o := c.option(s, name)
		if o != nil && foreground {
			c.warn(o.place, "%s has no effect with nodaemon=true, in supervisord or here", name)
			return nil
		}
		return o
	}
	c.copy(c.root, "name", c.option(s, "identifier"), nil)
	c.addMap(c.root, "log", s.place, func(log *yaml.Node) { c.convertDaemonLog(s, log, foreground) })

	c.addMap(c.root, "defaults", s.place, func(defaults *yaml.Node) {
		at := s.place
		if o := background("directory"); o != nil {
			c.base, at = c.path(c.expand(o, nil)), o.place
		}
		c.convertBase(defaults, at)
		c.copy(defaults, "user", c.option(s, "user"), nil)
		c.copy(defaults, "umask", background("umask"), nil)
		env := []pair{{s.place, "SUPERVISOR_ENABLED", "1"}}
		if o := c.option(s, "environment"); o != nil {
			env = append(env, c.environment(o, c.expandTwice(o, nil), c.vars)...)
		}
		c.addEnvironment(defaults, env)
	})
}

// convertBase gives the programs that name no directory the one that they would inherit.
func (c *converter) convertBase(defaults *yaml.Node, at place) {
	for _, s := range c.sections {
		if s.kind() == "program" && c.option(s, "directory") == nil {
			c.add(defaults, "directory", c.scalar(at, c.base))
			c.note(s.place, "[%s] names no directory, so it gets supervisord's own; check that this is %s",
				s.header, c.resolved(c.base))
			return
		}
	}
}

// convertSocket keeps the control socket open to the group, usually a deploy user's, that may use supervisord's.
func (c *converter) convertSocket() {
	s := c.byHeader["unix_http_server"]
	if s == nil || s.options["chown"] == nil || s.options["chmod"] == nil || s.options["password"] != nil {
		return
	}
	const groupMayUse = 0o060
	mode, _ := strconv.ParseUint(c.now(s.options["chmod"], nil), 8, 12)
	owner := s.options["chown"]
	if _, group, found := strings.Cut(c.expand(owner, nil), ":"); found && mode&groupMayUse == groupMayUse {
		c.addMap(c.root, "control", owner.place, func(control *yaml.Node) {
			c.add(control, "group", c.scalar(owner.place, group))
		})
		s.kept = "the group in chown"
	}
}

func (c *converter) convertDaemonLog(s *section, log *yaml.Node, foreground bool) {
	if o := c.option(s, "loglevel"); o != nil {
		level := c.expand(o, nil)
		c.add(log, "level", c.scalar(o.place, cmp.Or(levels[strings.ToLower(c.resolved(level))], level)))
	}
	onTerminal := foreground && !c.enabled(c.option(s, "silent"), nil)
	file := c.stream(s, "logfile", nil)
	switch {
	case !file.rotates:
		// Foreground supervisord prints its log as well, so a device here only says that no file is wanted.
	case onTerminal:
		c.warn(file.at, "logfile is not written: with nodaemon=true the log goes to standard error")
	default:
		c.add(log, "file", c.scalar(file.at, file.path))
		c.addRotation(log, file, nil)
	}
}
