package config

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const day = 24 * time.Hour

var timeUnits = map[string]time.Duration{
	"ns": time.Nanosecond, "us": time.Microsecond, "µs": time.Microsecond, "ms": time.Millisecond,
	"s": time.Second, "sec": time.Second, "secs": time.Second, "second": time.Second, "seconds": time.Second,
	"m": time.Minute, "min": time.Minute, "mins": time.Minute, "minute": time.Minute, "minutes": time.Minute,
	"h": time.Hour, "hr": time.Hour, "hour": time.Hour, "hours": time.Hour,
	"d": day, "day": day, "days": day, "w": 7 * day, "week": 7 * day, "weeks": 7 * day,
}

// quantity matches a number and its unit at the start of a text.
var quantity = regexp.MustCompile(`^(\d+(?:\.\d+)?|\.\d+)\s*(\pL*)\s*`)

// ParseDuration reads a duration such as 30s, 1h30m or 1d. A bare number is seconds.
func ParseDuration(text string) (time.Duration, error) {
	text = strings.TrimSpace(text)
	const longest = 100
	var total float64
	for rest := text; len(text) <= longest; {
		match := quantity.FindStringSubmatch(rest)
		if match == nil {
			break
		}
		unit, known := timeUnits[strings.ToLower(match[2])]
		if match[0] == text && match[2] == "" {
			unit = time.Second
		} else if !known {
			break
		}
		number, _ := strconv.ParseFloat(match[1], 64)
		total += math.Round(number * float64(unit))
		if total > float64(100*365*day) {
			return 0, fmt.Errorf("%.40q is longer than the limit of 100 years", text)
		}
		if rest = rest[len(match[0]):]; rest == "" {
			return time.Duration(total), nil
		}
	}
	return 0, fmt.Errorf("%.40q is not a duration; write one such as 500ms, 30s, 5m, 1h30m or 1d", text)
}

var sizeUnit = regexp.MustCompile(`^(?:([KMGT])I?)?B?$`)

// ParseSize reads a size such as 128MB, 128m or 1.5GiB. Units are powers of 1024, and only 0 needs none.
func ParseSize(text string) (int64, error) {
	text = strings.TrimSpace(text)
	match := quantity.FindStringSubmatch(text)
	var unit []string
	if match != nil && match[0] == text {
		unit = sizeUnit.FindStringSubmatch(strings.ToUpper(match[2]))
	}
	if unit == nil {
		return 0, fmt.Errorf("%.40q is not a size; write one such as 512KB, 128MB or 1.5GB", text)
	}
	size, _ := strconv.ParseFloat(match[1], 64)
	if match[2] == "" && size != 0 {
		return 0, fmt.Errorf("%.40s needs a unit; write %.40[1]sMB, or use B, KB or GB", text)
	}
	if unit[1] != "" {
		size = math.Ldexp(size, 10*(strings.Index("KMGT", unit[1])+1))
	}
	if size > 1<<50 {
		return 0, fmt.Errorf("%.40q is larger than the limit of 1024TB", text)
	}
	return int64(math.Ceil(size)), nil
}

// ParseSignal reads a signal such as TERM, sigterm or 15.
func ParseSignal(text string) (syscall.Signal, error) {
	if number, err := strconv.Atoi(text); err == nil && unix.SignalName(syscall.Signal(number)) != "" {
		return syscall.Signal(number), nil
	}
	if signal := unix.SignalNum("SIG" + strings.TrimPrefix(strings.ToUpper(text), "SIG")); signal != 0 {
		return signal, nil
	}
	return 0, fmt.Errorf("%.40q is not a signal; write one such as TERM, INT, QUIT or USR1", text)
}

func parseRate(text string) (RateLimit, error) {
	count, period, _ := strings.Cut(text, "/")
	jobs, countErr := strconv.Atoi(strings.TrimSpace(count))
	if period = strings.TrimSpace(period); !quantity.MatchString(period) && period != "" {
		period = "1" + period
	}
	per, periodErr := ParseDuration(period)
	if countErr != nil || periodErr != nil || jobs < 1 || per == 0 {
		return RateLimit{}, fmt.Errorf("%.40q is not a rate; write one such as 10/s, 600/m or 5/30s", text)
	}
	return RateLimit{Jobs: jobs, Per: per}, nil
}

// ParseBool reads true, yes, on or 1, and their opposites.
func ParseBool(text string) (bool, error) {
	switch strings.ToLower(text) {
	case "true", "yes", "on", "1":
		return true, nil
	case "false", "no", "off", "0":
		return false, nil
	}
	return false, fmt.Errorf("%.40q is neither true nor false", text)
}

// isOff reports whether a value switches its setting off.
func isOff(text string) bool {
	switch strings.ToLower(text) {
	case "off", "no", "false", "none", "never":
		return true
	}
	return false
}

func parseFsync(text string) (time.Duration, error) {
	switch {
	case strings.EqualFold(text, "always"):
		return FsyncAlways, nil
	case isOff(text):
		return FsyncNever, nil
	}
	interval, err := ParseDuration(text)
	if err != nil {
		return 0, fmt.Errorf("%.40q is not always, never or an interval such as 50ms", text)
	}
	return interval, nil
}

func parseUmask(text string) (*int, error) {
	bits, err := strconv.ParseUint(strings.TrimPrefix(text, "0o"), 8, 9)
	if err != nil {
		return nil, fmt.Errorf("%.40q is not a umask; write octal digits such as 022", text)
	}
	return new(int(bits)), nil
}
