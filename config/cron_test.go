package config

import (
	"slices"
	"strings"
	"testing"
	"time"
)

func schedule(lines ...string) string {
	return "schedules:\n  s:\n    " + strings.Join(lines, "\n    ") + "\n"
}

const clockLayout = "2006-01-02 15:04 -0700"

func TestScheduleFiresAt(t *testing.T) {
	for name, c := range map[string]struct {
		timing, zone string
		times        []string // a start, and the firings that follow it
	}{
		"a skipped time fires as the gap ends": {"cron: 30 2 * * *", "Europe/Paris",
			[]string{"2025-03-29 02:30 +0100", "2025-03-30 03:00 +0200", "2025-03-31 02:30 +0200"}},
		"several skipped times fire once": {"cron: 0,30 2,3 * * *", "Europe/Paris",
			[]string{"2025-03-30 01:00 +0100", "2025-03-30 03:00 +0200", "2025-03-30 03:30 +0200"}},
		"a repeated time fires the first time": {"cron: 30 1 * * *", "America/New_York",
			[]string{"2025-11-02 00:00 -0400", "2025-11-02 01:30 -0400", "2025-11-03 01:30 -0500"}},
		"a start in the repeated hour does not fire again": {"cron: 30 1 * * *", "America/New_York",
			[]string{"2025-11-02 01:10 -0500", "2025-11-03 01:30 -0500"}},
		"hourly keeps its pace as clocks go back": {"cron: '@hourly'", "Europe/Paris",
			[]string{"2025-10-26 01:30 +0200", "2025-10-26 02:00 +0200", "2025-10-26 02:00 +0100", "2025-10-26 03:00 +0100"}},
		"hourly keeps its pace as clocks go forward": {"cron: 30 * * * *", "Europe/Paris",
			[]string{"2025-03-30 01:00 +0100", "2025-03-30 01:30 +0100", "2025-03-30 03:30 +0200"}},
		"a skipped midnight": {"cron: '@daily'", "America/Sao_Paulo",
			[]string{"2018-11-03 12:00 -0300", "2018-11-04 01:00 -0200", "2018-11-05 00:00 -0200"}},
		"the end of a distant leap year": {"cron: 0 12 * * *", "Europe/Paris",
			[]string{"2040-12-30 12:00 +0100", "2040-12-31 12:00 +0100", "2041-01-01 12:00 +0100"}},
		"a leap day eight years away": {"cron: 0 0 29 2 *", "UTC",
			[]string{"2096-02-29 00:00 +0000", "2104-02-29 00:00 +0000"}},
		"Sunday is 7": {"cron: 0 9 * * 6-7", "UTC",
			[]string{"2025-06-02 00:00 +0000", "2025-06-07 09:00 +0000", "2025-06-08 09:00 +0000", "2025-06-14 09:00 +0000"}},
		"a range ends on Sunday": {"cron: 0 9 * * SAT-SUN", "UTC",
			[]string{"2025-06-07 09:00 +0000", "2025-06-08 09:00 +0000", "2025-06-14 09:00 +0000"}},
		"day or weekday": {"cron: 0 0 4 * fri", "UTC",
			[]string{"2025-06-01 00:00 +0000", "2025-06-04 00:00 +0000", "2025-06-06 00:00 +0000"}},
		"an interval ignores when it started": {"every: 15m", "",
			[]string{"2025-06-01 10:07 +0000", "2025-06-01 10:15 +0000", "2025-06-01 10:30 +0000"}},
	} {
		t.Run(name, func(t *testing.T) {
			lines := []string{"tube: t", c.timing}
			if c.zone != "" {
				lines = append(lines, "timezone: "+c.zone)
			}
			next := load(t, schedule(lines...)).Schedules[0].Next
			at, err := time.Parse(clockLayout, c.times[0])
			equal(t, err, nil)
			for _, want := range c.times[1:] {
				at = next(at)
				equal(t, at.Format(clockLayout), want)
			}
		})
	}
}

