package beanstalkd

import (
	"context"
	"iter"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/beanstalkd/go-beanstalk"

	"github.com/beanrow/beanrow/queue"
)

// Stats implements queue.Broker.
func (q *Queue) Stats(ctx context.Context, tubes []string) ([]queue.Stats, error) {
	if err := queue.CheckPatterns(tubes); err != nil {
		return nil, err
	}
	var stats []queue.Stats
	err := q.borrow(ctx, func(c *conn) error {
		return c.until(ctx, func() error {
			names, err := c.expand(tubes)
			if err != nil {
				return err
			}
			found, err := c.tubeStats(names...)
			if err != nil {
				return err
			}
			for _, tube := range found {
				stats = append(stats, tube.Stats)
			}
			return c.addWaits(stats)
		})
	})
	if err != nil {
		return nil, err
	}
	return stats, nil
}

// expand returns the tubes that the entries stand for, each once.
func (c *conn) expand(entries []string) (tubes []string, err error) {
	var existing []string
	if slices.ContainsFunc(entries, queue.IsPattern) {
		if existing, err = c.listTubes(); err != nil {
			return nil, err
		}
	}
	added := map[string]bool{}
	for _, entry := range entries {
		candidates := []string{entry}
		if queue.IsPattern(entry) {
			candidates = existing
		}
		for _, tube := range candidates {
			if !added[tube] && queue.Match(entry, tube) && queue.CheckTube(tube) == nil {
				added[tube] = true
				tubes = append(tubes, tube)
			}
		}
	}
	return tubes, nil
}

// addWaits fills in how long each tube's next job has been ready. For a job that has run before, the server cannot say.
func (c *conn) addWaits(stats []queue.Stats) error {
	var waiting []*queue.Stats
	for i := range stats {
		if stats[i].Ready > 0 {
			waiting = append(waiting, &stats[i])
			c.use(stats[i].Tube)
			c.send("peek-ready")
		}
	}
	err := c.flush()
	ids := make([]uint64, len(waiting))
	for i := 0; i < len(ids) && err == nil; i++ {
		var head reply
		head, err = c.read(replyFound, replyNotFound)
		ids[i] = head.id
	}
	if err != nil {
		return err
	}
	jobs, err := c.jobStats(ids...)
	for i, job := range jobs {
		if job.reserves == 0 {
			waiting[i].Oldest = max(0, job.age-job.delay)
		}
	}
	return err
}

// tubeStats is the reply to stats-tube. A tube that does not exist has zeros.
type tubeStats struct {
	queue.Stats
	puts      int64
	producers int64
	paused    bool
}

func (s tubeStats) servable() bool {
	return s.Ready > 0 && !s.paused
}

func (c *conn) tubeStats(tubes ...string) ([]tubeStats, error) {
	for _, tube := range tubes {
		c.send("stats-tube " + tube)
	}
	replies, err := c.collect(len(tubes), replyOK)
	if err != nil {
		return nil, err
	}
	stats := make([]tubeStats, len(tubes))
	for i, r := range replies {
		s := &stats[i]
		s.Tube = tubes[i]
		for key, value := range fields(r.body) {
			switch key {
			case "current-jobs-ready":
				s.Ready = int(number(value))
			case "current-jobs-delayed":
				s.Delayed = int(number(value))
			case "current-jobs-reserved":
				s.Reserved = int(number(value))
			case "current-jobs-buried":
				s.Buried = int(number(value))
			case "cmd-delete":
				s.Deleted = number(value)
			case "total-jobs":
				s.puts = number(value)
			case "current-using":
				s.producers = number(value)
			case "pause":
				s.paused = number(value) > 0
			}
		}
	}
	return stats, nil
}

// jobStats is the reply to stats-job. A job that does not exist has no state.
type jobStats struct {
	id       uint64
	tube     string
	state    queue.State
	priority uint32
	reserves int

	age, delay, ttr, left time.Duration
}

func (c *conn) jobStats(ids ...uint64) ([]jobStats, error) {
	replies, err := c.each("stats-job", ids, replyOK)
	if err != nil {
		return nil, err
	}
	stats := make([]jobStats, len(ids))
	for i, r := range replies {
		s := &stats[i]
		s.id = ids[i]
		for key, value := range fields(r.body) {
			switch key {
			case "tube":
				s.tube = value
			case "state":
				s.state = queue.State(value)
			case "pri":
				s.priority = uint32(number(value))
			case "reserves":
				s.reserves = int(number(value))
			case "age":
				s.age = seconds(value)
			case "delay":
				s.delay = seconds(value)
			case "ttr":
				s.ttr = seconds(value)
			case "time-left":
				s.left = seconds(value)
			}
		}
	}
	return stats, nil
}

// statsOf returns the stats of one job, or beanstalk.ErrNotFound.
func (c *conn) statsOf(id uint64) (jobStats, error) {
	stats, err := c.jobStats(id)
	if err != nil {
		return jobStats{}, err
	}
	if stats[0].state == "" {
		return jobStats{}, beanstalk.ErrNotFound
	}
	return stats[0], nil
}

// fields yields the keys and values of a stats reply. Since version 1.13 the server quotes its strings.
func fields(body []byte) iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		for line := range strings.SplitSeq(string(body), "\n") {
			if key, value, ok := strings.Cut(line, ": "); ok && !yield(key, strings.Trim(value, `"`)) {
				return
			}
		}
	}
}

// number reads a count or a time. The server's times can be negative, which means zero.
func number(value string) int64 {
	n, _ := strconv.ParseInt(value, 10, 64)
	return max(0, n)
}

func seconds(value string) time.Duration {
	return time.Duration(number(value)) * time.Second
}
