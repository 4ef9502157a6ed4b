package logs

import (
	"bytes"
	"time"
)

// Stream names one of a worker's two outputs. It is empty for beanrow's own events.
type Stream string

// The outputs of a worker.
const (
	Stdout Stream = "stdout"
	Stderr Stream = "stderr"
)

// Entry is one line of the log: one of beanrow's own events, which has a Level, or a line of a worker's output,
// which has a Stream. Its texts are as they were written; String makes them safe for a terminal.
type Entry struct {
	Time      time.Time `json:"time"`
	Level     string    `json:"level,omitempty"`
	Stream    Stream    `json:"stream,omitempty"`
	Pool      string    `json:"pool,omitempty"`
	Slot      *int      `json:"slot,omitempty"`
	Job       string    `json:"job,omitempty"`
	Message   string    `json:"msg"`
	Continues bool      `json:"continues,omitempty"` // a long line was split, and the next entry of the stream has more
	Attrs     []Attr    `json:"attrs,omitempty"`
}

// Attr is a detail of an event.
type Attr struct {
	Key   string `json:"key"`
	Value string `json:"value"`

	literal bool // a number or a boolean, which the JSON log does not quote
}

// String returns the entry as a line of the text log, without the newline.
func (e Entry) String() string {
	return string(bytes.TrimSuffix(textFormat.appendEntry(nil, &e), newline))
}

// noSlot is the slot of an event that concerns no single slot.
const noSlot = -1

// tags say when and where a line arose. A run of lines shares them.
type tags struct {
	time   time.Time
	level  string
	stream Stream
	pool   string
	slot   int
	job    string
}

func (e *Entry) tags() tags {
	t := tags{time: e.Time, level: e.Level, stream: e.Stream, pool: e.Pool, slot: noSlot, job: e.Job}
	if e.Slot != nil {
		t.slot = *e.Slot
	}
	return t
}

var newline = []byte{'\n'}

// nextLine cuts the first line off a run and drops its LF or CRLF. Only a piece of a split line has neither.
func nextLine(run []byte) (line, rest []byte, continues bool) {
	end := bytes.IndexByte(run, '\n')
	if end < 0 {
		return run, nil, true
	}
	line, rest = run[:end], run[end+1:]
	if end > 0 && line[end-1] == '\r' {
		line = line[:end-1]
	}
	return line, rest, false
}

// countLines counts the lines of a run, and a piece of a split line as one.
func countLines(run []byte) int {
	n := bytes.Count(run, newline)
	if len(run) > 0 && !endsLine(run) {
		n++
	}
	return n
}

func endsLine(run []byte) bool {
	return len(run) > 0 && run[len(run)-1] == '\n'
}
