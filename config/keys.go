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

// key is one key of the file. The tables below are the only list of keys: decoding, defaults, flags, suggestions and
// the test of the reference all come from them.
type key struct {
	name   string
	kind   kind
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
	modeNames  = map[string]Mode{"exec": Exec, "stream": Stream, "laravel": Laravel, "daemon": Daemon}

	jobModes   = []Mode{Exec, Stream, Laravel}
	retryModes = []Mode{Exec, Stream}
	daemonMode = []Mode{Daemon}
)

func topKeys(c *Config, parts *parts) []key {
	return append([]key{
		{name: "name", kind: scalar("name", &c.Name, parseName), preset: "default"},
		{name: "state_dir", kind: store("path", &c.StateDir, readPath),
			flag: "state-dir", usage: "`folder` of the queue's log, the lock and the control socket"},
		{name: "queue", kind: section(queueKeys(&c.Queue)...).or("url")},
		{name: "http", kind: section(
			key{name: "listen", kind: scalar("address", &c.HTTP.Listen, parseListen), preset: "off",
				flag: "http-listen", usage: "`address` of the HTTP listener: HOST:PORT or off"},
		).or("listen")},
		{name: "log", kind: section(logKeys(&c.Log)...)},
		{name: "control", kind: section(key{name: "group", kind: plainText(&c.Control.Group)})},
		{name: "max_workers", kind: countLimit(&c.MaxWorkers), preset: "off"},
		{name: "defaults", kind: collect("map", &parts.defaults)},
	}, includedKeys(parts)...)
}

// includedKeys are the top-level keys that an included file may have too.
func includedKeys(parts *parts) []key {
	return []key{
		{name: "pools", kind: collect("map of pools", &parts.pools)},
		{name: "schedules", kind: collect("map of schedules", &parts.schedules)},
		{name: "include", kind: kind{name: "paths", set: parts.include}},
	}
}

func queueKeys(q *Queue) []key {
	return []key{
		{name: "url", kind: store("queue", &q.Source, readSource), preset: Bundled,
			flag: "queue", usage: "where jobs are kept: bundled, or the `URL` of a server"},
		{name: "listen", kind: store("address", &q.Listen, readQueueListen), preset: "127.0.0.1:11300",
			flag: "queue-listen", usage: "`address` of the bundled queue: HOST:PORT, unix:PATH or off"},
		{name: "fsync", kind: scalar("word or duration", &q.Fsync, parseFsync), preset: "always",
			flag: "queue-fsync", usage: "`when` the bundled queue syncs: always, never, or an interval"},
		{name: "max_job_size", kind: scalar("size", &q.MaxJobSize, parseJobSize), preset: "64MB",
			flag: "queue-max-job-size", usage: "`size` of the largest job that the bundled queue takes"},
		{name: "max_memory", kind: scalar("size", &q.MaxMemory, positive(ParseSize)),
			flag: "queue-max-memory", usage: "`size` at which the bundled queue refuses puts (default half of memory)"},
	}
}

func logKeys(l *Log) []key {
	return append([]key{
		{name: "level", kind: scalar("word", &l.Level, oneOf(logLevels)), preset: "info",
			flag: "log-level", usage: "lowest `level` to log: debug, info, warn or error"},
		{name: "format", kind: scalar("word", &l.JSON, oneOf(logFormats)), preset: "text",
			flag: "log-format", usage: "`format` of the log: text or json"},
		{name: "file", kind: store("path", &l.File.Path, readLogPath),
			flag: "log-file", usage: "`path` of the log (default standard error)"},
	}, rotationKeys(&l.File)...)
}

func rotationKeys(f *LogFile) []key {
	return []key{
		{name: "max_size", kind: sizeLimit(&f.MaxSize), preset: "50MB"},
		{name: "backups", kind: integer(&f.Backups, 0, maxCount), preset: "10"},
	}
}

// processKeys are the keys that pools and schedules share.
func processKeys(p *Process) []key {
	return []key{
		{name: "directory", kind: store("path", &p.Directory, readPath)},
		{name: "env", kind: environment(&p.Env)},
		{name: "env_file", kind: store("paths", &p.EnvFiles, each(readPath))},
		{name: "user", kind: plainText(&p.User)},
	}
}

