// Package wait is the sleep that a context can end.
package wait

import (
	"context"
	"time"
)

// For reports whether it has waited the whole time.
func For(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
