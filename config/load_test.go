package config

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/beanrow/beanrow/queue"
)

func write(t testing.TB, path, content string) string {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600)); err != nil {
		t.Fatal(err)
	}
	return path
}

func file(t testing.TB, content string) string {
	t.Helper()
	return write(t, filepath.Join(t.TempDir(), "workers.yaml"), content)
}

func load(t testing.TB, content string) *Config {
	t.Helper()
	config, err := Load(file(t, content), nil)
	if err != nil {
		t.Fatal(err)
	}
	return config
}

func equal[T any](t testing.TB, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func contains(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from\n%.2000s", part, text)
		}
	}
}

// pool returns a file whose one pool has some keys, from line 4 on.
func pool(lines ...string) string {
	return "pools:\n  p:\n    command: work\n    " + strings.Join(lines, "\n    ") + "\n"
}

// refusal returns the error for a file that must not load.
func refusal(t testing.TB, content string) string {
	t.Helper()
	_, err := Load(file(t, content), nil)
	if err == nil {
		t.Errorf("this file loads:\n%.2000s", content)
		return ""
	}
	return err.Error()
}

func TestSmallestFileGetsEveryDefault(t *testing.T) {
	config := load(t, "pools:\n  emails:\n    command: php worker.php\n")
	bundled := Source{URLs: []string{Bundled}}
	equal(t, config.Pools, []Pool{{
		Name: "emails",
		Launch: Launch{Mode: Exec, Tubes: []string{"emails"}, Queue: bundled,
			Process: Process{Command: []Template{"php", "worker.php"}, Directory: filepath.Dir(config.Path)}},
		Numprocs: Numprocs{1, 1}, TargetWait: 5 * time.Second, Autostart: true,
		Timeout: time.Hour, KillAfter: 5 * time.Second, BootTimeout: time.Minute, StopSignal: syscall.SIGTERM,
		Retry:     Retry{Attempts: 3, Backoff: 30 * time.Second, Factor: 2, MaxBackoff: time.Hour, Jitter: 0.1},
		ExitCodes: map[int]queue.Action{0: queue.Delete, 65: queue.Bury},
		OnFailure: Hook{Timeout: 30 * time.Second},
		Breaker:   Breaker{Cooldown: 30 * time.Second},
		Daemon: DaemonOptions{Autorestart: RestartAlways, Expected: []int{0}, Startsecs: time.Second, StartOrder: 999,
			SignalChildren: ChildrenAfter},
	}})
	equal(t, config.Name, "default")
	equal(t, config.Queue, Queue{Source: bundled, Listen: "127.0.0.1:11300", Fsync: FsyncAlways, MaxJobSize: 64 << 20,
		MaxMemory: usableMemory() / 2})
	equal(t, config.Warnings, nil)
}

func TestMissingFileSuggestsInit(t *testing.T) {
	_, err := Load(filepath.Join(t.TempDir(), "workers.yaml"), nil)
	if !errors.Is(err, fs.ErrNotExist) || !strings.Contains(err.Error(), "beanrow init") {
		t.Fatal(err)
	}
}

func TestAllMistakesComeAtOnceInFileOrder(t *testing.T) {
	t.Chdir(filepath.Dir(file(t, `queue:
  fsync: sometimes
defaults:
  max_memory: 128
pools:
  emails:
    comand: php worker.php
    numproc: 3
  images:
    command: a | b
    retry: {attempts: 2.9}
  reports: {}
`)))
	_, err := Load("workers.yaml", nil)
	problems, _ := errors.AsType[Problems](err)
	equal(t, strings.Split(problems.Error(), "\n"), []string{
		`workers.yaml:2: queue.fsync: "sometimes" is not always, never or an interval such as 50ms`,
		`workers.yaml:4: defaults: max_memory: 128 needs a unit; write 128MB, or use B, KB or GB`,
		`workers.yaml:7: pool "emails": unknown key "comand"; did you mean "command"?`,
		`workers.yaml:8: pool "emails": unknown key "numproc"; did you mean "numprocs"?`,
		`workers.yaml:10: pool "images": command: "|" needs a shell, and none is used; ` +
			`write sh -c '...' around the command, or quote it to pass it as text`,
		`workers.yaml:11: pool "images": retry.attempts: "2.9" is not a whole number from 1 to 2147483647`,
		`workers.yaml:12: pool "reports": "command" is missing`,
	})
}
