package config

import (
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/beanrow/beanrow/queue"
)

func loadPool(t *testing.T, lines ...string) Pool {
	t.Helper()
	return load(t, pool(lines...)).Pools[0]
}

func forSlot(slot int, templates []Template) (words []string) {
	for _, word := range templates {
		words = append(words, word.For(slot))
	}
	return words
}

func TestEachKeyReachesItsField(t *testing.T) {
	equal(t, loadPool(t, strings.Split(`mode: stream
tubes: [a, b*]
queue: beanstalkd://host
numprocs: {min: 0, max: 7}
target_wait: 2s
autostart: no
group: g
first_slot: 4
process_name: n
umask: 027
log: {stdout: /o, stderr: /e, max_size: 1KB, backups: 2}
directory: /d
env: {K: v}
env_file: /f
user: u
check: php -l a.php
boot_timeout: 3s
stop_signal: sigint
stop_timeout: 4s
max_jobs: 5
max_time: 6s
max_memory: 7MB
kill_memory: 8MB
timeout: 9s
kill_after: 10s
retry: {attempts: 11, backoff: 12s, factor: 1.5, max_backoff: 13s, jitter: 0}
exit_codes: {3: bury, 65: release, 75: defer}
on_failure: {command: [tell, a b], timeout: 14s}
rate_limit: 15/m
breaker: {failures: 16, cooldown: 17s}`, "\n")...), Pool{
		Name: "p",
		Launch: Launch{
			Mode: Stream, Tubes: []string{"a", "b*"}, Queue: Source{URLs: []string{"beanstalkd://host:11300"}}, FirstSlot: 4,
			Log: PoolLog{LogFile{"/o", 1024, 2}, LogFile{"/e", 1024, 2}},
			Process: Process{Command: []Template{"work"}, Directory: "/d", Env: map[string]Template{"K": "v"},
				EnvFiles: []string{"/f"}, User: "u", Umask: new(0o27)},
		},
		Numprocs: Numprocs{0, 7}, TargetWait: 2 * time.Second, Group: "g", ProcessName: "n",
		Check: []Template{"php", "-l", "a.php"}, BootTimeout: 3 * time.Second, StopSignal: syscall.SIGINT,
		StopTimeout: 4 * time.Second, MaxJobs: 5, MaxTime: 6 * time.Second, MaxMemory: 7 << 20, KillMemory: 8 << 20,
		Timeout: 9 * time.Second, KillAfter: 10 * time.Second,
		Retry:     Retry{Attempts: 11, Backoff: 12 * time.Second, Factor: 1.5, MaxBackoff: 13 * time.Second},
		ExitCodes: map[int]queue.Action{0: queue.Delete, 3: queue.Bury, 65: queue.Retry, 75: queue.Defer},
		OnFailure: Hook{[]Template{"tell", "a b"}, 14 * time.Second},
		RateLimit: RateLimit{15, time.Minute}, Breaker: Breaker{16, 17 * time.Second},
		Daemon: loadPool(t).Daemon,
	})
	equal(t, loadPool(t, "mode: daemon", "autorestart: no", "expected_exit_codes: [0, 2]", "startsecs: 0",
		"start_order: -1").Daemon, DaemonOptions{RestartNever, []int{0, 2}, 0, -1, ChildrenAfter, false})
}

func TestDefaultsMergeKeyByKeyAndLeakNowhere(t *testing.T) {
	config := load(t, `
pools:
  a: {env: {B: own}, retry: {attempts: 9}, exit_codes: {4: defer}, max_memory: off, on_failure: off}
  b:
defaults:
  command: work ${BEANROW_POOL}
  mode: stream
  env: {A: shared, B: shared}
  retry: {backoff: 1s}
  exit_codes: {3: bury}
  max_memory: 1MB
  on_failure: tell
`)
	a, b := config.Pools[0], config.Pools[1]
	equal(t, a.Env, map[string]Template{"A": "shared", "B": "own"})
	equal(t, b.Env, map[string]Template{"A": "shared", "B": "shared"})
	equal(t, []any{a.Retry.Attempts, a.Retry.Backoff, b.Retry.Attempts}, []any{9, time.Second, 3})
	equal(t, []int{len(a.ExitCodes), len(b.ExitCodes)}, []int{4, 3})
	equal(t, []int64{a.MaxMemory, b.MaxMemory}, []int64{0, 1 << 20})
	equal(t, [][]Template{a.OnFailure.Command, b.OnFailure.Command, b.Command}, [][]Template{nil, {"tell"}, {"work", "b"}})
}

func TestNullSectionIsEmpty(t *testing.T) {
	equal(t, loadPool(t, "directory: /", "log: null", "on_failure: ~", "env: null"), loadPool(t, "directory: /"))
}

