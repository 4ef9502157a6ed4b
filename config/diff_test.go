package config

import (
	"slices"
	"testing"
	"time"
)

func TestDifferencesLeaveOutWhatNobodyWrote(t *testing.T) {
	var daemon, laravel, fewer Pool
	daemon.Mode, daemon.Retry.Attempts, laravel.Mode = Daemon, 3, Laravel
	fewer.Mode, fewer.Retry.Attempts = Daemon, 2
	alerts := Config{Alerts: Alerts{Webhook: "secret", Wait: time.Minute}}
	sooner := Config{Alerts: Alerts{Webhook: "secret", Wait: time.Second}}
	for want, got := range map[string][]string{
		"mode daemon -> laravel": Differences(daemon, laravel),
		"retry.attempts 3 -> 2":  Differences(daemon, fewer),
		"alerts":                 Differences(Config{}, alerts),
		"alerts.wait 1m0s -> 1s": Differences(alerts, sooner),
	} {
		if !slices.Equal(got, []string{want}) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
