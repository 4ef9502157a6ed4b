package queue

import (
	"strconv"
	"strings"
)

// FormatSize writes a size as workers.yaml does, to one decimal: 128MB, 1.5GB.
// It is here because queues may not import config.
func FormatSize(bytes int64) string {
	size, units := float64(bytes), []string{"B", "KB", "MB", "GB", "TB"}
	for size >= 1023.95 && len(units) > 1 {
		size, units = size/1024, units[1:]
	}
	return strings.TrimSuffix(strconv.FormatFloat(size, 'f', 1, 64), ".0") + units[0]
}
