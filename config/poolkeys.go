package config

import "slices"

var (
	modeNames = map[string]Mode{"exec": Exec, "stream": Stream, "laravel": Laravel, "daemon": Daemon}

	jobModes   = []Mode{Exec, Stream, Laravel}
	retryModes = []Mode{Exec, Stream}
	daemonMode = []Mode{Daemon}
)

func poolKeys(p *poolDraft) []key {
	return slices.Concat([]key{
		{name: "command", kind: store(commandForm, &p.Command, readCommand),
			about: "The worker and its arguments. Each pool needs one."},
		{name: "mode", kind: word(&p.Mode, modeNames), preset: "exec",
			about: "How workers get their jobs."},
		{name: "queue", kind: section(poolQueueKeys(&p.Queue)...).or("url"), modes: []Mode{Exec, Stream, Daemon},
			about: "Overrides the top-level `queue`. A plain value is `url`."},
		{name: "tubes", kind: store(textForm.orList(), &p.Tubes, p.Queue.readTubes), modes: []Mode{Exec, Stream, Daemon},
			about: "The tubes to work on, earlier ones first; `*` matches any characters. In `exec` and `stream` mode " +
				"the default is the pool's name. A daemon pool only scales on them."},
		{name: "numprocs", kind: section(numprocsKeys(&p.Numprocs)...).or("min", "max"),
			about: "How many workers run. A map makes the pool autoscale."},
		{name: "target_wait", kind: positiveDuration(&p.TargetWait), preset: "5s",
			about: "The longest wait for a ready job that autoscaling aims at."},
		{name: "autostart", kind: scalar(booleanForm, &p.Autostart, ParseBool), preset: "true",
			about: "With `false`, the pool waits for `beanrow start`."},
		{name: "group", kind: scalar(nameForm, &p.Group, parseName),
			about: "Names several pools at once in commands."},
		{name: "first_slot", kind: integer(&p.FirstSlot, 0, maxCount), preset: "0",
			about: "The number of the first slot."},
		{name: "process_name", kind: store(textForm, &p.ProcessName, value.template),
			about: "What `beanrow supervisorctl` calls a slot."},
		{name: "umask", kind: scalar(textForm.called("octal"), &p.Umask, parseUmask),
			about: "The workers' umask, such as `022`. By default, beanrow's."},
		{name: "log", kind: section(poolLogKeys(p)...).or("file"),
			about: "Sends the workers' output to files, in place of beanrow's log. A plain value is `file`."},
	}, processKeys(&p.Process), lifeKeys(&p.Pool), jobKeys(&p.Pool), daemonKeys(&p.Daemon))
}

func poolQueueKeys(s *Source) []key {
	return append([]key{
		{name: "url", kind: store(sourceForm, s, readSource),
			about: "As at the top level. Without it, the keys below change the top-level queue for this pool."},
	}, redisKeys()...)
}

func numprocsKeys(n *Numprocs) []key {
	return []key{
		{name: "min", kind: integer(&n.Min, 0, MaxNumprocs), preset: "1", about: "The fewest workers. It may be 0."},
		{name: "max", kind: integer(&n.Max, 0, MaxNumprocs), preset: "1", about: "The most workers."},
	}
}

// processKeys are the keys that pools and schedules share.
func processKeys(p *Process) []key {
	return []key{
		{name: "directory", kind: store(pathForm, &p.Directory, readPath),
			about: "Where the command runs. By default, the folder of this file."},
		{name: "env", kind: environment(&p.Env),
			about: "Variables to add to beanrow's own. They win over `env_file`."},
		{name: "env_file", kind: store(pathForm.orList(), &p.EnvFiles, each(readPath)),
			about: "Files of `NAME=value` lines. Later files win."},
		{name: "user", kind: plainText(&p.User),
			about: "The user to run as. By default, beanrow's."},
	}
}

func poolLogKeys(p *poolDraft) []key {
	both := kind{form: pathForm.orOff(), set: func(v value) error {
		path, err := readLogPath(v)
		p.Log.Stdout.Path, p.Log.Stderr.Path = path, path
		return err
	}}
	return append([]key{
		{name: "file", kind: both, about: "The file for both streams."},
		{name: "stdout", kind: store(both.form, &p.Log.Stdout.Path, readLogPath), about: "The file for standard output."},
		{name: "stderr", kind: store(both.form, &p.Log.Stderr.Path, readLogPath), about: "The file for standard error."},
	}, rotationKeys(&p.rotation)...)
}

