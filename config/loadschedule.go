package config

import (
	"time"

	"github.com/robfig/cron/v3"
)

// scheduleDraft is a Schedule while its keys are read.
type scheduleDraft struct {
	Schedule
	cron  *cron.SpecSchedule
	zone  *time.Location
	every time.Duration
}

func decodeSchedule(v value, defaults map[string]value, outsideFleet error) Schedule {
	s := &scheduleDraft{zone: time.Local}
	s.Name, s.Process.Directory = v.name, v.dir
	keys := scheduleKeys(s)
	v.preset(keys)
	// To "defaults", a schedule is a pool with one slot.
	v.pool = &poolFacts{name: v.name}
	v.inherit(defaults, processKeys(&s.Process))
	v.decodeKeys(keys)

	v.either("cron", "every")
	v.either("tube", "command")
	v.onlyWith("cron", "timezone")
	v.onlyWith("tube", "body", "priority", "ttr")
	v.onlyWith("command", append(names(processKeys(&s.Process)), "timeout", "overlap")...)
	if s.OneHost && outsideFleet != nil {
		v.given["one_host"].failf("%s", outsideFleet)
	}

	if s.cron != nil {
		s.When, _ = v.given["cron"].text()
		if s.zone != time.Local {
			s.When += " " + s.zone.String()
		}
		s.Next = func(after time.Time) time.Time { return nextCron(s.cron, s.zone, after) }
	} else if s.every != 0 {
		written, _ := v.given["every"].text()
		s.When = "every " + written
		s.Next = func(after time.Time) time.Time { return nextInterval(s.every, after) }
	}
	if s.Tube != "" {
		s.Process, s.Timeout = Process{}, 0
	}
	return s.Schedule
}

// either demands exactly one of two keys.
func (v value) either(a, b string) {
	_, hasA := v.given[a]
	_, hasB := v.given[b]
	if hasA && hasB {
		v.failf("give %q or %q, not both", a, b)
	} else if !hasA && !hasB && !v.failed(v.owner, a, b) {
		v.failf("%q or %q is missing", a, b)
	}
}

// onlyWith refuses keys that mean nothing without another.
func (v value) onlyWith(needed string, keys ...string) {
	if _, found := v.given[needed]; found || v.failed(v.owner, needed) {
		return
	}
	for _, name := range keys {
		if entry, found := v.given[name]; found {
			entry.failf("works only with %q", needed)
		}
	}
}
