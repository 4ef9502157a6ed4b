package eager

import (
	"errors"
	"io"
	"os"
	"testing"
	"time"
)

// A Reader that expects a quick answer must still see data, a deadline and the end, however late they come.
func TestAnAwakeReaderReadsAsAnyOther(t *testing.T) {
	from, to, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer from.Close()
	reader, buffer := NewReader(from), make([]byte, 8)
	for _, step := range []struct {
		act  func()
		text string
		err  error
	}{
		{func() { _, _ = to.WriteString("now") }, "now", nil},
		{func() { time.AfterFunc(10*patience, func() { _, _ = to.WriteString("late") }) }, "late", nil},
		{func() { _ = from.SetDeadline(time.Now()) }, "", os.ErrDeadlineExceeded},
		{func() { _, _ = from.SetDeadline(time.Time{}), to.Close() }, "", io.EOF},
	} {
		step.act()
		reader.took = 0
		if n, err := reader.Read(buffer); string(buffer[:n]) != step.text || !errors.Is(err, step.err) {
			t.Errorf("read %q, %v; want %q, %v", buffer[:n], err, step.text, step.err)
		}
	}
	if left := exchanges.Load(); left != 0 {
		t.Errorf("%d exchanges are still counted", left)
	}
}