func poolKeys(p *poolDraft) []key {
	return slices.Concat([]key{
		{name: "command", kind: store("command", &p.Command, readCommand)},
		{name: "mode", kind: scalar("word", &p.Mode, oneOf(modeNames)), preset: "exec"},
		{name: "tubes", kind: store("tubes", &p.Tubes, readTubes)},
		{name: "queue", kind: store("queue", &p.Queue, readSource), modes: []Mode{Exec, Stream, Daemon}},
		{name: "numprocs", kind: section(
			key{name: "min", kind: integer(&p.Numprocs.Min, 0, MaxNumprocs), preset: "1"},
			key{name: "max", kind: integer(&p.Numprocs.Max, 0, MaxNumprocs), preset: "1"},
		).or("min", "max")},
		{name: "target_wait", kind: positiveDuration(&p.TargetWait), preset: "5s"},
		{name: "autostart", kind: scalar("boolean", &p.Autostart, ParseBool), preset: "true"},
		{name: "group", kind: scalar("name", &p.Group, parseName)},
		{name: "first_slot", kind: integer(&p.FirstSlot, 0, maxCount), preset: "0"},
		{name: "process_name", kind: store("text", &p.ProcessName, value.template)},
		{name: "umask", kind: scalar("octal", &p.Umask, parseUmask)},
		{name: "log", kind: section(poolLogKeys(p)...).or("file")},
		{name: "check", kind: store("command", &p.Check, readHook)},
		{name: "boot_timeout", kind: positiveDuration(&p.BootTimeout), preset: "60s"},
		{name: "stop_signal", kind: scalar("signal", &p.StopSignal, ParseSignal), preset: "TERM"},
		{name: "stop_timeout", kind: duration(&p.StopTimeout)},
		{name: "max_jobs", kind: countLimit(&p.MaxJobs), preset: "off", modes: []Mode{Stream, Laravel}},
		{name: "max_time", kind: timeLimit(&p.MaxTime), preset: "off", modes: []Mode{Stream, Laravel, Daemon}},
		{name: "max_memory", kind: sizeLimit(&p.MaxMemory), preset: "off"},
		{name: "kill_memory", kind: sizeLimit(&p.KillMemory), preset: "off"},
	}, processKeys(&p.Process), jobKeys(&p.Pool), daemonKeys(&p.Daemon))
}

func poolLogKeys(p *poolDraft) []key {
	both := kind{name: "path", set: func(v value) error {
		path, err := readLogPath(v)
		p.Log.Stdout.Path, p.Log.Stderr.Path = path, path
		return err
	}}
	return append([]key{
		{name: "file", kind: both},
		{name: "stdout", kind: store("path", &p.Log.Stdout.Path, readLogPath)},
		{name: "stderr", kind: store("path", &p.Log.Stderr.Path, readLogPath)},
	}, rotationKeys(&p.rotation)...)
}

func jobKeys(p *Pool) []key {
	return []key{
		{name: "timeout", kind: timeLimit(&p.Timeout), preset: "1h", modes: jobModes},
		{name: "kill_after", kind: duration(&p.KillAfter), preset: "5s", modes: jobModes},
		{name: "retry", modes: retryModes, kind: section(
			key{name: "attempts", kind: integer(&p.Retry.Attempts, 1, maxCount), preset: "3"},
			key{name: "backoff", kind: duration(&p.Retry.Backoff), preset: "30s"},
			key{name: "factor", kind: number(&p.Retry.Factor, 1, 1000), preset: "2"},
			key{name: "max_backoff", kind: duration(&p.Retry.MaxBackoff), preset: "1h"},
			key{name: "jitter", kind: number(&p.Retry.Jitter, 0, 1), preset: "0.1"},
		)},
		{name: "exit_codes", kind: exitCodes(&p.ExitCodes), modes: retryModes},
		{name: "on_failure", modes: jobModes, kind: section(
			key{name: "command", kind: store("command", &p.OnFailure.Command, readHook)},
			key{name: "timeout", kind: positiveDuration(&p.OnFailure.Timeout), preset: "30s"},
		).or("command")},
		{name: "rate_limit", kind: scalar("rate", &p.RateLimit, orOff(parseRate)), preset: "off", modes: jobModes},
		{name: "breaker", modes: jobModes, kind: section(
			key{name: "failures", kind: countLimit(&p.Breaker.Failures), preset: "off"},
			key{name: "cooldown", kind: positiveDuration(&p.Breaker.Cooldown), preset: "30s"},
		).or("failures")},
	}
}

func daemonKeys(d *DaemonOptions) []key {
	return []key{
		{name: "autorestart", kind: scalar("word", &d.Autorestart, parseAutorestart), preset: "always", modes: daemonMode},
		{name: "expected_exit_codes", kind: store("integers", &d.Expected, each(parsed(parseExitCode))), preset: "0",
			modes: daemonMode},
		{name: "startsecs", kind: duration(&d.Startsecs), preset: "1s", modes: daemonMode},
		{name: "start_order", kind: integer(&d.StartOrder, -maxCount, maxCount), preset: "999", modes: daemonMode},
	}
}

func scheduleKeys(s *scheduleDraft) []key {
	return append([]key{
		{name: "cron", kind: scalar("cron", &s.cron, parseCron)},
		{name: "timezone", kind: scalar("text", &s.zone, parseZone)},
		{name: "every", kind: positiveDuration(&s.every)},
		{name: "tube", kind: scalar("tube", &s.Tube, parseTube)},
		{name: "body", kind: plainText(&s.Body)},
		{name: "priority", kind: scalar("integer", &s.Priority, between[uint32](0, math.MaxUint32)), preset: "1024"},
		{name: "ttr", kind: positiveDuration(&s.TTR), preset: "60s"},
		{name: "command", kind: store("command", &s.Process.Command, readCommand)},
		{name: "timeout", kind: timeLimit(&s.Timeout), preset: "1h"},
	}, processKeys(&s.Process)...)
}
