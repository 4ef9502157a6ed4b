package config

import (
	"fmt"
	"reflect"
	"regexp"
	"strings"
	"time"

	"github.com/beanrow/beanrow/queue"
)

// Differences names the keys in which two pools, schedules or configurations differ. It shows the values only of
// numbers and durations, because text may be a secret.
func Differences[T Pool | Schedule | Config](before, after T) []string {
	was, isPool := any(&before).(*Pool)
	if is, _ := any(&after).(*Pool); isPool && was.Mode != is.Mode && (was.Mode == Laravel || is.Mode == Laravel) {
		was.Retry = is.Retry // Laravel does its own retrying, so one side has no such keys
	}
	return differences("", reflect.ValueOf(before), reflect.ValueOf(after))
}

// fieldKeys are the fields whose key is not their name in snake case. Those without one are not compared.
var fieldKeys = map[string]string{
	"EnvFiles": "env_file", "Expected": "expected_exit_codes", "URLs": "url", "JSON": "format", "HTTP": "http",
	"TTR": "ttr", "Path": "", "Pools": "", "Schedules": "", "Warnings": "", "Next": "", "Selected": "",
	"KnowsJobTime": "",
}

var wordStart = regexp.MustCompile(`(.)([A-Z])`)

func differences(prefix string, before, after reflect.Value) (keys []string) {
	for field := range before.Type().Fields() {
		was, is := before.FieldByIndex(field.Index), after.FieldByIndex(field.Index)
		key, renamed := fieldKeys[field.Name]
		if !renamed {
			key = strings.ToLower(wordStart.ReplaceAllString(field.Name, "${1}_${2}"))
		}
		if key == "" || !field.IsExported() || reflect.DeepEqual(was.Interface(), is.Interface()) {
			continue
		}
		switch was.Interface().(type) {
		case Launch, Process, DaemonOptions:
			keys = append(keys, differences(prefix, was, is)...)
		case Source:
			keys = append(keys, "queue")
		case Alerts, Retry, Breaker, Queue, HTTP, Log:
			if key == "alerts" && (was.IsZero() || is.IsZero()) { // the section came or went, so its defaults are no news
				keys = append(keys, key)
				continue
			}
			keys = append(keys, differences(prefix+key+".", was, is)...)
		case int64:
			keys = append(keys, fmt.Sprintf("%s%s %s -> %s",
				prefix, key, queue.FormatSize(was.Int()), queue.FormatSize(is.Int())))
		case int, float64, time.Duration, Numprocs, Mode:
			keys = append(keys, fmt.Sprintf("%s%s %v -> %v", prefix, key, was, is))
		default:
			keys = append(keys, prefix+key)
		}
	}
	return keys
}

func (n Numprocs) String() string {
	if n.Min == n.Max {
		return fmt.Sprint(n.Min)
	}
	return fmt.Sprintf("%d..%d", n.Min, n.Max)
}