// The model walks minute by minute, and knows nothing of zone bounds.
func TestCronAgreesWithAWalkThroughEachClockChange(t *testing.T) {
	for name, year := range map[string]int{
		"Europe/Paris": 2025, "America/New_York": 2045, "Australia/Lord_Howe": 2025, "America/Havana": 2025,
		"Pacific/Apia": 2011, "Antarctica/Troll": 2025,
	} {
		zone, err := parseZone(name)
		equal(t, err, nil)
		clock := func(at time.Time) time.Time {
			_, offset := at.In(zone).Zone()
			return at.UTC().Add(time.Duration(offset) * time.Second)
		}
		change := time.Date(year, 1, 1, 0, 0, 0, 0, zone)
		for range map[bool]int{true: 3, false: 2}[name == "Pacific/Apia"] { // its third change skipped a whole day
			_, change = change.ZoneBounds()
			for _, expression := range []string{"30 2 * * *", "0 0 * * *", "*/20 0-3 * * *", "15 * * * *", "0 */2 * * sun"} {
				spec, err := parseCron(expression)
				equal(t, err, nil)
				matches := func(reading time.Time) bool {
					return spec.Minute>>reading.Minute()&1 == 1 &&
						spec.Hour>>reading.Hour()&1 == 1 && spec.Dow>>reading.Weekday()&1 == 1
				}
				start, end := change.Add(-26*time.Hour), change.Add(26*time.Hour)
				var want []time.Time
				for at, reached := start.Add(time.Minute), clock(start); at.Before(end); at = at.Add(time.Minute) {
					fires := false
					for reached.Before(clock(at)) {
						reached = reached.Add(time.Minute)
						fires = fires || matches(reached)
					}
					if expression == "15 * * * *" {
						fires = matches(clock(at))
					}
					if fires {
						want = append(want, at)
					}
				}
				// A restart can ask from any moment, not only from the last firing.
				for from := start; from.Before(end); from = from.Add(29*time.Minute + 59*time.Second) {
					got := nextCron(spec, zone, from)
					if i := slices.IndexFunc(want, from.Before); i >= 0 && !got.Equal(want[i]) || i < 0 && got.Before(end) {
						t.Fatalf("%q in %s after %v fires at %v; want the next of %v", expression, name, from, got, want)
					}
				}
			}
		}
	}
}

func TestScheduleMistakes(t *testing.T) {
	for lines, message := range map[string]string{
		"tube: t":                                        `:2: schedule "s": "cron" or "every" is missing`,
		"every: 1m":                                      `"tube" or "command" is missing`,
		"tube: t|every: 1m|cron: '@daily'":               `give "cron" or "every", not both`,
		"tube: t|every: 1m|command: a":                   `give "tube" or "command", not both`,
		"tube: t|every: 1m|timezone: UTC":                `:5: schedule "s": timezone: works only with "cron"`,
		"command: a|every: 1m|body: b":                   `body: works only with "tube"`,
		"tube: t|every: 0":                               "must be more than 0",
		"tube: a*|every: 1m":                             "cannot contain '*'",
		"tube: t|cron: 0 0 30 2 *":                       "no date matches",
		"tube: t|cron: 0 0 * * * *":                      "write minute, hour, day, month and weekday",
		"tube: t|cron: 61 * * * *":                       "above maximum (59)",
		"tube: t|cron: '@every 1m'":                      "give an interval in the every key",
		"tube: t|cron: TZ=UTC 0 0 * * *":                 "give the time zone in the timezone key",
		"tube: t|cron: */5 * * * *":                      "put quotes around a value that starts with *",
		"tube: t|cron: '@daily'|timezone: Europe/Lutece": "is not a time zone",
	} {
		got := refusal(t, schedule(strings.Split(lines, "|")...))
		contains(t, got, message)
		equal(t, strings.Count(got, "\n"), 0)
	}
}

func TestScheduledCommandTakesOnlyProcessKeysFromDefaults(t *testing.T) {
	config := load(t, `
defaults: {directory: /srv, env: {A: a}, timeout: 5s, numprocs: 3}
schedules:
  run: {cron: '@daily', timezone: UTC, command: php artisan schedule:run, overlap: true, env: {B: b}}
  put: {every: 90s, tube: t, body: '{"a": 1}', priority: 0}
`)
	run, put := config.Schedules[0], config.Schedules[1]
	run.Next, put.Next = nil, nil
	equal(t, run, Schedule{Name: "run", When: "@daily UTC", Priority: 1024, TTR: time.Minute, Timeout: time.Hour,
		Overlap: true, Process: Process{Command: []Template{"php", "artisan", "schedule:run"}, Directory: "/srv",
			Env: map[string]Template{"A": "a", "B": "b"}}})
	equal(t, put, Schedule{Name: "put", When: "every 90s", Tube: "t", Body: `{"a": 1}`, TTR: time.Minute})
}