// lifeKeys say how workers start, stop and are recycled.
func lifeKeys(p *Pool) []key {
	return []key{
		{name: "check", kind: store(commandForm.orOff(), &p.Check, readHook),
			about: "Must succeed before new code takes over."},
		{name: "boot_timeout", kind: positiveDuration(&p.BootTimeout), preset: "60s",
			about: "How long a worker may take to ask for its first job, and `check` to end."},
		{name: "stop_signal", kind: scalar(textForm.called("signal"), &p.StopSignal, ParseSignal), preset: "TERM",
			about: "The signal that asks a worker to end."},
		{name: "stop_timeout", kind: duration(&p.StopTimeout),
			about: "How long a stop waits for a running job; by default, for the job's own timeout. For a daemon, the " +
				"time from `stop_signal` to KILL, by default 10s, or what covers the `--timeout` of a Laravel worker."},
		{name: "max_jobs", kind: countLimit(&p.MaxJobs), preset: "off", modes: []Mode{Stream, Laravel},
			about: "Recycles a worker after this many jobs."},
		{name: "max_time", kind: timeLimit(&p.MaxTime), preset: "off", modes: []Mode{Stream, Laravel, Daemon},
			about: "Recycles a worker at this age."},
		{name: "max_memory", kind: sizeLimit(&p.MaxMemory), preset: "off",
			about: "Recycles a worker whose process group uses more. In `exec` mode it acts as `kill_memory`."},
		{name: "kill_memory", kind: sizeLimit(&p.KillMemory), preset: "off",
			about: "Kills a worker whose process group uses more, even in mid-job."},
	}
}

func jobKeys(p *Pool) []key {
	return []key{
		{name: "timeout", kind: timeLimit(&p.Timeout), preset: "1h", modes: jobModes,
			about: "How long one job may run. In `laravel` mode it is off by default, and caps the job's own timeout."},
		{name: "kill_after", kind: duration(&p.KillAfter), preset: "5s", modes: jobModes,
			about: "The time from `stop_signal` to KILL for a job whose time is up."},
		{name: "interrupt", kind: scalar(booleanForm, &p.Interrupt, ParseBool), preset: "false", modes: []Mode{Laravel},
			about: "With `true`, a stop or a restart sends `stop_signal` to a running job, and still waits for it."},
		{name: "retry", kind: section(retryKeys(&p.Retry)...), modes: retryModes,
			about: "What happens to a job that fails."},
		{name: "exit_codes", kind: exitCodes(&p.ExitCodes), modes: retryModes,
			about: "The action for each exit code: `delete`, `retry`, `defer` or `bury`. It adds to `{0: delete, 65: bury}`."},
		{name: "on_failure", kind: section(hookKeys(&p.OnFailure)...).or("command"), modes: jobModes,
			about: "Runs when a job has failed for good, with its body on standard input. A plain value is `command`."},
		{name: "rate_limit", kind: scalar(rateForm.orOff(), &p.RateLimit, orOff(parseRate)), preset: "off", modes: jobModes,
			about: "How fast the pool may start jobs."},
		{name: "breaker", kind: section(breakerKeys(&p.Breaker)...).or("failures"), modes: jobModes,
			about: "Pauses a pool whose jobs keep failing. A plain value is `failures`."},
	}
}

func retryKeys(r *Retry) []key {
	return []key{
		{name: "attempts", kind: integer(&r.Attempts, 1, maxCount), preset: "3",
			about: "How often a job may run in all. It is buried after the last."},
		{name: "backoff", kind: duration(&r.Backoff), preset: "30s",
			about: "The delay before the second attempt."},
		{name: "factor", kind: number(&r.Factor, 1, 1000), preset: "2",
			about: "Multiplies the delay for each further attempt."},
		{name: "max_backoff", kind: duration(&r.MaxBackoff), preset: "1h",
			about: "The longest delay. The default rises to a longer `backoff`."},
		{name: "jitter", kind: number(&r.Jitter, 0, 1), preset: "0.1",
			about: "Adds up to this share to each delay, at random. From 0 to 1."},
	}
}

func hookKeys(h *Hook) []key {
	return []key{
		{name: "command", kind: store(commandForm.orOff(), &h.Command, readHook),
			about: "Runs in the pool's directory and environment."},
		{name: "timeout", kind: positiveDuration(&h.Timeout), preset: "30s",
			about: "How long the command may run."},
	}
}

func breakerKeys(b *Breaker) []key {
	return []key{
		{name: "failures", kind: countLimit(&b.Failures), preset: "off",
			about: "How many failed runs in a row pause the pool."},
		{name: "cooldown", kind: positiveDuration(&b.Cooldown), preset: "30s",
			about: "The pause before one job is tried. If that succeeds, the pool resumes."},
	}
}

func daemonKeys(d *DaemonOptions) []key {
	return []key{
		{name: "autorestart", kind: scalar(autorestartForm, &d.Autorestart, parseAutorestart), preset: "always",
			about: "After which exits the program starts again.", modes: daemonMode},
		{name: "expected_exit_codes", preset: "0",
			kind:  store(rangeForm("integer", 0, 255).orList(), &d.Expected, each(parsed(parseExitCode))),
			about: "The exit codes that are no crash.", modes: daemonMode},
		{name: "startsecs", kind: duration(&d.Startsecs), preset: "1s",
			about: "A process that lives this long has started.", modes: daemonMode},
		{name: "start_order", kind: integer(&d.StartOrder, -maxCount, maxCount), preset: "999",
			about: "Lower starts first and stops last.", modes: daemonMode},
		{name: "signal_children", preset: "after", modes: daemonMode,
			kind: word(&d.SignalChildren,
				map[string]SignalChildren{"after": ChildrenAfter, "together": ChildrenTogether, "never": ChildrenNever}),
			about: "When the program's children get `stop_signal`. For `queue:listen` the default is `never`."},
	}
}
