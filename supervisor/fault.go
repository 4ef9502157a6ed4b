package supervisor

import (
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/beanrow/beanrow/supervisor/policy"
)

const settled = policy.Settled

// fault is a slot's run of failures that no job is to blame for.
type fault struct {
	err        error
	failures   int
	atBoot     bool
	generation int
}

// serious tells a crash loop or a worker that cannot boot from a single crash.
func (f fault) serious() bool { return f.atBoot || f.failures > 1 }

// fail counts a worker's failure against its slot, which then backs off.
func (s *slot) fail(w *worker, err error) {
	p := s.pool
	s.fault = fault{err, s.fault.failures + 1, !w.booted, w.gen.number}
	pause := policy.Respawn(s.fault.failures)
	s.retryAt = time.Now().Add(pause)
	p.counts.Restarts["crash"]++
	if p.lastFault.fresh(headline(err)) || !s.fault.serious() {
		p.note(slog.LevelError, "worker failed", "slot", s.number(), "reason", headline(err), "failures", s.fault.failures)
	}
}

func (s *slot) recover() {
	s.fault, s.retryAt = fault{}, time.Time{}
}

// complaint keeps a lasting fault from filling the log.
type complaint struct {
	text string
	at   time.Time
}

// fresh reports whether a text is worth logging again.
func (c *complaint) fresh(text string) bool {
	if text == c.text && time.Since(c.at) < 30*time.Second {
		return false
	}
	c.text, c.at = text, time.Now()
	return true
}

// withOutput adds what a process printed last, on the lines after the first.
func withOutput(err error, output *capture) error {
	text := strings.TrimSpace(output.text())
	if text == "" {
		return err
	}
	return fmt.Errorf("%w\n    %s", err, strings.ReplaceAll(text, "\n", "\n    "))
}

// headline is an error without the output that follows it.
func headline(err error) string {
	first, _, _ := strings.Cut(err.Error(), "\n")
	return first
}
