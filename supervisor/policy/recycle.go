package policy

import (
	"time"

	"github.com/beanrow/beanrow/config"
)

// Wear is how much of its limits a long-lived worker has used.
type Wear struct {
	Jobs     int // started, so it includes one that is running
	Age      time.Duration
	RSS      int64
	FirstRSS int64
}

// Recycle names the limit that ends a worker between two jobs, or returns "".
func Recycle(wear Wear, pool *config.Pool) string {
	switch {
	case pool.MaxJobs > 0 && wear.Jobs >= pool.MaxJobs:
		return "max_jobs"
	case pool.MaxMemory > 0 && wear.RSS > pool.MaxMemory:
		return "max_memory"
	case pool.MaxTime > 0 && wear.Age >= pool.MaxTime:
		return "max_time"
	}
	return ""
}

// Fresh is how long after its boot a worker counts as just started.
const Fresh = time.Second

// Unused discounts what the boot alone has cost a worker that has had no job. Its successor would be no better off, so
// under too low a limit the pool would do nothing but boot.
func Unused(wear Wear, pool *config.Pool, bootTime time.Duration) Wear {
	if wear.FirstRSS > pool.MaxMemory {
		wear.RSS = 0
	}
	if wear.Age < bootTime+Fresh {
		wear.Age = 0
	}
	return wear
}

// BootAhead reports whether a worker, at its pace so far, reaches a limit so soon that its successor should start.
func BootAhead(wear Wear, pool *config.Pool, bootTime time.Duration) bool {
	const lookInterval = time.Second // an idle worker's age is looked at this often
	lead := 2*bootTime + 10*time.Millisecond
	soon := func(used, left float64) bool { return left <= 0 || left*wear.Age.Seconds() < used*lead.Seconds() }
	return pool.MaxJobs > 0 && soon(float64(wear.Jobs), float64(pool.MaxJobs-wear.Jobs)) ||
		pool.MaxMemory > 0 && soon(float64(wear.RSS-wear.FirstRSS), float64(pool.MaxMemory-wear.RSS)) ||
		pool.MaxTime > 0 && pool.MaxTime-wear.Age < lead+lookInterval
}
