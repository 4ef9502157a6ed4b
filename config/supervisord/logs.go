package supervisord

import (
	"os"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// stream is where a log goes.
type stream struct {
	at                place
	path              string // empty for beanrow's own log
	rotates           bool   // it is a file, not a device
	maxBytes, backups *option
}

// stream reads an option such as stdout_logfile, and the two that say how it rotates.
func (c *converter) stream(s *section, name string, vars map[string]string) stream {
	result := stream{maxBytes: c.option(s, name+"_maxbytes"), backups: c.option(s, name+"_backups")}
	o := c.option(s, name)
	if o == nil {
		return result
	}
	result.at = o.place
	path := c.expandTwice(o, vars)
	switch now := c.resolved(path); strings.ToLower(now) {
	case "auto", "":
	case "none", "off":
		result.path = os.DevNull
	case "syslog":
		c.warn(o.place, "%s=syslog is not supported; the output goes to beanrow's log", name)
	default:
		result.path = c.path(path)
		result.rotates = !strings.HasPrefix(now, "/dev/") && !strings.HasPrefix(now, "/proc/") ||
			strings.HasPrefix(now, "/dev/shm/")
	}
	return result
}

func (c *converter) addRotation(log *yaml.Node, s stream, vars map[string]string) {
	if s.maxBytes != nil {
		size := c.expand(s.maxBytes, vars)
		if bytes, err := strconv.ParseUint(c.resolved(size), 10, 64); err == nil && bytes > 0 {
			size += "B"
		}
		c.add(log, "max_size", c.scalar(s.maxBytes.place, size))
	}
	c.copy(log, "backups", s.backups, vars)
}

func (c *converter) convertLogs(p *program, log *yaml.Node) {
	stdout, stderr := c.stream(p.section, "stdout_logfile", p.vars), c.stream(p.section, "stderr_logfile", p.vars)
	if c.enabled(c.option(p.section, "redirect_stderr"), p.vars) {
		if stderr.path != "" && stderr.path != os.DevNull && stderr.path != stdout.path {
			c.warn(stderr.at, "stderr_logfile has no effect with redirect_stderr=true, in supervisord or here")
		}
		stderr = stdout
	}
	switch {
	case stdout.path != "" && c.spelled(stdout.path) == c.spelled(stderr.path):
		c.add(log, "file", c.scalar(stdout.at, stdout.path))
	default:
		if stdout.path != "" {
			c.add(log, "stdout", c.scalar(stdout.at, stdout.path))
		}
		if stderr.path != "" {
			c.add(log, "stderr", c.scalar(stderr.at, stderr.path))
		}
	}
	switch {
	case stdout.rotates:
		c.addRotation(log, stdout, p.vars)
		if stderr.rotates && (!same(stdout.maxBytes, stderr.maxBytes) || !same(stdout.backups, stderr.backups)) {
			c.warn(stderr.at, "both logs of a pool rotate alike, so stderr_logfile takes the size and backups of stdout's")
		}
	case stderr.rotates:
		c.addRotation(log, stderr, p.vars)
	}
}

func same(a, b *option) bool {
	return a == b || a != nil && b != nil && strings.EqualFold(a.value(), b.value())
}
