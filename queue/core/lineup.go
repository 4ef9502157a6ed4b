package core

import (
	"slices"
	"strings"

	"github.com/beanrow/beanrow/queue"
)

// lineup is an ordered list of tube names and patterns. Consumers with the same list share one, so the cost of a job
// grows neither with the consumers nor with the tubes that stand empty.
type lineup struct {
	key      string
	patterns []pattern
	named    []*Tube
	clients  int
	waiters  list[waiter, *waiter]
	seats    map[*Tube]*seat
	serving  heap[seat] // has each tube that serves, and some that have ceased to
}

type pattern struct {
	text string
	rank int
}

// seat is a tube's place in a lineup.
type seat struct {
	lineup *lineup
	tube   *Tube
	rank   int    // of the first entry that matches the tube
	turn   uint64 // when the tube was last served or else created, which orders the tubes of one rank
	slot   slot
}

// Consume returns a client that is served from the tubes in order. The tubes that match one pattern take turns. The
// Queue calls wake when it has reserved a job for the waiting client.
func (q *Queue) Consume(entries []string, wake func()) *Client {
	key := strings.Join(entries, " ")
	l := q.lineups[key]
	if l == nil {
		l = q.newLineup(key, entries)
	}
	l.clients++
	return &Client{lineup: l, wake: wake}
}

func (q *Queue) newLineup(key string, entries []string) *lineup {
	l := &lineup{key: key, seats: map[*Tube]*seat{}}
	for rank, entry := range entries {
		if queue.IsPattern(entry) {
			l.patterns = append(l.patterns, pattern{entry, rank})
			continue
		}
		t := q.ensureTube(entry)
		t.holds++
		l.named = append(l.named, t)
		if !l.offer(t) {
			l.seat(t, rank)
		}
	}
	if len(l.patterns) > 0 {
		q.patterned[l] = struct{}{}
		for _, t := range q.tubes {
			l.offer(t)
		}
	}
	q.lineups[key] = l
	return l
}

func (q *Queue) leaveLineup(l *lineup) {
	if l.clients--; l.clients > 0 {
		return
	}
	delete(q.lineups, l.key)
	delete(q.patterned, l)
	for t, own := range l.seats {
		t.seats = slices.DeleteFunc(t.seats, func(s *seat) bool { return s == own })
	}
	for _, t := range l.named {
		q.letGo(t)
	}
}

// offer seats a tube that matches a pattern, and reports whether it does.
func (l *lineup) offer(t *Tube) bool {
	for _, p := range l.patterns {
		if queue.Match(p.text, t.Name) {
			l.seat(t, p.rank)
			return true
		}
	}
	return false
}

func (l *lineup) seat(t *Tube, rank int) {
	if l.seats[t] != nil {
		return
	}
	s := &seat{lineup: l, tube: t, rank: rank, turn: t.serial}
	l.seats[t] = s
	t.seats = append(t.seats, s)
	if t.serving() {
		s.enter()
	}
}

func (s *seat) enter() {
	s.lineup.serving.set(s, &s.slot, int64(s.rank), s.turn)
}

// next returns the job to serve, or nil, and sends its tube to the back of its rank.
func (l *lineup) next(turn uint64) *Job {
	for s := l.serving.first(); s != nil; s = l.serving.first() {
		if s.tube.serving() {
			s.turn = turn
			s.enter()
			return s.tube.First(Ready)
		}
		l.serving.remove(&s.slot)
	}
	return nil
}
