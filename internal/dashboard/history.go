package dashboard

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/beanrow/beanrow/internal/control"
)

// The history covers an hour, in about 60 kB.
const (
	sampleEvery = 5 * time.Second
	maxSamples  = int(time.Hour/sampleEvery) + 1
)

// History keeps recent samples, so that the charts are not empty when the page opens.
type History struct {
	mu      sync.Mutex
	samples []control.Sample
}

// Run takes samples until ctx ends. It takes fewer where they are slow to take, as with thousands of tubes.
func (h *History) Run(ctx context.Context, take func(context.Context) control.Sample) {
	for {
		began := time.Now()
		limited, cancel := context.WithTimeout(ctx, sampleEvery/2)
		sample := take(limited)
		cancel()
		sample.At = began.UnixMilli()
		h.add(sample)
		took := time.Since(began)
		select {
		case <-time.After(max(sampleEvery-took, min(20*took, 6*sampleEvery))):
		case <-ctx.Done():
			return
		}
	}
}

func (h *History) add(sample control.Sample) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if len(h.samples) == maxSamples {
		h.samples = slices.Delete(h.samples, 0, 1)
	}
	h.samples = append(h.samples, sample)
}

// Since returns the samples that were taken after a time, oldest first.
func (h *History) Since(unixMilli int64) []control.Sample {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.DeleteFunc(append([]control.Sample{}, h.samples...), func(s control.Sample) bool {
		return s.At <= unixMilli
	})
}
