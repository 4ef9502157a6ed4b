package config

import (
	"strings"
	"testing"
	"time"
)

func TestDaemonsStopTimeoutCoversALaravelJob(t *testing.T) {
	for keys, want := range map[string]time.Duration{
		"command: php artisan queue:work sqs":                             65 * time.Second,
		"command: php artisan queue:listen --timeout 300":                 305 * time.Second,
		"command: php artisan queue:work --timeout=0":                     time.Hour + 5*time.Second,
		"command: [sh, -c, 'cd app; php artisan queue:work --timeout=2']": 10 * time.Second,
		"command: curl --timeout=300":                                     10 * time.Second,
		"command: php artisan queue:work, stop_timeout: 3s":               3 * time.Second,
	} {
		loaded := load(t, "pools: {q: {mode: daemon, "+keys+"}}")
		equal(t, loaded.Pools[0].StopTimeout, want)
		equal(t, strings.Contains(Problems(loaded.Warnings).Error(), "a stop can kill it"), want == 3*time.Second)
	}
}
