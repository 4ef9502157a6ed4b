package logs

import (
	"bytes"
	"io"
	"strings"
	"testing"

	"github.com/beanrow/beanrow/config"
)

// BenchmarkCapture writes 100-byte lines to a real file, in reads of the given size.
func BenchmarkCapture(b *testing.B) {
	ascii := numbered(0, 1<<12)
	cyrillic := bytes.Repeat([]byte(strings.Repeat("письмо ", 7)+"12345678\n"), 1<<12)
	for _, c := range []struct {
		name          string
		json, ownFile bool
		input         []byte
		read          int
	}{
		{name: "text", input: ascii, read: 32 << 10},
		{name: "json", json: true, input: ascii, read: 32 << 10},
		{name: "pool file", ownFile: true, input: ascii, read: 32 << 10},
		{name: "text not ASCII", input: cyrillic, read: 32 << 10},
		{name: "text line by line", input: ascii, read: 100},
	} {
		b.Run(c.name, func(b *testing.B) {
			files := bothTo(b.TempDir()+"/log", 50<<20, 1)
			cfg, pool := config.Log{JSON: c.json, File: files.Stdout}, config.PoolLog{}
			if c.ownFile {
				cfg, pool = config.Log{}, files
			}
			h, _ := newHub(b, cfg)
			w := must(h.Output("emails", 0, pool))
			b.SetBytes(int64(len(c.input)))
			b.ReportAllocs()
			for b.Loop() {
				for rest := bytes.NewBuffer(c.input); rest.Len() > 0; {
					w.Write(Stdout, "12345", rest.Next(c.read))
				}
			}
			if h.Close(); h.Dropped() > 0 {
				b.Fatalf("dropped %d lines", h.Dropped())
			}
		})
	}
}

func BenchmarkFlushOfNothing(b *testing.B) {
	h, _ := newHub(b, config.Log{})
	w := worker(h, "emails", 0)
	for b.Loop() {
		w.Flush()
	}
}

func BenchmarkEvent(b *testing.B) {
	h := must(New(config.Log{}, io.Discard))
	defer h.Close()
	log := h.Logger().With("pool", "emails", "slot", 0)
	b.ReportAllocs()
	for b.Loop() {
		log.Warn("job failed", "job", "12345", "reason", "exit 1", "attempt", 2)
	}
}
