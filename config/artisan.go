package config

import (
	"regexp"
	"strings"
	"time"
)

// The patterns search a whole command line, so that they also see through sh -c.
var (
	artisanCommand = regexp.MustCompile(`artisan\s.*\b(queue:work|queue:listen)\b`)
	artisanTimeout = regexp.MustCompile(`\s--timeout[= ]+(\S*)`)
)

func commandLine[S ~string](words []S) string {
	var line strings.Builder
	for _, word := range words {
		line.WriteString(" " + string(word))
	}
	return line.String()
}

// Artisan returns "queue:work" or "queue:listen" where a command runs that, and otherwise "". The usual defaults
// would cost these their jobs.
func Artisan[S ~string](words []S) string {
	if match := artisanCommand.FindStringSubmatch(commandLine(words)); match != nil {
		return match[1]
	}
	return ""
}

// StopTimeoutFor returns how long a job of a daemon's command may run, and a stop timeout that covers it. Both are 0
// where that is not known.
func StopTimeoutFor[S ~string](words []S) (job, stop time.Duration) {
	const (
		laravelDefault = time.Minute
		unlimited      = time.Hour
		margin         = 5 * time.Second // to record the job's end and exit
	)
	if Artisan(words) == "" {
		return 0, 0
	}
	job = laravelDefault
	if match := artisanTimeout.FindStringSubmatch(commandLine(words)); match != nil {
		if job, _ = ParseDuration(strings.Trim(match[1], `;'"`)); job == 0 {
			job = unlimited
		}
	}
	return job, job + margin
}
