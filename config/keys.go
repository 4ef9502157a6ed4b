package config

import (
	"log/slog"
	"math"
	"slices"
)

// Limits on what a file may ask for.
const (
	MaxNumprocs = 1000 // of one pool
	maxPools    = 1000 // and as many schedules
	maxJobSize  = 1 << 30
	maxCount    = math.MaxInt32
)

// anchorPrefix starts a key that only holds YAML anchors.
const anchorPrefix = "x-"

// key is one key of the file. The tables of keys are their only list: decoding, defaults, flags, suggestions, the
// schema and the rows of docs/configuration.md all come from them.
type key struct {
	name   string
	kind   kind
	about  string // for the reference and the schema
	preset string // the default, as the file would spell it
	modes  []Mode // the modes that use a pool's key; nil for all
	flag   string // makes it a global setting, which a flag and a variable override
	usage  string // of the flag
}

func find(keys []key, name string) *key {
	if i := slices.IndexFunc(keys, func(k key) bool { return k.name == name }); i >= 0 {
		return &keys[i]
	}
	return nil
}

var (
	logLevels = map[string]slog.Level{
		"debug": slog.LevelDebug, "info": slog.LevelInfo, "warn": slog.LevelWarn, "warning": slog.LevelWarn,
		"error": slog.LevelError,
	}
	logFormats = map[string]bool{"text": false, "json": true}
)

func topKeys(c *Config, parts *parts) []key {
	return append([]key{
		{name: "name", kind: scalar(nameForm, &c.Name, parseName), preset: "default",
			about: "Names the instance and its state directory. Give each project on a host its own."},
		{name: "state_dir", kind: store(pathForm, &c.StateDir, readPath),
			about: "Holds the bundled queue's jobs, the lock and the control socket. By default it follows from `name`.",
			flag:  "state-dir", usage: "`folder` of the queue's log, the lock and the control socket"},
		{name: "queue", kind: section(queueKeys(&c.Queue)...).or("url"),
			about: "Where jobs are kept. A plain value is `url`."},
		{name: "http", kind: section(httpKeys(&c.HTTP)...).or("listen"),
			about: "The HTTP listener. A plain value is `listen`."},
		{name: "log", kind: section(logKeys(&c.Log)...),
			about: "beanrow's own log."},
		{name: "control", kind: section(controlKeys(&c.Control)...),
			about: "The control socket."},
		{name: "fleet", kind: scalar(booleanForm, &c.Fleet, ParseBool), preset: "true",
			about: "Whether this host joins the others of the same `name` on its queue. Without a `name` it joins none."},
		{name: "max_workers", kind: countLimit(&c.MaxWorkers), preset: "off",
			about: "Autoscaling adds no worker beyond this total of all pools."},
		{name: "alerts", kind: collect(alertsForm, &parts.alerts),
			about: "Whom to tell of buried jobs, long waits, crash loops and outages."},
		{name: "defaults", kind: collect(poolForm, &parts.defaults),
			about: "Any key of a pool, for each pool that does not set it."},
	}, includedKeys(parts)...)
}

// includedKeys are the top-level keys that an included file may have too.
func includedKeys(parts *parts) []key {
	return []key{
		{name: "pools", kind: collect(poolForm.byName(), &parts.pools),
			about: "The pools, by name."},
		{name: "schedules", kind: collect(scheduleForm.byName(), &parts.schedules),
			about: "The schedules, by name."},
		{name: "include", kind: kind{form: pathForm.orList(), set: parts.include},
			about: "Files with more pools and schedules. A path may be a pattern such as `workers.d/*.yaml`."},
	}
}

func queueKeys(q *Queue) []key {
	return append([]key{
		{name: "url", kind: store(sourceForm, &q.Source, readSource), preset: Bundled,
			about: "`bundled`, or the URL of a server. A list of beanstalkd URLs is a set of shards.",
			flag:  "queue", usage: "where jobs are kept: bundled, or the `URL` of a server"},
		{name: "listen", kind: store(addressForm.orOff(), &q.Listen, readQueueListen), preset: "127.0.0.1:11300",
			about: "Where the bundled queue serves producers. It may also be `unix:PATH`.",
			flag:  "queue-listen", usage: "`address` of the bundled queue: HOST:PORT, unix:PATH or off"},
		{name: "fsync", kind: scalar(fsyncForm, &q.Fsync, parseFsync), preset: "always",
			about: "When the bundled queue syncs. Only `always` keeps each acknowledged put through a power cut.",
			flag:  "queue-fsync", usage: "`when` the bundled queue syncs: always, never, or an interval"},
		{name: "max_job_size", kind: scalar(sizeForm, &q.MaxJobSize, parseJobSize), preset: "64MB",
			about: "The largest body that the bundled queue takes.",
			flag:  "queue-max-job-size", usage: "`size` of the largest job that the bundled queue takes"},
		{name: "max_memory", kind: scalar(sizeForm, &q.MaxMemory, positive(ParseSize)),
			about: "The bundled queue refuses puts beyond it. By default, half of the host's or container's memory.",
			flag:  "queue-max-memory", usage: "`size` at which the bundled queue refuses puts (default half of memory)"},
	}, redisKeys()...)
}

