package config

import (
	"fmt"
	"log/slog"
	"path/filepath"
	"testing"
	"time"

	"github.com/spf13/pflag"
)

func parseFlags(t *testing.T, args ...string) *pflag.FlagSet {
	t.Helper()
	flags := pflag.NewFlagSet("test", pflag.ContinueOnError)
	AddFlags(flags)
	equal(t, flags.Parse(args), nil)
	return flags
}

func TestFlagBeatsVariableBeatsFileBeatsDefault(t *testing.T) {
	path := file(t, "log: {level: debug, format: json}\nqueue: {fsync: 1s, listen: 'unix:q.sock'}\nstate_dir: a\n")
	t.Setenv("BEANROW_LOG_LEVEL", "warn")
	t.Setenv("BEANROW_QUEUE_FSYNC", "2s")
	t.Setenv("BEANROW_LOG_FORMAT", "")
	t.Setenv("BEANROW_NAME", "not-a-setting")
	config, err := Load(path, parseFlags(t, "--log-level=error", "--state-dir=${b}", "--http-listen=80"))
	equal(t, err, nil)
	stateDir, _ := filepath.Abs("${b}")
	equal(t, []any{config.Log.Level, config.Queue.Fsync, config.Log.JSON, config.Queue.MaxJobSize, config.Name},
		[]any{slog.LevelError, 2 * time.Second, true, int64(64 << 20), "default"})
	equal(t, []string{config.StateDir, config.Queue.Listen, config.HTTP.Listen},
		[]string{stateDir, "unix:" + filepath.Dir(path) + "/q.sock", "127.0.0.1:80"})
}

func TestMistakeInAnOverrideBlamesIt(t *testing.T) {
	t.Setenv("BEANROW_QUEUE_MAX_MEMORY", "512")
	_, err := Load(file(t, ""), parseFlags(t, "--log-level=loud"))
	contains(t, fmt.Sprint(err), "BEANROW_QUEUE_MAX_MEMORY: queue.max_memory: 512 needs a unit",
		`--log-level: log.level: "loud" is not one of`)
}

func TestPoolsFollowTheQueueFlagUnlessTheyNameTheirOwn(t *testing.T) {
	path := file(t, "defaults: {command: a}\npools: {a: , b: {queue: bundled}}")
	config, err := Load(path, parseFlags(t, "--queue=beanstalkd://x,beanstalkd://y:1"))
	equal(t, err, nil)
	equal(t, config.Pools[0].Queue.URLs, []string{"beanstalkd://x:11300", "beanstalkd://y:1"})
	equal(t, config.Pools[1].Queue.IsBundled(), true)
}

func TestBundledQueueStartsOnlyWhereItIsUsed(t *testing.T) {
	for content, used := range map[string]bool{
		pool():                                     true,
		pool("mode: daemon"):                       false,
		pool("mode: laravel"):                      false,
		pool("mode: laravel") + "queue: bundled":   true,
		pool("queue: beanstalkd://host"):           false,
		pool() + "queue: beanstalkd://host":        false,
		schedule("every: 1m", "tube: t"):           true,
		schedule("every: 1m", "command: anything"): false,
	} {
		if load(t, content).UsesBundled() != used {
			t.Errorf("UsesBundled is not %t for\n%s", used, content)
		}
	}
}

func TestGlobalsFindsTheInstanceOfABrokenFile(t *testing.T) {
	config, err := Globals(file(t, "name: shop\nlog: {level: loud}\npools: {a: {user: '${NOT_SET}'}, b: {tubes: é}}"), nil)
	equal(t, err, nil)
	equal(t, []any{config.Name, len(config.Pools), config.Pools[0].Tubes}, []any{"shop", 1, []string{"a"}})

	_, err = Globals(file(t, "name: ${NOT_SET}"), nil)
	contains(t, fmt.Sprint(err), "NOT_SET is not set")

	config, err = Globals("", parseFlags(t, "--state-dir=/s"))
	equal(t, []any{config.Name, config.StateDir, err}, []any{"default", "/s", nil})
}

func TestMemoryLimitIsTheLowestOfTheCgroupsAbove(t *testing.T) {
	root := t.TempDir()
	write(t, root+"/a/memory.max", "300\n")
	write(t, root+"/a/b/memory.max", "max\n")
	write(t, root+"/memory/memory.limit_in_bytes", "200\n")
	equal(t, cgroupLimit(root, "0::/a/b\n", 1000), 300)
	equal(t, cgroupLimit(root, "0::/a/b\n", 100), 100)
	equal(t, cgroupLimit(root, "3:cpu:/a\n4:memory:/docker/1\n", 1000), 200)
	equal(t, cgroupLimit(root, "", 1000), 1000)
}
