package server

import (
	"fmt"
	"os"
	"regexp"
	"strconv"
	"time"

	"golang.org/x/sys/unix"

	"github.com/beanrow/beanrow/queue/core"
)

// document is the YAML that the protocol gives for stats and lists. Clients read it line by line rather than with a
// YAML parser, so its form is fixed.
type document []byte

func newDocument() document {
	return append(make(document, 0, 320), "---\n"...)
}

func (d document) text(key, value string) document {
	return append(append(append(append(d, key...), ": "...), value...), '\n')
}

func (d document) number(key string, value int64) document {
	return append(strconv.AppendInt(append(append(d, key...), ": "...), value, 10), '\n')
}

func (d document) seconds(key string, value time.Duration) document {
	return d.number(key, int64(value/time.Second))
}

// Some clients keep the quotes around a tube name and others read a bare 007 as a number, so a name is quoted only
// where YAML would take it for something else.
var notText = regexp.MustCompile(`^(?i:[-+.0-9][-+._0-9e]*|\+?0[box][_0-9a-f]+|\+?\.(inf|nan)|` +
	`true|false|yes|no|on|off|null)$`)

func (d document) tube(key string, t *core.Tube) document {
	if notText.MatchString(t.Name) {
		return d.text(key, strconv.Quote(t.Name))
	}
	return d.text(key, t.Name)
}

func (d document) counts(c core.Counts) document {
	return d.number("current-jobs-urgent", int64(c.Urgent)).
		number("current-jobs-ready", int64(c.Ready)).
		number("current-jobs-reserved", int64(c.Reserved)).
		number("current-jobs-delayed", int64(c.Delayed)).
		number("current-jobs-buried", int64(c.Buried))
}

func (r *replies) document(d document) {
	r.numbers("OK", uint64(len(d)))
	r.data(d)
}

func tubeList(tubes []*core.Tube) document {
	d := newDocument()
	for _, t := range tubes {
		d = append(append(append(d, "- "...), t.Name...), '\n')
	}
	return d
}

func jobStats(j *core.Job, now core.Time) document {
	return newDocument().number("id", int64(j.ID)).
		tube("tube", j.Tube).
		text("state", j.State.String()).
		number("pri", int64(j.Priority)).
		seconds("age", j.Created.Until(now)).
		seconds("delay", j.Delay).
		number("ttr", int64(j.TTR)).
		seconds("time-left", j.TimeLeft(now)).
		number("file", int64(j.Segment)).
		number("reserves", int64(j.Reserves)).
		number("timeouts", int64(j.Timeouts)).
		number("releases", int64(j.Releases)).
		number("buries", int64(j.Buries)).
		number("kicks", int64(j.Kicks))
}

func tubeStats(t *core.Tube, now core.Time) document {
	s := t.Stats()
	return newDocument().tube("name", t).
		counts(s.Counts).
		number("total-jobs", int64(s.Puts)).
		number("current-using", int64(s.Using)).
		number("current-watching", int64(s.Watching)).
		number("current-waiting", int64(s.Waiting)).
		number("cmd-delete", int64(s.Deletes)).
		number("cmd-pause-tube", int64(s.Pauses)).
		seconds("pause", s.Pause.Length).
		seconds("pause-time-left", now.Until(s.Pause.Until))
}

func (s *server) serverStats() document {
	facts := s.queue.Facts()
	d := newDocument().counts(facts.Counts)
	for v := range reserveJob {
		d = d.number("cmd-"+grammar[v].name, int64(s.counts[v].Load()))
	}
	var usage unix.Rusage
	var host unix.Utsname
	_, _ = unix.Getrusage(unix.RUSAGE_SELF, &usage), unix.Uname(&host) // neither can fail with these arguments
	return d.number("job-timeouts", int64(facts.Timeouts)).
		number("total-jobs", int64(facts.Puts)).
		number("max-job-size", s.queue.MaxJobSize()).
		number("current-tubes", int64(facts.Tubes)).
		number("current-connections", s.connections.Load()).
		number("current-producers", s.producers.Load()).
		number("current-workers", int64(facts.Workers)).
		number("current-waiting", int64(facts.Waiting)).
		number("total-connections", s.total.Load()).
		number("pid", int64(os.Getpid())).
		text("version", strconv.Quote(s.Version)).
		text("rusage-utime", fmt.Sprintf("%d.%06d", usage.Utime.Sec, usage.Utime.Usec)).
		text("rusage-stime", fmt.Sprintf("%d.%06d", usage.Stime.Sec, usage.Stime.Usec)).
		seconds("uptime", time.Since(s.started)).
		number("binlog-oldest-index", int64(facts.OldestSegment)).
		number("binlog-current-index", int64(facts.ActiveSegment)).
		number("binlog-records-migrated", int64(facts.Moved)).
		number("binlog-records-written", int64(facts.Written)).
		number("binlog-max-size", facts.SegmentSize).
		text("draining", strconv.FormatBool(facts.Draining)).
		text("id", strconv.Quote(s.id)).
		text("hostname", strconv.Quote(unix.ByteSliceToString(host.Nodename[:]))).
		text("os", strconv.Quote(unix.ByteSliceToString(host.Version[:]))).
		text("platform", strconv.Quote(unix.ByteSliceToString(host.Machine[:])))
}
