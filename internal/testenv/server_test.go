package testenv

import (
	"fmt"
	"strings"
	"syscall"
	"testing"
)

// witness keeps the errors that would fail a test.
type witness struct {
	testing.TB
	errors string
}

func (w *witness) Errorf(format string, args ...any) { w.errors += fmt.Sprintf(format, args...) }

func TestServerThatEndsUntoldExplainsItself(t *testing.T) {
	for sig, status := range map[syscall.Signal]string{syscall.SIGTERM: "exit status 0", syscall.SIGKILL: "killed"} {
		w := &witness{TB: t}
		server := Redis(w)
		if server.Kill(); w.errors != "" {
			t.Fatalf("Kill was reported: %s", w.errors)
		}
		server.Start()
		server.Signal(sig)
		<-server.ended
		if server.Kill(); !strings.Contains(w.errors, status) || !strings.Contains(w.errors, "Ready to accept") {
			t.Errorf("got %q, want %q and the server's log", w.errors, status)
		}
	}
}

func TestRestartedRedisHasLoadedItsData(t *testing.T) {
	server := Redis(t, "--key-load-delay", "1000", "--loading-process-events-interval-bytes", "1024")
	RedisCLI(t, server, "eval", "for i = 1, 300 do redis.call('set', 'key' .. i, 'value' .. i) end", "0")
	RedisCLI(t, server, "save")
	server.Kill()
	server.Start()
	if keys := RedisCLI(t, server, "dbsize"); keys != "300" {
		t.Fatalf("got %q, want 300 keys", keys)
	}
}
