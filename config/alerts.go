package config

import "time"

// Alerts says whom to tell of trouble, and what counts as trouble. A limit of 0 switches its alert off.
type Alerts struct {
	Webhook string // holds a secret, so it is never shown
	Process Process
	Timeout time.Duration

	Buried     int
	Wait       time.Duration
	CrashLoop  time.Duration
	Outage     time.Duration
	ClearAfter time.Duration
}

func alertKeys(a *Alerts) []key {
	return append([]key{
		{name: "webhook", kind: scalar(textForm.called("URL").orOff(), &a.Webhook, orOff(parseWebhook)),
			about: "Gets each alert as JSON, in a POST."},
		{name: "command", kind: store(commandForm.orOff(), &a.Process.Command, readHook),
			about: "Runs for each alert, with the same JSON on standard input."},
		{name: "timeout", kind: positiveDuration(&a.Timeout), preset: "30s",
			about: "How long the webhook or the command may take."},
		{name: "buried", kind: countLimit(&a.Buried), preset: "1",
			about: "Alerts when a pool has this many buried jobs."},
		{name: "wait", kind: alertDelay(&a.Wait), preset: "5m",
			about: "Alerts when a ready job has waited this long."},
		{name: "crash_loop", kind: alertDelay(&a.CrashLoop), preset: "30s",
			about: "Alerts when a pool's workers have kept failing for this long."},
		{name: "outage", kind: alertDelay(&a.Outage), preset: "30s",
			about: "Alerts when a queue has been unavailable for this long."},
		{name: "clear_after", kind: duration(&a.ClearAfter), preset: "1m",
			about: "How long the trouble must stay away before its alert is resolved."},
	}, processKeys(&a.Process)...)
}

// alertDelay refuses 0, which could mean "at once" as well as "never".
func alertDelay(field *time.Duration) kind {
	return scalar(durationForm.orOff(), field, orOff(positive(ParseDuration)))
}

func decodeAlerts(v value, defaults map[string]value) (a Alerts) {
	v.owner, v.path, v.given, v.pool = "alerts", "", map[string]value{}, &poolFacts{name: "alerts"}
	keys := alertKeys(&a)
	a.Process.Directory = v.dir
	v.preset(keys)
	v.inherit(defaults, processKeys(&a.Process))
	mistakes := len(v.mistakes)
	v.decodeKeys(keys)

	_, hasWebhook := v.given["webhook"]
	if _, hasCommand := v.given["command"]; !hasWebhook && !hasCommand && len(v.mistakes) == mistakes {
		v.failf(`"webhook" or "command" is missing`)
	}
	v.onlyWith("command", names(processKeys(&a.Process))...)
	if len(a.Process.Command) == 0 {
		a.Process = Process{}
	}
	return a
}
