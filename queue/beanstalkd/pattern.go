package beanstalkd

import (
	"slices"
	"sync"
	"time"
)

const (
	// busySurvey is how soon a tube that gets jobs joins the turns of the others.
	busySurvey = 100 * time.Millisecond
	// idleSurvey is how old a list of tubes may be when a consumer starts to wait on it.
	idleSurvey = 250 * time.Millisecond
	// A survey costs the server some microseconds a tube. Beyond fewTubes, surveys are at least restPerTube apart for
	// each tube, so that they take a small share of its time however many tubes and consumers there are.
	fewTubes    = 32
	restPerTube = 200 * time.Microsecond
	// dormancy is how long an empty tube stays watched. The server keeps a tube for as long as anyone watches it.
	dormancy = time.Minute
)

// pattern is what the Consumers of one Queue know about the tubes that match it. They share its surveys and its turns.
type pattern struct {
	text string

	mu       sync.Mutex
	surveyed time.Time
	tubes    map[string]activity
	active   []string // the tubes that are worth watching; replaced, never changed
	ready    []string // sorted
	served   string   // the tube that had the last turn
}

type activity struct {
	puts int64
	at   time.Time
}

// survey counts the jobs in the matching tubes, unless that was done less than maxAge ago.
func (p *pattern) survey(c *conn, maxAge time.Duration) error {
	p.mu.Lock()
	if len(p.tubes) > fewTubes {
		maxAge = max(maxAge, time.Duration(len(p.tubes))*restPerTube)
	}
	due := time.Since(p.surveyed) >= maxAge
	if due && p.tubes != nil {
		p.surveyed = time.Now() // meanwhile the others make do with the last one
	}
	p.mu.Unlock()
	if !due {
		return nil
	}
	names, err := c.expand([]string{p.text})
	if err != nil {
		return err
	}
	stats, err := c.tubeStats(names...)
	if err == nil {
		p.record(stats, time.Now())
	}
	return err
}

func (p *pattern) record(stats []tubeStats, now time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	before := p.tubes
	p.surveyed, p.tubes, p.active, p.ready = now, make(map[string]activity, len(stats)), nil, nil
	for _, s := range stats {
		last, known := before[s.Tube]
		if !known || s.puts != last.puts || s.producers > 0 || s.Ready+s.Delayed+s.Reserved > 0 {
			last = activity{s.puts, now}
		}
		p.tubes[s.Tube] = last
		if now.Sub(last.at) < dormancy {
			p.active = append(p.active, s.Tube)
		}
		if s.servable() {
			p.ready = append(p.ready, s.Tube)
		}
	}
}

func (p *pattern) activeTubes(c *conn) ([]string, error) {
	err := p.survey(c, idleSurvey)
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.active, err
}

func (p *pattern) hasReady(c *conn) (bool, error) {
	err := p.survey(c, 0)
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.ready) > 0, err
}

// take reserves a job from the next tube in turn that has one. It finds none only after a fresh survey.
func (p *pattern) take(c *conn) (reply, error) {
	for _, maxAge := range []time.Duration{busySurvey, 0} {
		if err := p.survey(c, maxAge); err != nil {
			return reply{}, err
		}
		for tube := p.nextTurn(""); tube != ""; tube = p.nextTurn(tube) {
			if job, err := c.reserve([]string{tube}, 0); err != nil || job.id != 0 {
				return job, err
			}
		}
	}
	return reply{}, nil
}

// nextTurn strikes off a tube that proved empty, and returns the one whose turn it is, if any.
func (p *pattern) nextTurn(empty string) string {
	p.mu.Lock()
	defer p.mu.Unlock()
	if i, found := slices.BinarySearch(p.ready, empty); found {
		p.ready = slices.Delete(p.ready, i, i+1)
	}
	if len(p.ready) == 0 {
		return ""
	}
	i, found := slices.BinarySearch(p.ready, p.served)
	if found {
		i++
	}
	p.served = p.ready[i%len(p.ready)]
	return p.served
}
