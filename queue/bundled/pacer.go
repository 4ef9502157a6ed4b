package bundled

import (
	"os"
	"runtime/debug"
)

// pacer keeps the process close to the size of its jobs. Left alone, Go's collector lets the heap grow to twice what
// is live, and a queue at its default max_memory would take all of the host's memory.
type pacer struct {
	lowered int // how far below Go's default of 100 percent
}

func (p *pacer) pace(jobs int64) {
	const (
		headroom = 64 << 20
		least    = 20
	)
	percent := int(min(100, max(least, 100*headroom/max(1, jobs)/10*10)))
	if p.lowered != 100-percent && os.Getenv("GOGC") == "" {
		p.lowered = 100 - percent
		debug.SetGCPercent(percent)
	}
}
