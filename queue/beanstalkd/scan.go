package beanstalkd

import (
	"context"
	"slices"
	"time"

	"github.com/beanrow/beanrow/queue"
)

const (
	// peekBatch bounds the bodies that a scan has in memory, and those that it fetches in vain when it is stopped.
	peekBatch = 128
	// minRecount is how many empty blocks pass before a scan asks whether the jobs that it misses still exist.
	minRecount = 4
	// farFetched is the handicap of an id that belongs to none of the wanted jobs.
	farFetched = 2
)

// scan searches the ids for the jobs of a tube, until it has as many as the tube's stats promise.
type scan struct {
	q     *Queue
	c     *conn
	start tubeStats
	began time.Time
	sweep sweep
	open  map[queue.State]*tally // the states that may have more jobs

	// pooled counts delayed jobs as ready ones. Where both are wanted, a job that falls due must not slip between them.
	pooled bool
}

// tallied returns the state under which a job is counted.
func (s *scan) tallied(state queue.State) queue.State {
	if s.pooled && state == queue.Delayed {
		return queue.Ready
	}
	return state
}

func (s *scan) count(stats tubeStats, state queue.State) int {
	if s.pooled && state == queue.Ready {
		return stats.Ready + stats.Delayed
	}
	return stats.Count(state)
}

type tally struct {
	expected int
	seen     []uint64
}

// Scan implements queue.Inspector.
func (q *Queue) Scan(ctx context.Context, tube string, states []queue.State, each func(queue.Record) bool) error {
	if err := queue.CheckTube(tube); err != nil {
		return err
	}
	return q.borrow(ctx, func(c *conn) error {
		stats, err := c.tubeStats(tube)
		if err != nil {
			return err
		}
		s := scan{
			q: q, c: c, start: stats[0], began: time.Now(),
			sweep: sweep{visited: map[uint64]bool{}}, open: map[queue.State]*tally{},
			pooled: slices.Contains(states, queue.Ready) && slices.Contains(states, queue.Delayed),
		}
		for _, state := range states {
			if count := s.count(s.start, s.tallied(state)); count > 0 {
				s.open[s.tallied(state)] = &tally{expected: count}
			}
		}
		if len(s.open) == 0 {
			return nil
		}
		return s.run(ctx, each)
	})
}

func (s *scan) run(ctx context.Context, each func(queue.Record) bool) error {
	err := s.findStarts()
	// A recount costs as much as the jobs seen so far, so that is how long the search goes on in vain between two.
	for empty := 0; err == nil && len(s.open) > 0; {
		if err := ctx.Err(); err != nil {
			return err
		}
		var jobs []jobStats
		var complete bool
		if jobs, complete, err = s.searchBlock(); err != nil {
			return err
		}
		for batch := range slices.Chunk(jobs, peekBatch) {
			records, err := s.q.records(s.c, batch)
			if err != nil || slices.ContainsFunc(records, func(r queue.Record) bool { return !each(r) }) {
				return err
			}
		}
		if len(jobs) == 0 {
			empty++
		}
		if complete || empty >= minRecount+s.seen()/batchSize {
			empty = 0
			err = s.recount()
		}
	}
	return err
}

func (s *scan) seen() (n int) {
	for _, t := range s.open {
		n += len(t.seen)
	}
	return n
}

// searchBlock returns the wanted jobs of the next block, and whether they complete what was expected.
func (s *scan) searchBlock() (jobs []jobStats, complete bool, err error) {
	f := s.sweep.best()
	// Ignoring what was put since the start keeps the scan from chasing a producer, or the copies of a kick.
	minAge := time.Since(s.began) - time.Second
	if jobs, err = s.c.jobStats(f.ids()...); err != nil {
		return nil, false, err
	}
	jobs = slices.DeleteFunc(jobs, func(job jobStats) bool {
		return job.tube != s.start.Tube || s.open[s.tallied(job.state)] == nil || job.age < minAge
	})
	s.sweep.advance(f, len(jobs) > 0)
	for _, job := range jobs {
		t := s.open[s.tallied(job.state)]
		t.seen = append(t.seen, job.id)
		complete = complete || len(t.seen) == t.expected
	}
	return jobs, complete, nil
}

// findStarts gives the sweep each id that can be had for the asking.
func (s *scan) findStarts() error {
	peekable := []queue.State{queue.Ready, queue.Buried, queue.Delayed}
	s.c.use(s.start.Tube)
	for _, state := range peekable {
		s.c.send("peek-" + string(state))
	}
	heads, err := s.c.collect(len(peekable), replyFound)
	if err != nil {
		return err
	}
	for i, head := range heads {
		if head.id != 0 && s.open[s.tallied(peekable[i])] != nil {
			s.sweep.spreadFrom(head.id, 0)
		} else if head.id != 0 {
			s.sweep.spreadFrom(head.id, farFetched)
		}
	}
	if s.open[queue.Reserved] != nil {
		for _, h := range s.q.holds.filter(func(key jobKey) bool { return key.instance == s.c.instance }) {
			s.sweep.spreadFrom(h.id, 0)
		}
	}
	if len(s.sweep.visited) > 0 {
		return nil
	}
	// This is the highest id, unless the server started from a binlog.
	server, err := s.c.serverStats()
	s.sweep.spreadFrom(server.puts, farFetched)
	return err
}

// recount closes the states that have no more jobs to find.
func (s *scan) recount() error {
	stats, err := s.c.tubeStats(s.start.Tube)
	if err != nil {
		return err
	}
	now := stats[0]
	still := now.Stats == s.start.Stats && now.puts == s.start.puts
	for state, t := range s.open {
		unseen := s.count(now, state) - len(t.seen)
		if !still && s.count(now, state) > 0 {
			stayed, err := s.countIn(state, t.seen)
			if err != nil {
				return err
			}
			unseen = s.count(now, state) - stayed
		}
		t.expected = min(t.expected, len(t.seen)+unseen)
		// Where jobs come and go, the count cannot tell a missed job from a newcomer, and the search has to end somewhere.
		missed := len(t.seen) < t.expected && (still || state == queue.Buried)
		if unseen <= 0 || !missed && s.sweep.farOut() {
			delete(s.open, state)
		}
	}
	if len(s.open) == 0 || still {
		return nil
	}
	return s.findStarts()
}

func (s *scan) countIn(state queue.State, ids []uint64) (n int, err error) {
	for batch := range slices.Chunk(ids, batchSize) {
		jobs, err := s.c.jobStats(batch...)
		if err != nil {
			return 0, err
		}
		for _, job := range jobs {
			if s.tallied(job.state) == state {
				n++
			}
		}
	}
	return n, nil
}
