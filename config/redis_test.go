package config

import (
	"strings"
	"testing"
)

func TestRedisSettingsMeanTheSameInEachPlace(t *testing.T) {
	const url = "redis://:s3cret@host?layout=laravel&prefix=app_&lease=90"
	const keys = `{url: "REDIS://s3cret@Host:6379/0", layout: Laravel, prefix: app_, lease: 1m30s}`
	want := load(t, pool()+"queue: "+url).Pools[0].Queue
	equal(t, want.String(), "redis://host:6379/0")
	for _, content := range []string{
		pool() + "queue: " + keys,
		pool("queue: " + url),
		pool("queue: " + keys),
		pool() + "defaults: {queue: " + keys + "}",
		pool("queue: {layout: laravel, lease: 90}") + "queue: redis://:s3cret@host?prefix=app_&lease=5",
	} {
		equal(t, load(t, content).Pools[0].Queue, want)
	}
	path := file(t, pool()+"queue: {url: redis://other, layout: list, lease: 90}")
	config, err := Load(path, parseFlags(t, "--queue=redis://:s3cret@host?layout=laravel&prefix=app_"))
	equal(t, err, nil)
	equal(t, config.Pools[0].Queue, want)
}

func TestRedisMistakesAreNamedWithoutThePassword(t *testing.T) {
	for queue, want := range map[string]string{
		"redis://:s3cret@host:0":                                    "port from 1 to 65535",
		"redis://:s3cret":                                           "redis://:PASSWORD@HOST",
		"redis://host?s3cret":                                       "unknown option",
		`{url: "redis://:s3cret@host", layout: hash}`:               "laravel, list",
		`{url: "redis://:s3cret@host", delay_set: later}`:           "its own delay set",
		`{url: "redis://:s3cret@host", lease: 5ms}`:                 "at least 1s",
		`["redis://:s3cret@a", "redis://:s3cret@b"]`:                "only beanstalkd servers",
		`{url: "redis://s3cret@h", layout: laravel, delay_set: a*}`: "remove delay_set",
	} {
		for _, content := range []string{pool() + "queue: " + queue, pool("queue: " + queue)} {
			message := refusal(t, content)
			contains(t, message, want)
			equal(t, strings.Contains(message, "s3cret"), false)
		}
	}
}

func TestRedisKeysOnAnotherQueueGetAWarning(t *testing.T) {
	config := load(t, pool()+"queue: {layout: laravel}")
	equal(t, len(config.Warnings), 1)
	contains(t, config.Warnings[0].Message, "not on Redis")
}

func TestOnlyRedisTubesMayHaveColonsAndBraces(t *testing.T) {
	tubes := `tubes: ["queue:mail", "{default}"]`
	equal(t, load(t, pool(tubes, "queue: redis://host")).Pools[0].Tubes, []string{"queue:mail", "{default}"})
	contains(t, refusal(t, pool(tubes)), `cannot contain ':'`)
}
