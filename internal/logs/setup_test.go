package logs

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/beanrow/beanrow/config"
)

// screen stands in for standard error.
type screen struct {
	mu  sync.Mutex
	buf bytes.Buffer
}

func (s *screen) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.buf.Write(p)
}

func (s *screen) String() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.buf.String()
}

var timestamp = regexp.MustCompile(`^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}(Z|[+-]\d\d:\d\d) `)

// lines returns the lines without their timestamps.
func (s *screen) lines() []string {
	var lines []string
	for line := range strings.Lines(s.String()) {
		lines = append(lines, strings.TrimSuffix(line[len(timestamp.FindString(line)):], "\n"))
	}
	return lines
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func newHub(t testing.TB, cfg config.Log) (*Hub, *screen) {
	out := new(screen)
	h := must(New(cfg, out))
	t.Cleanup(h.Close)
	return h, out
}

func worker(h *Hub, pool string, slot int) *Output {
	return must(h.Output(pool, slot, config.PoolLog{}))
}

func bothTo(path string, maxSize int64, backups int) config.PoolLog {
	file := config.LogFile{Path: config.Template(path), MaxSize: maxSize, Backups: backups}
	return config.PoolLog{Stdout: file, Stderr: file}
}

// numbered returns n lines of 100 bytes.
func numbered(from, n int) []byte {
	var run []byte
	for i := range n {
		run = fmt.Appendf(run, "%099d\n", from+i)
	}
	return run
}

func read(path string) string {
	content, _ := os.ReadFile(path)
	return string(content)
}

func recent(h *Hub, f Filter) []Entry {
	var entries []Entry
	must(0, h.Tail(context.Background(), f, func(e Entry) error {
		entries = append(entries, e)
		return nil
	}))
	return entries
}

func wantLines(t *testing.T, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("got\n%.2000s\nwant\n%.2000s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}