func httpKeys(h *HTTP) []key {
	return []key{
		{name: "listen", kind: scalar(addressForm.orOff(), &h.Listen, parseListen), preset: "off",
			about: "Where to serve the dashboard, `/metrics`, `/healthz` and `/readyz`.",
			flag:  "http-listen", usage: "`address` of the HTTP listener: HOST:PORT or off"},
		{name: "url", kind: scalar(textForm.called("URL"), &h.URL, parsePublicURL),
			about: "Where browsers find the dashboard, if that is a host name or a reverse proxy. It may have a path.",
			flag:  "http-url", usage: "`URL` of the dashboard behind a host name or a reverse proxy"},
	}
}

func controlKeys(c *Control) []key {
	return []key{
		{name: "group", kind: plainText(&c.Group),
			about: "A system group, such as a deploy user's, that may control this instance besides its owner."},
	}
}

func logKeys(l *Log) []key {
	return append([]key{
		{name: "level", kind: word(&l.Level, logLevels), preset: "info",
			about: "The lowest level of event to log.",
			flag:  "log-level", usage: "lowest `level` to log: debug, info, warn or error"},
		{name: "format", kind: word(&l.JSON, logFormats), preset: "text",
			about: "`json` writes one object a line.",
			flag:  "log-format", usage: "`format` of the log: text or json"},
		{name: "file", kind: store(pathForm.orOff(), &l.File.Path, readLogPath),
			about: "The file to append to, in place of standard error.",
			flag:  "log-file", usage: "`path` of the log (default standard error)"},
	}, rotationKeys(&l.File)...)
}

func rotationKeys(f *LogFile) []key {
	return []key{
		{name: "max_size", kind: sizeLimit(&f.MaxSize), preset: "50MB",
			about: "The size at which a file is rotated."},
		{name: "backups", kind: integer(&f.Backups, 0, maxCount), preset: "10",
			about: "How many rotated files are kept."},
	}
}

func scheduleKeys(s *scheduleDraft) []key {
	return append([]key{
		{name: "cron", kind: scalar(textForm, &s.cron, parseCron),
			about: "Minute, hour, day, month and weekday, or a word such as `@daily`."},
		{name: "timezone", kind: scalar(textForm, &s.zone, parseZone),
			about: "The zone of `cron`, such as `Europe/Paris`. By default, the host's."},
		{name: "every", kind: positiveDuration(&s.every),
			about: "An interval, in place of `cron`."},
		{name: "one_host", kind: scalar(booleanForm, &s.OneHost, ParseBool), preset: "false",
			about: "Fires on only one host of the fleet each time. The file needs a `name`."},
		{name: "tube", kind: scalar(textForm, &s.Tube, parseTube),
			about: "Puts a job in this tube."},
		{name: "body", kind: plainText(&s.Body),
			about: "The job's body."},
		{name: "priority", preset: "1024",
			kind:  scalar(rangeForm[int64]("integer", 0, math.MaxUint32), &s.Priority, between[uint32](0, math.MaxUint32)),
			about: "The job's priority. Lower runs first."},
		{name: "ttr", kind: positiveDuration(&s.TTR), preset: "60s",
			about: "The job's time to run."},
		{name: "command", kind: store(commandForm, &s.Process.Command, readCommand),
			about: "Runs this command, in place of putting a job."},
		{name: "timeout", kind: timeLimit(&s.Timeout), preset: "1h",
			about: "How long the command may run."},
		{name: "overlap", kind: scalar(booleanForm, &s.Overlap, ParseBool),
			about: "Runs the command even while its last run goes on."},
	}, processKeys(&s.Process)...)
}
