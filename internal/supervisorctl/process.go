package supervisorctl

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/beanrow/beanrow/supervisor"
)

// state is one of supervisord's.
type state string

const (
	starting state = "STARTING"
	running  state = "RUNNING"
	backoff  state = "BACKOFF"
	stopping state = "STOPPING"
	stopped  state = "STOPPED"
	exited   state = "EXITED"
	fatal    state = "FATAL"
)

// startRetries is how many failed starts supervisord repeats by default. beanrow never gives up, but scripts and
// monitors look for the word FATAL.
const startRetries = 3

// process is a slot, as supervisord would show it. A pool with no slots has one that stands for it.
type process struct {
	supervisor.WorkerStatus
	pool        *supervisor.PoolStatus
	group, name string
}

const noSlot = -1

func processesOf(pool *supervisor.PoolStatus) (list processes) {
	group := cmp.Or(pool.Group, pool.Name)
	slots := slices.Concat(pool.Workers, pool.Unstarted)
	slices.SortStableFunc(slots, func(a, b supervisor.WorkerStatus) int { return a.Slot - b.Slot })
	slots = slices.CompactFunc(slots, func(a, b supervisor.WorkerStatus) bool { return a.Slot == b.Slot })
	if len(slots) == 0 {
		return processes{{supervisor.WorkerStatus{Slot: noSlot, State: pool.State}, pool, group, pool.Name}}
	}
	alike := len(slots) > 1 && slots[0].Name == slots[1].Name
	for _, slot := range slots {
		name := cmp.Or(slot.Name, pool.Name)
		if alike || slot.Name == "" && pool.Numprocs.Max > 1 {
			name = fmt.Sprintf("%s_%02d", name, slot.Slot)
		}
		list = append(list, process{slot, pool, group, name})
	}
	return list
}

func (p process) String() string { return fullName(p.group, p.name) }

func fullName(group, name string) string {
	if group == name {
		return name
	}
	return group + ":" + name
}

func (p process) state() state {
	switch {
	case p.State == supervisor.Stopping:
		return stopping
	case p.State == supervisor.Stopped:
		return stopped
	case p.FailedStarts > startRetries, p.FailedStarts > 0 && p.State == supervisor.Exited:
		return fatal
	case p.State == supervisor.Exited:
		return exited
	case p.State == supervisor.Backoff, p.FailedStarts > 0:
		return backoff
	case p.State == supervisor.Starting:
		return starting
	}
	return running
}

// up reports whether the process runs or is about to, and down whether it has come to rest. Some are neither.
func (p process) up() bool   { return p.state() == running || p.state() == starting }
func (p process) down() bool { return slices.Contains([]state{stopped, exited, fatal}, p.state()) }

// started reports whether the last start went well, if only for a program that was soon done.
func (p process) started() bool { return p.up() || p.state() == exited }

func (p process) description() string {
	switch p.state() {
	case running:
		return fmt.Sprintf("pid %d, uptime %s", p.Pid, uptime(int(p.Uptime)))
	case backoff, fatal:
		return cmp.Or(p.Reason, p.pool.Reason)
	case stopped, exited:
		at := p.pool.StoppedAt
		if p.LastExit != nil {
			at = p.LastExit.At
		}
		if at.IsZero() {
			return "Not started"
		}
		return at.In(time.Local).Format("Jan 02 03:04 PM")
	}
	return ""
}

// uptime is written as Python writes a timedelta.
func uptime(seconds int) string {
	clock := fmt.Sprintf("%d:%02d:%02d", seconds/3600%24, seconds/60%60, seconds%60)
	switch days := seconds / 86400; days {
	case 0:
		return clock
	case 1:
		return "1 day, " + clock
	default:
		return fmt.Sprintf("%d days, %s", days, clock)
	}
}

type processes []process

// processes lists all of them, by group and name.
func (c *call) processes() (list processes, _ error) {
	status, err := c.client.Status(c.ctx, nil)
	for i := range status.Pools {
		list = append(list, processesOf(&status.Pools[i])...)
	}
	slices.SortFunc(list, func(a, b process) int {
		return cmp.Or(strings.Compare(a.group, b.group), strings.Compare(a.name, b.name))
	})
	return list, err
}

func (list processes) where(holds func(process) bool) processes {
	return slices.DeleteFunc(slices.Clone(list), func(p process) bool { return !holds(p) })
}

// now returns what has become of a process of an earlier list. One that is gone has been scaled away.
func (list processes) now(p process) (_ process, found bool) {
	for _, other := range list {
		if other.pool.Name == p.pool.Name && (other.Slot == p.Slot || p.Slot == noSlot) {
			return other, true
		}
	}
	return p, false
}

// targets names some of the listed processes for the API, as whole pools where that is the same.
func (list processes) targets(some processes) (pools, slots []string) {
	left := map[string]int{}
	for _, p := range list {
		left[p.pool.Name]++
	}
	for _, p := range some {
		left[p.pool.Name]--
	}
	for _, p := range some {
		if left[p.pool.Name] > 0 {
			slots = append(slots, fmt.Sprintf("%s:%d", p.pool.Name, p.Slot))
		} else if !slices.Contains(pools, p.pool.Name) {
			pools = append(pools, p.pool.Name)
		}
	}
	return pools, slots
}

// selection is what one argument names.
type selection struct {
	processes
	label   string
	several bool // a group or all: processes that need nothing are passed over in silence
}

func (s selection) missing() string {
	return s.label + ": ERROR (no such " + map[bool]string{true: "group", false: "process"}[s.several] + ")"
}

// resolve looks up arguments: NAME, GROUP:NAME, GROUP:*, GROUP: or all.
func (list processes) resolve(args []string) (selections []selection) {
	if slices.Contains(args, "all") {
		return []selection{{list, "all", true}}
	}
	for _, arg := range args {
		group, name, qualified := strings.Cut(arg, ":")
		if !qualified {
			name = group
		}
		s := selection{label: fullName(group, name)}
		if qualified && (name == "" || name == "*") {
			s.label, s.several = group, true
		}
		s.processes = list.where(func(p process) bool {
			// Where beanrow made the names up, the pool's own still serves, however many slots it gets.
			return p.group == group && (s.several || p.name == name || p.Name == "" && p.pool.Name == name)
		})
		selections = append(selections, s)
	}
	return selections
}

// union lists the processes of selections, each once.
func union(selections []selection) (list processes) {
	for _, s := range selections {
		for _, p := range s.processes {
			if _, listed := list.now(p); !listed {
				list = append(list, p)
			}
		}
	}
	return list
}
