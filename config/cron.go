package config

import (
	"errors"
	"fmt"
	"strings"
	"time"
	_ "time/tzdata" // slim containers have no zone files

	"github.com/robfig/cron/v3"
)

// parseCron reads a cron expression. The result knows no zone: it works on clock readings, passed as UTC.
func parseCron(text string) (*cron.SpecSchedule, error) {
	if strings.Contains(text, "TZ=") {
		return nil, errors.New("give the time zone in the timezone key")
	}
	// A week may also end on Sunday, as day 7, but not for the library.
	if fields := strings.Fields(text); len(fields) == 5 {
		days := strings.Split(strings.ReplaceAll(strings.ToLower(fields[4]), "-sun", "-7"), ",")
		for i, entry := range days {
			if from, isRange := strings.CutSuffix(entry, "-7"); isRange {
				days[i] = from + "-6,0"
			} else if entry == "7" {
				days[i] = "0"
			}
		}
		text = strings.Join(fields[:4], " ") + " " + strings.Join(days, ",")
	}
	schedule, err := cron.ParseStandard(text)
	if err != nil {
		return nil, fmt.Errorf(`%.100w; write minute, hour, day, month and weekday, as in "30 2 * * *"`, err)
	}
	spec, ok := schedule.(*cron.SpecSchedule)
	if !ok {
		return nil, errors.New("give an interval in the every key")
	}
	spec.Location = time.UTC
	if spec.Next(time.Unix(0, 0)).IsZero() {
		return nil, errors.New("no date matches this expression")
	}
	return spec, nil
}

// nextCron returns the first firing after a time. Where the clocks change, a time of day that is skipped fires once
// when the gap ends, and one that repeats fires the first time. An expression for every hour follows elapsed time.
func nextCron(spec *cron.SpecSchedule, zone *time.Location, after time.Time) time.Time {
	const allHours = 1<<24 - 1
	fixed := spec.Hour&allHours != allHours
	offset := func(t time.Time) time.Duration {
		_, seconds := t.In(zone).Zone()
		return time.Duration(seconds) * time.Second
	}
	// Each turn searches one stretch of time in which the zone's offset stays the same.
	for from := after.Truncate(time.Second).Add(time.Second); ; {
		start, end := from.In(zone).ZoneBounds()
		if !end.IsZero() && !end.After(from) {
			end = from.Add(day) // ZoneBounds ends a leap year a day early
		}
		clock := from.UTC().Add(offset(from))
		if fixed && !start.IsZero() {
			// Go on from what the clock read as it changed: this covers a gap, and passes over a repeat.
			if before := start.UTC().Add(offset(start.Add(-time.Second))); from.Equal(start) || before.After(clock) {
				clock = before
			}
		}
		match := spec.Next(clock.Add(-time.Second))
		if match.IsZero() {
			from = from.AddDate(4, 0, 0) // the library looks five years ahead, and 29 February can be eight away
			continue
		}
		next := match.Add(-offset(from))
		if next.Before(from) {
			next = from
		}
		if end.IsZero() || next.Before(end) {
			return next.In(zone)
		}
		from = end
	}
}

// nextInterval returns the next multiple of an interval, so that a restart neither delays nor repeats a firing.
func nextInterval(interval time.Duration, after time.Time) time.Time {
	return after.Truncate(interval).Add(interval)
}

func parseZone(name string) (*time.Location, error) {
	zone, err := time.LoadLocation(name)
	if err != nil {
		return nil, fmt.Errorf("%.40q is not a time zone; write one such as Europe/Paris or UTC", name)
	}
	return zone, nil
}
