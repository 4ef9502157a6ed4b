package dashboard

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/beanrow/beanrow/internal/control"
	"github.com/beanrow/beanrow/internal/wait"
)

// The history covers an hour, in about 60 kB.
const (
	sampleEvery = 5 * time.Second
	maxSamples  = int(time.Hour/sampleEvery) + 1
	linger      = 10 * time.Minute // how long sampling goes on after the last question
)

// History keeps recent samples for the charts. It costs nothing until it is asked for them, or told to Keep them.
type History struct {
	ctx  context.Context
	take func(context.Context) control.Sample

	mu       sync.Mutex
	samples  []control.Sample
	sampling bool
	kept     bool
	asked    time.Time
}

// NewHistory returns a History that calls take, from one goroutine at a time, until ctx ends.
func NewHistory(ctx context.Context, take func(context.Context) control.Sample) *History {
	return &History{ctx: ctx, take: take}
}

// Keep samples from now on, so that the charts are not empty when a page opens.
func (h *History) Keep() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.kept = true
	h.begin()
}

// Since returns the samples that were taken after a time, oldest first.
func (h *History) Since(unixMilli int64) []control.Sample {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.asked = time.Now()
	h.begin()
	return slices.DeleteFunc(append([]control.Sample{}, h.samples...), func(s control.Sample) bool {
		return s.At <= unixMilli
	})
}

func (h *History) begin() {
	if !h.sampling {
		h.sampling = true
		go h.run()
	}
}

// run takes fewer samples where they are slow to take, as with thousands of tubes.
func (h *History) run() {
	for {
		began := time.Now()
		limited, cancel := context.WithTimeout(h.ctx, sampleEvery/2)
		sample := h.take(limited)
		cancel()
		sample.At = began.UnixMilli()
		if !h.add(sample) {
			return
		}
		took := time.Since(began)
		if !wait.For(h.ctx, max(sampleEvery-took, min(20*took, 6*sampleEvery))) {
			return
		}
	}
}

// add reports whether anyone wants more.
func (h *History) add(sample control.Sample) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.sampling = h.kept || time.Since(h.asked) < linger; !h.sampling {
		h.samples = nil
		return false
	}
	if len(h.samples) == maxSamples {
		h.samples = slices.Delete(h.samples, 0, 1)
	}
	h.samples = append(h.samples, sample)
	return true
}
