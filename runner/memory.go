package runner

import (
	"sync"
	"syscall"
	"time"

	"github.com/shirou/gopsutil/v3/process"
)

// RSS returns the resident memory of the whole process group, in bytes.
func (p *Process) RSS() (total int64) {
	if p.Exited() {
		return 0
	}
	for _, pid := range append([]int32{int32(p.Pid)}, followers(p.Pid)...) {
		if memory, err := (&process.Process{Pid: pid}).MemoryInfo(); err == nil {
			total += int64(memory.RSS)
		}
	}
	return total
}

// groups lists the members of each process group but its leader. One scan of the host serves all workers for a while.
var groups struct {
	sync.Mutex
	members map[int][]int32
	expires time.Time
}

func followers(leader int) []int32 {
	groups.Lock()
	defer groups.Unlock()
	if start := time.Now(); start.After(groups.expires) {
		groups.members = map[int][]int32{}
		pids, _ := process.Pids()
		for _, pid := range pids {
			if group, err := syscall.Getpgid(int(pid)); err == nil && group != int(pid) {
				groups.members[group] = append(groups.members[group], pid)
			}
		}
		// However many processes the host has, scanning takes about a hundredth of a core at most.
		groups.expires = start.Add(min(100*time.Since(start), time.Second))
	}
	return groups.members[leader]
}
