package supervisor

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// RequestError is a command that cannot be meant as it was given.
type RequestError string

func (e RequestError) Error() string { return string(e) }

func requestErrorf(format string, args ...any) error {
	return RequestError(fmt.Sprintf(format, args...))
}

// ErrClosing refuses a command during shutdown.
var ErrClosing = errors.New("beanrow is shutting down")

// targets are the pools that a command names, and for some of them only certain slots, by number.
type targets struct {
	pools []*pool
	slots map[*pool][]int
}

func (t targets) covers(s *slot) bool {
	return t.slots[s.pool] == nil || slices.Contains(t.slots[s.pool], s.number())
}

// find resolves names: a pool, a group, "all", or POOL:SLOT. No name at all means every pool.
func (s *Supervisor) find(names []string) (targets, error) {
	pools := slices.DeleteFunc(s.list(), func(p *pool) bool {
		p.mu.Lock()
		defer p.mu.Unlock()
		return p.removed
	})
	found := targets{slots: map[*pool][]int{}}
	if len(names) == 0 {
		found.pools = pools
	}
	whole := map[*pool]bool{}
	for _, name := range names {
		base, slot, _ := strings.Cut(name, ":")
		matches := match(pools, base)
		if len(matches) == 0 {
			return found, requestErrorf("there is no pool or group %q; the pools are: %s", base, poolNames(pools))
		}
		for _, p := range matches {
			if !slices.Contains(found.pools, p) {
				found.pools = append(found.pools, p)
			}
			if slot == "" || slot == "*" {
				whole[p] = true
				continue
			}
			number, err := strconv.Atoi(slot)
			if err != nil || !p.hasSlot(number) {
				return found, requestErrorf("pool %q has no slot %q; beanrow status lists them", p.name, slot)
			}
			found.slots[p] = append(found.slots[p], number)
		}
	}
	for p := range whole {
		delete(found.slots, p)
	}
	return found, nil
}

// findPools is find for a command that acts on whole pools.
func (s *Supervisor) findPools(names []string) ([]*pool, error) {
	found, err := s.find(names)
	if err == nil && len(found.slots) > 0 {
		err = requestErrorf("this command acts on whole pools; leave out the slot")
	}
	return found.pools, err
}

// Has reports whether a name, as in a command, means any pool here.
func (s *Supervisor) Has(name string) bool {
	base, _, _ := strings.Cut(name, ":")
	_, err := s.find([]string{base})
	return err == nil
}

func match(pools []*pool, name string) []*pool {
	if i := slices.IndexFunc(pools, func(p *pool) bool { return p.name == name }); i >= 0 {
		return pools[i : i+1]
	}
	return slices.DeleteFunc(slices.Clone(pools), func(p *pool) bool {
		return name != "all" && (name == "" || p.config().Group != name)
	})
}

func poolNames(pools []*pool) string {
	names := make([]string, len(pools))
	for i, p := range pools {
		names[i] = p.name
	}
	return strings.Join(names, ", ")
}

// hasSlot takes the lock itself. A stopped pool has the slots that it would start.
func (p *pool) hasSlot(number int) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	index := number - p.cfg.FirstSlot
	return !p.active() && index >= 0 && index < p.bounds().Min ||
		p.count(func(s *slot) bool { return s.index == index }) > 0
}

// LogNames resolves the names of pools, groups and schedules to the names with which their lines are tagged.
func (s *Supervisor) LogNames(names []string) (tags []string, _ error) {
	for _, name := range names {
		if slices.ContainsFunc(s.Schedules(), func(schedule ScheduleStatus) bool { return schedule.Name == name }) {
			tags = append(tags, name)
			continue
		}
		pools, err := s.findPools([]string{name})
		if err != nil {
			return nil, err
		}
		for _, p := range pools {
			tags = append(tags, p.name)
		}
	}
	return tags, nil
}

// each acts on pools side by side.
func each(pools []*pool, act func(*pool) error) error {
	failures := make([]error, len(pools))
	var acting sync.WaitGroup
	for i, p := range pools {
		acting.Go(func() {
			if err := act(p); err != nil {
				failures[i] = &poolError{p.name, err}
			}
		})
	}
	acting.Wait()
	return errors.Join(failures...)
}

type poolError struct {
	pool string
	error
}

func (e *poolError) Error() string { return e.pool + ": " + e.error.Error() }
func (e *poolError) Unwrap() error { return e.error }
