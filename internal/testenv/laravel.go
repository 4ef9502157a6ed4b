package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

// Laravel copies the app in examples/laravel into dir, without what a run in that folder may have left behind.
func Laravel(t testing.TB, dir string) {
	t.Helper()
	_, here, _, _ := runtime.Caller(0)
	example := filepath.Join(filepath.Dir(here), "../../examples/laravel")
	if exec.Command(Need(t, "php"), filepath.Join(example, "bootstrap/autoload.php")).Run() != nil {
		Missing(t, "Laravel")
	}
	check := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	check(os.CopyFS(dir, os.DirFS(example)))
	for _, name := range []string{"workers.yaml", "storage", "bootstrap/cache"} {
		check(os.RemoveAll(filepath.Join(dir, name)))
	}
	for _, name := range []string{"storage/framework", "bootstrap/cache"} {
		check(os.MkdirAll(filepath.Join(dir, name), 0o750))
	}
}

// LaravelEnv returns the variables that point that app at a Redis, or else at a server of the beanstalkd protocol.
func LaravelEnv(redis bool, addr string) []string {
	host, port, _ := strings.Cut(addr, ":")
	if redis {
		return []string{"QUEUE_CONNECTION=redis", "REDIS_HOST=" + host, "REDIS_PORT=" + port}
	}
	return []string{"QUEUE_CONNECTION=beanstalkd", "BEANSTALKD_HOST=" + host, "BEANSTALKD_PORT=" + port}
}
