// Package wait is the sleep that a context can end.
package wait

import (
	"context"
	"time"
)

// For reports whether it has waited the whole time, and ctx is still live.
func For(ctx context.Context, d time.Duration) bool {
	if d > 0 {
		select {
		case <-ctx.Done():
		case <-time.After(d):
		}
	}
	return ctx.Err() == nil
}
