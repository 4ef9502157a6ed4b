package config

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestRulesThatSpanPools(t *testing.T) {
	const scaled = "pools: {a: {command: x, numprocs: 2}, b: {command: x, numprocs: {min: 0, max: 9}}}"
	const daemon = "pools: {d: {command: x, mode: daemon, tubes: t}}"
	const twins = "pools: {p: {command: x, tubes: [a, '{a}']}}"
	for text, want := range map[string]string{
		"max_workers: 2\n" + scaled:        "workers.yaml:1: max_workers: the pools need at least 3 workers",
		"max_workers: 3\n" + scaled:        "",
		daemon:                             `workers.yaml:1: pool "d": say in which queue`,
		"queue: bundled\n" + daemon:        "",
		"queue: beanstalkd://h\n" + daemon: "",

		"queue: redis://h\n" + twins:               "would share the delay set {a}:delayed",
		"queue: redis://h?delay_set.a=d\n" + twins: "",
	} {
		path := filepath.Join(t.TempDir(), "workers.yaml")
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := Load(path, nil); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s\ngave %v, want %q", text, err, want)
		}
	}
}
