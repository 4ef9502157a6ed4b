package supervisord

import (
	"maps"
	"slices"
	"strings"

	"github.com/beanrow/beanrow/config/internal/text"
)

const (
	noEvents  = "beanrow has no event listeners"
	noSyslog  = "the output goes to the log files, or to beanrow's log"
	ownSocket = `beanrow has its own control socket, which "beanrow supervisorctl" uses`
)

// converted lists the options that have a meaning here, by kind of section, for suggestions.
var converted = map[string][]string{
	"supervisord": strings.Fields(`nodaemon identifier directory user umask environment loglevel silent logfile
		logfile_maxbytes logfile_backups`),
	"program": strings.Fields(`command directory user umask environment numprocs numprocs_start process_name priority
		autostart autorestart exitcodes startsecs stopsignal stopwaitsecs stopasgroup killasgroup redirect_stderr
		stdout_logfile stdout_logfile_maxbytes stdout_logfile_backups
		stderr_logfile stderr_logfile_maxbytes stderr_logfile_backups`),
	"group":   {"programs", "priority"},
	"include": {"files"},
}

// unsupported says what happens in place of each other option that supervisord knows.
var unsupported = map[string]map[string]string{
	"supervisord": {
		"pidfile":     "beanrow stays in the foreground, and commands find it through its control socket",
		"childlogdir": "output without a log file goes to beanrow's log",
		"nocleanup":   "output without a log file goes to beanrow's log",
		"strip_ansi":  "log files get the output as it is",
		"minfds":      "set the limit in the service or container",
		"minprocs":    "set the limit in the service or container",
	},
	"program": {
		"startretries":            "beanrow never gives up on a program, and backs off instead",
		"serverurl":               ownSocket,
		"stdout_capture_maxbytes": noEvents, "stdout_events_enabled": noEvents, "stdout_syslog": noSyslog,
		"stderr_capture_maxbytes": noEvents, "stderr_events_enabled": noEvents, "stderr_syslog": noSyslog,
	},
}

var unsupportedSections = map[string]string{
	"unix_http_server": ownSocket,
	"supervisorctl":    ownSocket,
	"rpcinterface":     "beanrow has no XML-RPC interface",
	"ctlplugin":        "beanrow has no plugins",
	"inet_http_server": "beanrow has no XML-RPC interface; --http-listen opens its own HTTP listener",
	"eventlistener":    noEvents + ", so this program is not started",
	"fcgi-program":     "beanrow opens no FastCGI sockets, so this program is not started",
}

// warnUnused warns about each section and option that the conversion passed over.
func (c *converter) warnUnused() {
	for _, s := range c.sections {
		kind := s.kind()
		if kind == "DEFAULT" {
			kind = "program"
		}
		named := kind == "program" || kind == "group"
		if instead, known := unsupportedSections[kind]; known {
			if s.kept != "" {
				c.warn(s.place, "[%s] is ignored except for %s: %s", s.header, s.kept, instead)
			} else {
				c.warn(s.place, "[%.100s] is ignored: %s", s.header, instead)
			}
			continue
		}
		if converted[kind] == nil || !named && s.header != kind {
			hint := nearest(kind, slices.Sorted(maps.Keys(converted)))
			c.warn(s.place, "unknown section [%.100s] is ignored%s", s.header, hint)
			continue
		}
		known := slices.Concat(converted[kind], slices.Sorted(maps.Keys(unsupported[kind])))
		for name, o := range s.options {
			if instead, found := unsupported[kind][name]; found {
				c.warn(o.place, "%s is ignored: %s", name, instead)
			} else if !o.used && !slices.Contains(known, name) {
				c.warn(o.place, "unknown option %.60q is ignored%s", name, nearest(name, known))
			}
		}
	}
}

func nearest(word string, known []string) string {
	if match := text.Nearest(word, known); match != "" {
		return `; did you mean "` + match + `"?`
	}
	return ""
}
