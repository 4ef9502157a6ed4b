package logs

import (
	"encoding/json"
	"errors"
	"log/slog"
	"math"
	"strings"
	"testing"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/beanrow/beanrow/config"
)

func logSamples(h *Hub) {
	log := h.Logger().With("pool", "emails")
	h.Logger().Info("started", "pid", 7, "listen", "127.0.0.1:11300")
	log.Info("paused", "by", "")
	log.With("slot", 0).Warn("job failed", "job", 42, "reason", errors.New("exit 1"), "retry_in", 30*time.Second)
	log.WithGroup("limit").Error("odd", "ratio", 0.5, "max", math.Inf(1), slog.Group("pool", "hard", true))
	h.Close()
}

func TestEventsAsText(t *testing.T) {
	h, out := newHub(t, config.Log{})
	logSamples(h)
	wantLines(t, out.lines(),
		`INFO   started pid=7 listen=127.0.0.1:11300`,
		`INFO   emails: paused by=""`,
		`WARN   emails/0 job=42: job failed reason="exit 1" retry_in=30s`,
		`ERROR  emails: odd limit.ratio=0.5 limit.max=+Inf limit.pool.hard=true`)
}

func TestEventsAsJSON(t *testing.T) {
	h, out := newHub(t, config.Log{JSON: true})
	logSamples(h)
	var got []string
	for _, line := range out.lines() {
		_, afterTime, _ := strings.Cut(line, ",")
		got = append(got, afterTime)
	}
	wantLines(t, got,
		`"level":"INFO","msg":"started","pid":7,"listen":"127.0.0.1:11300"}`,
		`"level":"INFO","pool":"emails","msg":"paused","by":""}`,
		`"level":"WARN","pool":"emails","slot":0,"job":"42","msg":"job failed","reason":"exit 1","retry_in":"30s"}`,
		`"level":"ERROR","pool":"emails","msg":"odd","limit.ratio":0.5,"limit.max":"+Inf","limit.pool.hard":true}`)
}

func TestEntriesSurviveTheControlSocket(t *testing.T) {
	h, out := newHub(t, config.Log{})
	worker(h, "emails", 0).Write(Stdout, "1", []byte("\x1b[31mred\n"))
	logSamples(h)
	var got strings.Builder
	for _, e := range recent(h, Filter{Lines: -1}) {
		var decoded Entry
		must(0, json.Unmarshal(must(json.Marshal(e)), &decoded))
		got.WriteString(decoded.String() + "\n")
	}
	wantLines(t, []string{got.String()}, out.String())
}

func TestLoggersShareNoAttributes(t *testing.T) {
	h, _ := newHub(t, config.Log{})
	log := h.Logger().With("a", 1, "b", 2, "c", 3)
	log.Info("first", "d", 4)
	log.Info("second", "e", 5)
	if first := recent(h, Filter{Lines: 2})[0].String(); !strings.HasSuffix(first, "c=3 d=4") {
		t.Errorf("got %s", first)
	}
}

func TestHugeAttributeIsCutAndSaysSo(t *testing.T) {
	h, out := newHub(t, config.Log{})
	h.Logger().Info("buried", "reason", strings.Repeat("x", maxLine+9))
	h.Close()
	wantLines(t, out.lines(), `INFO   buried reason="`+strings.Repeat("x", maxLine)+` [9 more bytes cut]"`)
}

func TestControlCharactersAreShownAsEscapes(t *testing.T) {
	h, out := newHub(t, config.Log{})
	worker(h, "p", 0).Write(Stdout, "", []byte("\x1b[2J\rfake\x00\x7f\xff\u009b\u202e\tGrüße \"App\\Job\" 🙂\n"))
	h.Close()
	wantLines(t, out.lines(), `stdout p/0: \x1b[2J\rfake\x00\x7f\xff\u009b\u202e`+"\t"+`Grüße "App\Job" 🙂`)
}

func FuzzTextStaysText(f *testing.F) {
	for c := range 256 {
		// Each byte value, at each place in the eight that are tested at once.
		f.Add(strings.Repeat("abcdefgh"+string([]byte{byte(c)}), 9))
	}
	f.Add("a\u2028b\u0085c\ufffd\xe2\x82")
	f.Fuzz(func(t *testing.T, text string) {
		e := &Entry{Level: "INFO", Pool: text, Job: text, Message: text, Attrs: []Attr{{Key: "k" + text, Value: text}}}
		for _, form := range []format{textFormat, jsonFormat} {
			line := strings.TrimSuffix(string(form.appendEntry(nil, e)), "\n")
			unsafe := func(r rune) bool { return r != '\t' && unicode.In(r, unicode.Cc, unicode.Zl, unicode.Zp) }
			if !utf8.ValidString(line) || strings.ContainsFunc(line, unsafe) {
				t.Errorf("unsafe line %q", line)
			}
		}
		var decoded Entry
		if err := json.Unmarshal(jsonFormat.appendEntry(nil, e), &decoded); err != nil {
			t.Fatal(err)
		}
		if want := string([]rune(text)); decoded.Message != want {
			t.Errorf("got %q, want %q", decoded.Message, want)
		}
	})
}
