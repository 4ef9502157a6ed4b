// Package policy holds the supervisor's decisions as pure functions: what becomes of a job, when to try again, when to
// recycle a worker and how many to run. Time and randomness are arguments.
package policy

import (
	"bytes"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/beanrow/beanrow/config"
	"github.com/beanrow/beanrow/queue"
)

// PoolDelay, as a Verdict's delay, leaves the delay to the pool's retry settings.
const PoolDelay time.Duration = -1

// maxDelay is the longest delay that the beanstalkd protocol can carry.
const maxDelay = math.MaxUint32 * time.Second

// Verdict is what a run asks for its job.
type Verdict struct {
	Action queue.Action
	Delay  time.Duration
	Reason string
	Spent  bool   // with Defer: the run was no failure, but it counts as an attempt
	Filed  string // with Bury: the worker keeps the job among its own failed ones, and this command brings it back
}

// ForQueue returns what the queue is told of an outcome, where that is not what people are told.
func (v Verdict) ForQueue(outcome queue.Outcome) queue.Outcome {
	switch {
	case v.Filed != "":
		outcome.Action = queue.Delete
	case v.Spent:
		outcome.Action = queue.Retry
	}
	return outcome
}

// Failed is the verdict on a run that went wrong.
func Failed(format string, args ...any) Verdict {
	return Verdict{Action: queue.Retry, Delay: PoolDelay, Reason: fmt.Sprintf(format, args...)}
}

// ParseVerdict reads a line that a worker wrote.
func ParseVerdict(line []byte) (Verdict, error) {
	word, rest := CutWord(line)
	switch string(word) {
	case "done":
		return Verdict{Action: queue.Delete}, nil
	case "bury":
		return Verdict{Action: queue.Bury, Reason: reasonOr(rest, "the worker buried it")}, nil
	case "retry":
		seconds, reason := CutWord(rest)
		delay, err := parseDelay(seconds)
		return Verdict{Action: queue.Retry, Delay: delay, Reason: reasonOr(reason, "the worker asked for a retry")}, err
	case "defer":
		seconds, _ := CutWord(rest)
		delay, err := parseDelay(seconds)
		return Verdict{Action: queue.Defer, Delay: delay}, err
	}
	return Verdict{}, fmt.Errorf("%.60q is not a verdict; write done, retry, defer or bury", line)
}

// CutWord splits a line after its first word.
func CutWord(line []byte) (word, rest []byte) {
	word, rest, _ = bytes.Cut(bytes.TrimSpace(line), []byte{' '})
	return word, rest
}

func reasonOr(reason []byte, otherwise string) string {
	if len(reason) == 0 {
		return otherwise
	}
	return string(reason)
}

func parseDelay(word []byte) (time.Duration, error) {
	if len(word) == 0 || string(word) == "-" {
		return PoolDelay, nil
	}
	seconds, err := strconv.ParseFloat(string(word), 64)
	if err != nil || seconds < 0 || math.IsNaN(seconds) {
		return 0, fmt.Errorf("%.60q is not a delay; write seconds, or - for the pool's backoff", word)
	}
	return time.Duration(min(seconds, maxDelay.Seconds()) * float64(time.Second)), nil
}

// ByExitCode is the verdict of a run that wrote none.
func ByExitCode(code int, actions map[int]queue.Action, reason string) Verdict {
	action, mapped := actions[code]
	if !mapped {
		action = queue.Retry
	}
	return Verdict{Action: action, Delay: PoolDelay, Reason: reason}
}

// Decide turns a verdict into what the queue is told. The limit on attempts is applied here, after a run and never
// before one, so a job that was kicked always runs again. A limit of 0 is none.
// chance is uniform in [0, 1).
func Decide(verdict Verdict, attempt int, retry config.Retry, chance float64) queue.Outcome {
	outcome := queue.Outcome{Action: verdict.Action, Failure: queue.Failure{Reason: OneLine(verdict.Reason)}}
	switch {
	case verdict.Action == queue.Retry && retry.Attempts > 0 && attempt >= retry.Attempts:
		outcome.Action = queue.Bury
	case verdict.Action != queue.Retry && verdict.Action != queue.Defer:
	case verdict.Delay != PoolDelay:
		outcome.Delay = verdict.Delay
	case verdict.Action == queue.Defer:
		outcome.Delay = retry.Backoff
	default:
		outcome.Delay = Backoff(retry, attempt, chance)
	}
	return outcome
}

// OneLine makes a worker's text fit to be a reason: valid UTF-8, without control characters, and within the limit.
func OneLine(text string) string {
	text = strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, text)
	return strings.TrimSpace(strings.ToValidUTF8(text[:min(len(text), queue.MaxReason)], ""))
}
