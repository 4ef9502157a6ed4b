package bundled

import (
	"encoding/binary"
	"errors"
	"time"

	"github.com/beanrow/beanrow/queue"
	"github.com/beanrow/beanrow/queue/core"
)

// The first byte of each record. docs/log-format.md describes what follows.
const (
	kindJob byte = iota + 1
	kindStatus
	kindFailure
	kindDelete
	kindPause
	kindBase
)

// What the record of a job takes apart from its texts, with its frame: usually about, and at most.
const (
	usualOverhead = 50
	maxOverhead   = 128
)

var errMalformed = errors.New("a record has a form that this beanrow does not know")

// base is what the log must know even when it holds no job.
type base struct {
	ceiling uint64        // no id above it has been handed out
	skew    time.Duration // how far the wall clock is ahead of the queue's
}

// appendJob appends all of a job's record but the body, which ends it.
func appendJob(b []byte, j *core.Job) []byte {
	b = appendNumbers(append(b, kindJob), j.ID, uint64(j.Created), uint64(j.TTR))
	b = appendText(appendStatus(b, j), j.Tube.Name)
	if j.Failure == nil {
		return append(b, 0)
	}
	return appendFailure(append(b, 1), j.Failure)
}

func appendStatus(b []byte, j *core.Job) []byte {
	var since int64 // stays 0 for a reserved job, whose hold does not outlast a restart
	if j.State != core.Reserved {
		since = int64(j.At - j.Created)
	}
	return appendNumbers(binary.AppendVarint(b, since), uint64(j.State), uint64(j.Delay), uint64(j.Priority),
		uint64(j.Attempts), uint64(j.Reserves), uint64(j.Timeouts), uint64(j.Releases), uint64(j.Buries), uint64(j.Kicks))
}

func appendFailure(b []byte, f *queue.Failure) []byte {
	return appendText(appendText(b, f.Reason), f.Stderr)
}

func appendPause(b []byte, tube string, p core.Pause) []byte {
	return appendText(appendNumbers(append(b, kindPause), uint64(p.Until), uint64(p.Length)), tube)
}

func appendBase(b []byte, s base) []byte {
	return binary.AppendVarint(appendNumbers(append(b, kindBase), s.ceiling), int64(s.skew))
}

func appendNumbers(b []byte, numbers ...uint64) []byte {
	for _, n := range numbers {
		b = binary.AppendUvarint(b, n)
	}
	return b
}

func appendText(b []byte, text string) []byte {
	return append(binary.AppendUvarint(b, uint64(len(text))), text...)
}

// fields takes a record apart. After a mistake it returns zeros.
type fields struct {
	rest []byte
	bad  bool
}

func (f *fields) take(n int, ok bool) []byte {
	if !ok {
		f.rest, f.bad = nil, true
		return nil
	}
	taken := f.rest[:n]
	f.rest = f.rest[n:]
	return taken
}

func (f *fields) number() uint64 {
	value, n := binary.Uvarint(f.rest)
	f.take(n, n > 0)
	return value
}

func (f *fields) signed() int64 {
	value, n := binary.Varint(f.rest)
	f.take(n, n > 0)
	return value
}

func (f *fields) text() []byte {
	n := f.number()
	return f.take(int(n), n <= uint64(len(f.rest)))
}

// status returns a Status whose At counts from the creation of the job.
func (f *fields) status() core.Status {
	s := core.Status{At: core.Time(f.signed()), State: core.State(f.number()), Delay: time.Duration(f.number())}
	for _, count := range []*uint32{&s.Priority, &s.Attempts, &s.Reserves, &s.Timeouts, &s.Releases, &s.Buries, &s.Kicks} {
		*count = uint32(f.number())
	}
	f.take(0, s.State <= core.Buried)
	return s
}

func (f *fields) failure() *queue.Failure {
	return &queue.Failure{Reason: string(f.text()), Stderr: string(f.text())}
}
