package config

import (
	"fmt"
	"slices"
	"strings"

	"github.com/beanrow/beanrow/config/internal/text"
)

// synonyms are the words that other tools use for a key.
var synonyms = map[string]string{
	"cmd": "command", "cwd": "directory", "dir": "directory", "working_dir": "directory", "environment": "env",
	"queues": "tubes", "workers": "numprocs", "processes": "numprocs", "replicas": "numprocs",
	"concurrency": "numprocs", "programs": "pools", "memory": "max_memory", "tries": "retry.attempts",
	"retries": "retry.attempts", "stopwaitsecs": "stop_timeout", "stdout_logfile": "log", "priority": "start_order",
}

// suggest says what to write in place of an unknown key.
func suggest(name string, keys []key) string {
	if strings.Contains(name, text.NoBreakSpace) {
		return noBreakHint
	}
	known, nested := names(keys), paths("", keys)
	if synonym := synonyms[name]; slices.Contains(nested, synonym) {
		return didYouMean(synonym)
	}
	for _, path := range nested {
		if path == name || strings.HasSuffix(path, "."+name) {
			return didYouMean(path)
		}
	}
	ofPool := find(poolKeys(new(poolDraft)), name) != nil
	if ofPool && slices.Contains(known, "pools") {
		return `it belongs to a pool, or under "defaults"; check the indentation`
	}
	if nearest := text.Nearest(name, known); nearest != "" {
		return didYouMean(nearest)
	}
	return "the keys here are " + strings.Join(known, ", ")
}

func didYouMean(path string) string {
	if parent, name, nested := strings.Cut(path, "."); nested {
		return fmt.Sprintf("did you mean %q under %q?", name, parent)
	}
	return fmt.Sprintf("did you mean %q?", path)
}

func names(keys []key) []string {
	list := make([]string, len(keys))
	for i, k := range keys {
		list[i] = k.name
	}
	return list
}

// paths lists keys and the keys below them, such as "retry" and "retry.backoff".
func paths(prefix string, keys []key) (list []string) {
	for _, k := range keys {
		list = append(append(list, prefix+k.name), paths(prefix+k.name+".", k.kind.keys)...)
	}
	return list
}
