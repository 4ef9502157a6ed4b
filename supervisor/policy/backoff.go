package policy

import (
	"math"
	"time"

	"github.com/beanrow/beanrow/config"
)

// Backoff is the delay after a job's failed attempt. Jitter only adds to it, so a job never comes back sooner than
// its settings say, except that the cap holds too. chance is uniform in [0, 1).
func Backoff(retry config.Retry, attempt int, chance float64) time.Duration {
	if retry.Backoff == 0 {
		return 0
	}
	delay := float64(retry.Backoff) * math.Pow(retry.Factor, float64(max(attempt, 1)-1)) * (1 + retry.Jitter*chance)
	return time.Duration(min(delay, float64(retry.MaxBackoff)))
}

// Settled is the age from which a worker's end no longer counts towards a crash loop.
const Settled = 10 * time.Second

// Pace is the shortest time between two starts in a slot whose worker exits cleanly without having taken a job.
const Pace = 200 * time.Millisecond

// Respawn is the pause before starting a worker after that many failures in a row. One crash costs no time.
func Respawn(failures int) time.Duration {
	return doubling(failures-1, 100*time.Millisecond, 5*time.Second)
}

// Reconnect is the pause before calling a queue again. Its cap is low so that work resumes soon after an outage.
func Reconnect(failures int) time.Duration {
	return doubling(failures, 20*time.Millisecond, 500*time.Millisecond)
}

// Retrial is the pause before trying again a release that did not pass its check or did not boot.
func Retrial(failures int) time.Duration {
	return doubling(failures, 500*time.Millisecond, 10*time.Second)
}

func doubling(step int, first, limit time.Duration) time.Duration {
	if step < 1 {
		return 0
	}
	return min(first<<min(step-1, 16), limit)
}
