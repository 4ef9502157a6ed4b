package jobs

import (
	"maps"
	"sync"
	"time"
)

const (
	meterWindow = time.Minute
	// ShortestSpan is how far apart two readings must be to give a throughput.
	ShortestSpan = 500 * time.Millisecond
)

// meter turns the tubes' counts of deleted jobs into throughput.
type meter struct {
	mu       sync.Mutex
	readings map[tubeKey][]reading // oldest first
	swept    time.Time
}

type tubeKey struct{ queue, tube string }

type reading struct {
	at      time.Time
	deleted int64
}

// rate takes a reading, and compares it with the oldest in the window.
func (m *meter) rate(key tubeKey, now reading) *float64 {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.readings == nil {
		m.readings = map[tubeKey][]reading{}
	}
	if now.at.Sub(m.swept) > meterWindow {
		m.swept = now.at
		maps.DeleteFunc(m.readings, func(_ tubeKey, r []reading) bool { return now.at.Sub(r[len(r)-1].at) > meterWindow })
	}
	past := m.readings[key]
	// A count that has shrunk was reset, and the readings before that say nothing.
	for len(past) > 0 && (now.at.Sub(past[0].at) > meterWindow || past[len(past)-1].deleted > now.deleted) {
		past = past[1:]
	}
	if len(past) == 0 || now.at.Sub(past[len(past)-1].at) >= meterWindow/12 {
		past = append(past, now)
	}
	m.readings[key] = past
	span := now.at.Sub(past[0].at)
	if span < ShortestSpan {
		return nil
	}
	return new(float64(now.deleted-past[0].deleted) / span.Seconds())
}
