package supervisor

import (
	"cmp"
	"slices"
	"time"
)

// reconcile moves what runs one step towards what is wanted. Restart, reload, scaling, recycling and crash recovery
// all end here.
func (p *pool) reconcile(now time.Time, at location) {
	p.conductTrials(now, at)
	p.resize(p.allowance(now))
	for _, s := range p.slots {
		s.review(now)
	}
	p.placeCanary(now, at)
	p.hire(now, at)
	p.slots = slices.DeleteFunc(p.slots, (*slot).closeIfDone)
	for _, s := range p.slots {
		s.steer()
	}
}

func (p *pool) count(matches func(*slot) bool) (n int) {
	for _, s := range p.slots {
		if matches(s) {
			n++
		}
	}
	return n
}

func (p *pool) size() int { return p.count(func(s *slot) bool { return s.wanted && !s.setAside() }) }

// resize adds slots at the lowest free indexes, or takes idle ones away. A slot goes only once it is parked: while its
// reserve is in flight a job may still arrive, and then another slot must go instead.
func (p *pool) resize(want int) {
	surplus := p.size() - want
	for index := 0; surplus < 0; index++ {
		if index == len(p.slots) || p.slots[index].index != index {
			p.slots = slices.Insert(p.slots, index, p.newSlot(index))
		}
		if s := p.slots[index]; !s.wanted {
			s.wanted = true
			surplus++
		}
	}
	var idle []*slot
	for _, s := range p.slots {
		s.recalled = false
		if surplus > 0 && s.wanted && s.phase != busy && !s.setAside() {
			idle = append(idle, s)
		}
	}
	slices.SortFunc(idle, func(a, b *slot) int { return cmp.Or(a.worth()-b.worth(), b.index-a.index) })
	for _, s := range idle[:min(surplus, len(idle))] {
		s.recalled = true
		s.wanted = s.phase != parked
	}
	p.crowded = surplus > len(idle)
}

// worth says which idle slots to keep.
func (s *slot) worth() int {
	switch {
	case s.worker != nil:
		return 2
	case s.standby != nil: // a daemon may hold a job before its startsecs are over
		return 1
	}
	return 0
}

// review lets go of the workers that a slot no longer needs.
func (s *slot) review(now time.Time) {
	p := s.pool
	if p.due(now, s.restEnd) {
		s.restEnd = time.Time{}
	}
	if !s.staffed() {
		if s.phase == parked {
			s.worker.dismiss()
			s.standby.dismiss()
		}
		return
	}
	if p.outdated(s.standby) {
		s.standby.dismiss()
	}
	if w := s.worker; w != nil {
		if now.Sub(w.started) >= settled {
			s.recover()
		}
		if s.running == nil {
			w.assess(now)
		}
	}
	s.promote()
}

func (p *pool) outdated(w *worker) bool {
	return w != nil && p.gen != nil && w.gen.number < p.gen.number
}

// hire starts the workers that slots lack, and the successors of those that are outdated or nearly worn out.
func (p *pool) hire(now time.Time, at location) {
	if p.gen == nil || p.closing {
		return
	}
	// Each successor costs memory until it has taken over, so a restart boots only some at a time.
	room := max(4, len(p.slots)/4) - p.count(func(s *slot) bool {
		return p.outdated(s.worker) && s.standby != nil && !s.standby.booted
	})
	for _, s := range p.slots {
		w := s.worker
		needed := w == nil || w.spent != "" || w.ailing != "" || p.outdated(w) && room > 0
		if !needed || !s.staffed() || s.recalled || s.standby != nil || !p.due(now, s.retryAt) {
			continue
		}
		if s.exclusive(p.gen) && !s.vacant() {
			p.makeWay(s, now)
			continue
		}
		if p.follow(now, at); p.awaitsTrial() {
			return
		}
		if p.outdated(w) {
			room--
		}
		s.hire(p.gen, p.cfg, at)
	}
}

// slowStopper is how long a daemon that is stopping holds up the restart of the next slot.
const slowStopper = 2 * time.Second

// makeWay stops a worker that cannot run beside its successor, unless another slot is just doing so.
func (p *pool) makeWay(s *slot, now time.Time) {
	if s.worker == nil || s.worker.spent != "" {
		return
	}
	for _, other := range p.slots {
		if other.staffed() && other.changing(now) {
			return
		}
	}
	s.spend(cmp.Or(s.worker.ailing, "restart"))
	s.promote()
	s.changing(now) // has the loop come back if it is slow
}

// changing reports whether the slot's last worker is still expected to end soon.
func (s *slot) changing(now time.Time) bool {
	return slices.ContainsFunc(s.alive, func(w *worker) bool {
		return w.spent != "" && !s.pool.due(now, w.spentAt.Add(slowStopper))
	})
}
