package jobs

import (
	"bytes"
	"encoding/json"
	"reflect"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/beanrow/beanrow/queue"
)

func TestLinesAsPeopleWriteThem(t *testing.T) {
	for text, body := range map[string]string{
		`{"body": "x"}`: "x", ` { "body" : {"to": 7} } `: `{"to": 7}`, `{"body": 1.10}`: "1.10", `{"body": ""}`: "",
		`{"body": "\ud83d\ude00 \uFFFD"}`: "😀 \ufffd", `{"body_base64": "/w==", "body": null}`: "\xff",
		`{"body": "x", "priority": "1024", "state": " Ready", "id": 7, "delay_seconds": null}`: "x",
	} {
		want := queue.NewJob{Body: []byte(body), Priority: queue.DefaultPriority, TTR: queue.DefaultTTR}
		if got, err := ParseLine([]byte(text)); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s gives %+v, %v", text, got, err)
		}
	}
}

var badLines = map[string]string{
	`{"to": 7}`: "use --lines", `[{"body": "x"}]`: "JSON array", `{"body": "x"`: "cut short", `{}`: `"body" is missing`,
	`{"body": "x"}{"body": "y"}`: "follows the job", "{\"body\": \"\xe9\"}": "not UTF-8", `hello`: "use --lines",
	`{"body": "\ud83d"}`: "surrogate", `{"body": "x", "body_base64": ""}`: "not both", `{"body_base64": "?"}`: "base64",
	`{"body": "x", "priority": -1}`: "from 0 to", `{"body": "x", "priority": 1.5}`: "whole number",
	`{"body": "x", "delay_seconds": 1e99}`: "from 0 to", `{"body": "x", "state": "done"}`: "no state",
	`{"body": "x", "state": "ready", "delay_seconds": 5}`: "has no delay", `{"body": "x", "tube": 7}`: `"tube" cannot`,
	`{"body": "x", "truncated": true}`: "truncated",
}

func TestBadLinesNameTheCause(t *testing.T) {
	for text, cause := range badLines {
		if _, err := ParseLine([]byte(text)); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%s gives %v, want %q", text, err, cause)
		}
	}
}

// survives exports a job and reads it back.
func survives(t *testing.T, job queue.NewJob) {
	record := queue.Record{Tube: job.Tube, State: queue.Ready, Body: job.Body, Priority: job.Priority, TTR: job.TTR}
	if job.Buried != nil {
		record.State, record.Failure = queue.Buried, *job.Buried
	} else if job.Delay > 0 {
		record.State, record.Delay = queue.Delayed, job.Delay
	}
	text, err := json.Marshal(new(site).describe(record, 0))
	if err != nil {
		t.Fatal(err)
	}
	back, err := ParseLine(text)
	if bytes.Equal(back.Body, job.Body) {
		back.Body = job.Body
	}
	if err != nil || !reflect.DeepEqual(back, job) {
		t.Fatalf("%+v came back from %s as %+v, %v", job, text, back, err)
	}
}

// readsAlike reports whether readPlain has taken a line, and checks it against the decoder.
func readsAlike(t *testing.T, text []byte) bool {
	plain, ok := readPlain(text)
	if ok && utf8.Valid(text) {
		if want, err := decodeAny(text); err != nil || !reflect.DeepEqual(plain, want) {
			t.Fatalf("%s is read as %+v, and by the decoder as %+v, %v", text, plain, want, err)
		}
	}
	return ok
}

func TestNoTypoMakesThePlainReaderDifferFromTheDecoder(t *testing.T) {
	const text = `{"id":"5", "tube": "a","state":"buried","priority":10,"delay_seconds":0.5,"ttr_seconds":6,` +
		`"reason":"\n","stderr":"é","size":3,"body":"\"\\\/\t","body_base64":""}`
	if !readsAlike(t, []byte(text)) {
		t.Fatal("a plain line is left to the decoder")
	}
	for at := range len(text) {
		readsAlike(t, []byte(text[:at]))
		readsAlike(t, []byte(text[:at]+text[at+1:]))
		for char := range rune(utf8.RuneSelf) {
			readsAlike(t, []byte(text[:at]+string(char)+text[at:]))
			readsAlike(t, []byte(text[:at]+string(char)+text[at+1:]))
		}
	}
}

func FuzzJSONLines(f *testing.F) {
	for text := range badLines {
		f.Add([]byte(text))
	}
	f.Add([]byte(`{"tube":"a","state":"buried","reason":"a\nb","stderr":"c","priority":3,"body_base64":"/w=="}`))
	f.Add([]byte(`{"body":{"a":[1]},"delay_seconds":1.001,"ttr_seconds":2}`))
	f.Add([]byte(`{"id":"5", "tube": "a","priority":10,"delay_seconds":0.5,"ttr_seconds":6,"body":"\"\\\/\t"}`))
	f.Fuzz(func(t *testing.T, text []byte) {
		survives(t, queue.NewJob{Body: text, TTR: time.Second})
		readsAlike(t, text)
		if job, err := ParseLine(text); err == nil {
			survives(t, job)
		}
	})
}
