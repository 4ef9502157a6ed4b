package beanstalkd

import "slices"

// sweep chooses the blocks of ids that a scan asks about. The protocol lists no jobs and does not tell where the ids
// begin or end, but the jobs of a tube tend to lie together. So the sweep spreads up and down from each id that it is
// given, and always goes on where it has searched in vain the least.
type sweep struct {
	visited map[uint64]bool
	fronts  []*front
	widest  int // the most empty blocks that lay before a find
}

type front struct {
	block    uint64 // the next one
	down     bool
	empty    int // blocks since its last find
	handicap int
}

// cost prefers the way up, where the jobs behind the head of a tube are.
func (f *front) cost() int {
	if f.down {
		return 2*f.empty + f.handicap + 1
	}
	return f.empty + f.handicap
}

// spreadFrom adds a starting point. One with a handicap waits until the others have had that many empty blocks.
func (s *sweep) spreadFrom(id uint64, handicap int) {
	block := id / batchSize
	queued := slices.ContainsFunc(s.fronts, func(f *front) bool { return f.block == block && f.cost() <= handicap })
	if s.visited[block] || queued {
		return
	}
	s.fronts = append(s.fronts, &front{block: block, handicap: handicap})
	if block > 0 {
		s.fronts = append(s.fronts, &front{block: block - 1, down: true, handicap: handicap})
	}
}

// best returns the front to advance. The highest never ends, so there always is one.
func (s *sweep) best() *front {
	s.fronts = slices.DeleteFunc(s.fronts, func(f *front) bool { return s.visited[f.block] })
	return slices.MinFunc(s.fronts, func(a, b *front) int { return a.cost() - b.cost() })
}

func (f *front) ids() []uint64 {
	ids := make([]uint64, batchSize)
	for i := range ids {
		ids[i] = f.block*batchSize + uint64(i)
	}
	return ids
}

func (s *sweep) advance(f *front, found bool) {
	s.visited[f.block] = true
	if found {
		s.widest = max(s.widest, f.empty)
		f.empty, f.handicap = 0, 0
	} else {
		f.empty++
	}
	switch {
	case !f.down:
		f.block++
	case f.block > 0:
		f.block--
	}
}

// farOut reports whether each front has gone far beyond its last find, measured by how sparse the jobs have been.
func (s *sweep) farOut() bool {
	const minReach = 100_000 / batchSize
	return s.best().cost() > max(minReach, 20*s.widest)
}
