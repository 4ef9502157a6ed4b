// Package e2e tests the built binary as users run it: on real workers, real queues and real signals.
package e2e

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
)

// binary is the beanrow under test. It has the race detector if the tests have.
var binary string

func TestMain(m *testing.M) {
	_ = flag.Set("test.parallel", "8") // the tests mostly wait; a flag on the command line still wins
	flag.Parse()
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "BEANROW_") || name == "STATE_DIRECTORY" {
			_ = os.Unsetenv(name)
		}
	}
	os.Exit(buildAndRun(m))
}

func buildAndRun(m *testing.M) int {
	dir, err := os.MkdirTemp("", "beanrow-e2e")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	_ = os.Chmod(dir, 0o755) // some tests run it as another user
	binary = filepath.Join(dir, "beanrow")
	args := []string{"build", "-o", binary}
	if info, _ := debug.ReadBuildInfo(); slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		args = append(args, "-race")
	}
	if output, err := exec.Command("go", append(args, "../cmd/beanrow")...).CombinedOutput(); err != nil {
		fmt.Printf("cannot build beanrow: %v\n%s", err, output)
		return 1
	}
	return m.Run()
}
