// Package testenv gives tests the real programs that beanrow works with, on free loopback ports.
package testenv

import (
	"os"
	"os/exec"
	"testing"
	"time"
)

// Patience bounds a wait for something that should happen. It is long because test machines are busy.
const Patience = 60 * time.Second

// Need returns the path of a program. Without it the test is skipped, or fails where CI is set.
func Need(t testing.TB, program string) string {
	t.Helper()
	path, err := exec.LookPath(program)
	if err != nil {
		Missing(t, program)
	}
	return path
}

// Missing skips the test for want of something, or fails it where CI is set.
func Missing(t testing.TB, what string) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatalf("%s is not installed; make test installs it", what)
	}
	t.Skipf("%s is not installed; make test installs it", what)
}

// Eventually waits until a condition holds.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	deadline := time.Now().Add(Patience)
	for pause := time.Millisecond; !holds(); pause = min(2*pause, 50*time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
		time.Sleep(pause)
	}
}
