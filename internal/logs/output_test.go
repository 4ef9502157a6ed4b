package logs

import (
	"bytes"
	"encoding/json"
	"io"
	"log/slog"
	"runtime"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/beanrow/beanrow/config"
	"github.com/beanrow/beanrow/internal/testenv"
)

func TestOutputComesAsWholeTaggedLines(t *testing.T) {
	h, out := newHub(t, config.Log{})
	w := worker(h, "emails", 2)
	w.Write(Stdout, "", []byte("booted\r\n\nwaiting"))
	w.Write(Stdout, "42", []byte("sen"))
	w.Write(Stderr, "42", []byte("slow server\nno newline"))
	w.Write(Stdout, "42", []byte("t\n"))
	w.Flush()
	w.Flush()
	w.Write(Stdout, "", []byte("bye"))
	w.Close()
	w.Write(Stdout, "", []byte("too late\n"))
	h.Close()
	wantLines(t, out.lines(),
		"stdout emails/2: booted",
		"stdout emails/2: ",
		"stdout emails/2: waiting",
		"stderr emails/2 job=42: slow server",
		"stdout emails/2 job=42: sent",
		"stderr emails/2 job=42: no newline",
		"stdout emails/2: bye")
}

func TestLinesArriveWithoutFlushOrClose(t *testing.T) {
	h, out := newHub(t, config.Log{})
	worker(h, "emails", 0).Write(Stdout, "", []byte("hello\n"))
	testenv.Eventually(t, "the line", func() bool { return strings.HasSuffix(out.String(), "hello\n") })
}

func TestLevelHidesEventsButNotOutput(t *testing.T) {
	h, out := newHub(t, config.Log{Level: slog.LevelError})
	h.Logger().Warn("hidden")
	h.Logger().Error("shown")
	worker(h, "emails", 0).Write(Stdout, "", []byte("hello\n"))
	h.Close()
	wantLines(t, out.lines(), "ERROR  shown", "stdout emails/0: hello")
}

func TestLinesDoNotDependOnHowReadsCutThem(t *testing.T) {
	lengths := rapid.SampledFrom([]int{0, 1, 99, maxLine - 1, maxLine, maxLine + 1, 2*maxLine + 5})
	rapid.Check(t, func(rt *rapid.T) {
		var input []byte
		for range rapid.IntRange(1, 3).Draw(rt, "lines") {
			char := rapid.SampledFrom([]string{"x", "€"}).Draw(rt, "char")
			input = append(input, strings.Repeat(char, lengths.Draw(rt, "length")/len(char))+"\n"...)
		}
		out := new(screen)
		h := must(New(config.Log{}, out))
		w := worker(h, "p", 0)
		size := rapid.OneOf(rapid.IntRange(50, 3*maxLine), rapid.Just(maxLine)).Draw(rt, "read")
		for rest := input; len(rest) > 0; rest = rest[min(size, len(rest)):] {
			w.Write(Stdout, "", rest[:min(size, len(rest))])
		}
		h.Close()

		var joined []byte
		for _, line := range out.lines() {
			piece, continues := strings.CutSuffix(strings.TrimPrefix(line, "stdout p/0: "), continuesMark)
			if len(piece) > maxLine || continues && len(piece) <= maxLine-utf8.UTFMax {
				rt.Fatalf("a piece has %d bytes", len(piece))
			}
			if joined = append(joined, piece...); !continues {
				joined = append(joined, '\n')
			}
		}
		if !bytes.Equal(joined, input) {
			rt.Fatalf("%d bytes went in, and %d different ones came out", len(input), len(joined))
		}
	})
}

func liveHeap() int {
	var m runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&m)
	return int(m.HeapAlloc)
}

func TestHundredMegabyteLineTakesLittleMemory(t *testing.T) {
	h := must(New(config.Log{}, io.Discard))
	defer h.Close()
	w, chunk, before := worker(h, "p", 0), bytes.Repeat([]byte("x"), 1<<20), liveHeap()
	for range 100 {
		w.Write(Stdout, "1", chunk)
	}
	if grown := liveHeap() - before; grown > 8<<20 {
		t.Errorf("the heap grew by %d bytes", grown)
	}
	w.Flush()
	if last := recent(h, Filter{Lines: 2}); !last[0].Continues || last[1].Continues || h.Dropped() > 0 {
		t.Errorf("the last pieces continue: %v, %v; dropped %d", last[0].Continues, last[1].Continues, h.Dropped())
	}
}

func TestIdleWorkersKeepNoBuffers(t *testing.T) {
	h := must(New(config.Log{}, io.Discard))
	var workers []*Output
	long, before := bytes.Repeat([]byte("x"), maxLine), liveHeap()
	for slot := range 100 {
		w := worker(h, "p", slot)
		w.Write(Stdout, "1", long)
		w.Flush()
		workers = append(workers, w)
	}
	h.Close()
	runtime.GC() // a sync.Pool lets go in the second collection
	if grown := liveHeap() - before; grown > 1<<20 {
		t.Errorf("the heap grew by %d bytes", grown)
	}
	runtime.KeepAlive(workers)
}

func TestJSONOutputHasItsTags(t *testing.T) {
	h, out := newHub(t, config.Log{JSON: true})
	w := worker(h, "emails", 0)
	w.Write(Stderr, "7", []byte(strings.Repeat("x", maxLine)+"rest\n"))
	h.Close()
	var got []string
	for line := range strings.Lines(out.String()) {
		var e Entry
		must(0, json.Unmarshal([]byte(line), &e))
		got = append(got, timestamp.ReplaceAllString(e.String(), ""))
	}
	tags := "stderr emails/0 job=7: "
	wantLines(t, got, tags+strings.Repeat("x", maxLine)+" [line continues]", tags+"rest")
}