func TestAnchorsMerge(t *testing.T) {
	config := load(t, `
x-php: &php {command: php a.php, numprocs: 2}
pools:
  a: *php
  b: {numprocs: 5, <<: *php}
`)
	equal(t, []int{config.Pools[0].Numprocs.Max, config.Pools[1].Numprocs.Max}, []int{2, 5})
	equal(t, config.Pools[1].Command, []Template{"php", "a.php"})
}

func TestModeSetsDefaults(t *testing.T) {
	daemon, laravel := loadPool(t, "mode: daemon"), loadPool(t, "mode: laravel")
	equal(t, []any{daemon.Tubes, daemon.Timeout, daemon.StopTimeout}, []any{[]string(nil), 0 * day, 10 * time.Second})
	equal(t, []any{laravel.Tubes, laravel.Timeout}, []any{[]string(nil), 0 * day})
	equal(t, loadPool(t, "mode: laravel", "timeout: 1d").Timeout, day)

	exec := loadPool(t, "max_memory: 1MB", "kill_memory: 2MB", "retry: {backoff: 1d}")
	equal(t, []any{exec.MaxMemory, exec.KillMemory, exec.Retry.MaxBackoff}, []any{int64(0), int64(1 << 20), day})
}

func TestSettingThatDoesNothingGetsAWarning(t *testing.T) {
	for lines, warning := range map[string]string{
		"max_jobs: 5":                                   `:4: pool "p": max_jobs: has no effect in exec mode`,
		"mode: laravel|retry: {attempts: 2}":            `:5: pool "p": retry: has no effect in laravel mode`,
		"retry: {backoff: 2m, max_backoff: 1m}":         "each retry waits 1m0s",
		"mode: stream|max_memory: 2MB|kill_memory: 1MB": "is not below kill_memory",
		"breaker: {cooldown: 1m}":                       `stays off without "failures"`,
	} {
		warnings := load(t, pool(strings.Split(lines, "|")...)).Warnings
		contains(t, Problems(warnings).Error(), warning)
		equal(t, len(warnings), 1)
	}
	inherited := load(t, "defaults: {max_jobs: 5}\n"+pool())
	equal(t, []any{inherited.Warnings, inherited.Pools[0].MaxJobs}, []any{[]Problem(nil), 0})
}

func TestCommandSplitsAsInAShell(t *testing.T) {
	t.Setenv("SPACED", "a b; c")
	t.Setenv("EMPTY", "")
	for command, words := range map[string][]string{
		`php 'a b' "c \"d\"" e\ f ''`:       {"php", "a b", `c "d"`, "e f", ""},
		`sh -c 'a | b > $HOME'`:             {"sh", "-c", "a | b > $HOME"},
		`run "App\Jobs\Mail" --queue=a,b`:   {"run", `App\Jobs\Mail`, "--queue=a,b"},
		`run ${SPACED} x${EMPTY:-d} ${U:-}`: {"run", "a b; c", "xd", ""},
		`run $${SPACED} $SPACED pa$$word`:   {"run", "${SPACED}", "$SPACED", "pa$$word"},
		`[run, a b, 010, ~, '|']`:           {"run", "a b", "010", "~", "|"},
		">\n      run a\n      --b":         {"run", "a", "--b"},
		"|\n      run a \\\n        --b":    {"run", "a", "--b"},
	} {
		equal(t, forSlot(0, load(t, "pools:\n  p:\n    command: "+command).Pools[0].Command), words)
	}
}

func TestSlotNumberIsFilledInPerSlot(t *testing.T) {
	p := loadPool(t, "env: {ID: '${BEANROW_POOL}-${BEANROW_SLOT}-${BEANROW_SLOT:03}'}", "first_slot: 8",
		"log: /l/${BEANROW_SLOT}.log")
	equal(t, forSlot(2, []Template{p.Env["ID"], p.Log.Stderr.Path}), []string{"p-10-010", "/l/10.log"})
	equal(t, p.Log.Stdout.Path.String(), "/l/${BEANROW_SLOT}.log")
}

func TestPathsStartAtTheFileAsItWasNamed(t *testing.T) {
	root := t.TempDir()
	write(t, filepath.Join(root, "releases/1/workers.yaml"), pool("directory: app", "env_file: ../.env", "log: a b.log"))
	equal(t, syscall.Symlink("releases/1", filepath.Join(root, "current")), nil)
	t.Chdir(root)
	config, err := Load("current/workers.yaml", nil)
	equal(t, err, nil)
	p := config.Pools[0]
	equal(t, []string{p.Directory, p.EnvFiles[0], string(p.Log.Stdout.Path)},
		[]string{root + "/current/app", root + "/.env", root + "/current/a b.log"})
}

