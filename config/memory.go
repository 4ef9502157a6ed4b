package config

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/shirou/gopsutil/v3/mem"
)

// usableMemory returns the memory of the host, or the limit of this process's container or service where that is lower.
func usableMemory() int64 {
	total := int64(2 << 30) // for a host that does not tell
	if host, err := mem.VirtualMemory(); err == nil && host.Total > 0 {
		total = int64(host.Total)
	}
	membership, _ := os.ReadFile("/proc/self/cgroup")
	return cgroupLimit("/sys/fs/cgroup", string(membership), total)
}

// cgroupLimit lowers a limit to that of each cgroup in a /proc/PID/cgroup listing, and of the cgroups above it.
func cgroupLimit(root, membership string, limit int64) int64 {
	for line := range strings.Lines(membership) {
		mount, file := root, "memory.max"
		group, found := strings.CutPrefix(line, "0::")
		if !found {
			mount, file = filepath.Join(root, "memory"), "memory.limit_in_bytes"
			_, group, found = strings.Cut(line, ":memory:")
		}
		for dir := filepath.Join("/", strings.TrimSpace(group)); found; dir = filepath.Dir(dir) {
			text, _ := os.ReadFile(filepath.Join(mount, dir, file))
			if bytes, err := strconv.ParseInt(strings.TrimSpace(string(text)), 10, 64); err == nil {
				limit = min(limit, bytes)
			}
			found = dir != "/"
		}
	}
	return limit
}