func TestPoolMistakeNamesLineCauseAndFix(t *testing.T) {
	for line, message := range map[string]string{
		"numproc: 3":                    `unknown key "numproc"; did you mean "numprocs"?`,
		"workers: 3":                    `did you mean "numprocs"?`,
		"attempts: 3":                   `did you mean "attempts" under "retry"?`,
		"command: again":                `"command" is already set on line 3`,
		"numprocs: 1001":                "from 0 to 1000",
		"numprocs: {min: 3, max: 2}":    "min (3) is above max (2)",
		"timeout:":                      "the value is missing",
		"user: null":                    "the value is missing",
		"tubes: ~":                      "the value is missing",
		"timeout: 1h30":                 "is not a duration",
		"timeout: [1]":                  "expected one value",
		"max_memory: 128":               "128 needs a unit; write 128MB",
		"max_memory: 1,5GB":             "is not a size",
		"tubes: [a b]":                  `cannot contain ' '`,
		"tubes: é":                      "use ASCII letters",
		"mode: fork":                    "is not one of daemon, exec, laravel, stream",
		"umask: 088":                    "is not a umask",
		"stop_signal: LOUD":             "is not a signal",
		"rate_limit: 10":                "is not a rate",
		"exit_codes: {256: bury}":       "from 0 to 255",
		"directory: ~/app":              "~ does not expand",
		"directory: /${BEANROW_SLOT}":   "works only in a pool's commands",
		"user: ${NOT_SET}":              "variable NOT_SET is not set",
		"check: a ${BEANROW_JOB_ID}":    "is set only in a worker's environment",
		"check: A=s3cret b":             "write env: {A: ...}",
		"check: a && b":                 `"&&" needs a shell`,
		"check: a 's3cret":              "quote is not closed",
		"check: []":                     "the command is empty",
		"env: {A=s3cret}":               `write "A: value"`,
		"env: [A=s3cret]":               `expected lines of the form "key: value"`,
		"env: {A: 's3cret${'}":          `write "$${"`,
		"env: {A: !s3cret }":            "put quotes around a value that starts with !",
		"env: {A: *s3cret}":             "put quotes around a value that starts with *",
		`env: {A: "s3cret\0"}`:          "NUL",
		"queue: ftp://u:s3cret@host":    "unknown kind of queue",
		"queue: beanstalkd://s3cret@h":  "has no users",
		"env: {A: ${B}}":                "put quotes around a value that holds ${...}",
		"check: echo a: b":              `put quotes around a value that holds ": "`,
		`check: "C:\php\php.exe"`:       "use single quotes",
		`check: "/my php/php" work.php`: "must end with it",
	} {
		got := refusal(t, pool(line))
		contains(t, got, "workers.yaml:4: ", message)
		if strings.Contains(got, "\n") || strings.Contains(got, "s3cret") {
			t.Errorf("%s gives more than one message, or a secret:\n%s", line, got)
		}
	}
}

func TestFileMistakeNamesLineCauseAndFix(t *testing.T) {
	for content, message := range map[string]string{
		"pools:\n\tp:\n": "this line is indented with a tab",
		"pools:\n  p:\n    command: a\n\tuser: b\n": "indented with a tab",
		"pools:\n  p:\n\u00a0\u00a0command: a\n":    "no-break spaces",
		pool("numprocs:3", "user: a"):               "space after the colon",
		"pools:\n  p:\n    command: caf\xe9\n":      "save the file as UTF-8",
		"```yaml\n" + pool() + "```\n":              "remove the Markdown fence",
		"name:\u00a0a\n" + pool():                   "no-break spaces",
		"name:a\n" + pool():                         ":1: not valid YAML",
		pool() + "numprocs: 2\n":                    `:5: unknown key "numprocs"; it belongs to a pool`,
		pool() + "---\nname: b\n":                   `:5: "---" starts a second document`,
		pool() + "  p: {command: b}\n":              `:5: pools: "p" is already set on line 2`,
		"pools:\n  p: php a.php\n":                  `:2: pool "p": expected the keys of a pool`,
		"pools:\n  - command: a\n":                  `:1: pools: expected lines of the form "key: value"`,
		"pools: {a/b: {command: a}}":                `the name "a/b" cannot hold`,
		"pools: {tâches: {command: a}}":             `rename the pool, or give it "tubes"`,
		"name: ../x":                                `:1: name: the name "../x" cannot hold`,
		"queue: {max_job_size: 2GB}":                "above the limit of 1GB",
		"http: localhost":                           "write HOST:PORT",
		pool("mode: daemon", "numprocs: {max: 3}"):  `scales on the backlog of its "tubes"`,
	} {
		contains(t, refusal(t, content), message)
	}
}
