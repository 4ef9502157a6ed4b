package policy

import (
	"math"
	"slices"
	"time"

	"github.com/beanrow/beanrow/config"
)

// Load is one look at a pool and its tubes.
type Load struct {
	Ready    int           // jobs waiting
	Busy     int           // jobs running
	BusyFor  time.Duration // the summed ages of those
	Finished int           // runs since the last look
	Worked   time.Duration // the summed lengths of those
}

// Scaler follows a pool's load and says how many workers it needs.
type Scaler struct {
	at       time.Time
	inSystem int // ready and busy jobs at the last look

	// Sums that fade with time, so that their ratios are recent averages.
	arrived, elapsed, finished, worked float64

	peaks []peak // falling needs, each with the last time that it was reached
}

type peak struct {
	need int
	at   time.Time
}

// ShrinkAfter is how long a pool keeps workers that it no longer needs.
func ShrinkAfter(targetWait time.Duration) time.Duration {
	return min(max(4*targetWait, 2*time.Second), 5*time.Minute)
}

// Startable is the part of a backlog that is worth adding workers for: what the rate limit lets start in time.
func Startable(ready int, limit config.RateLimit, targetWait time.Duration) int {
	if limit.Jobs == 0 {
		return ready
	}
	allowed := float64(limit.Jobs) / limit.Per.Seconds() * targetWait.Seconds() / 2
	return int(min(float64(ready), math.Floor(allowed)+1))
}

// Step takes the next look. The answer rises at once, and falls only after ShrinkAfter.
func (s *Scaler) Step(now time.Time, load Load, bounds config.Numprocs, targetWait time.Duration) int {
	s.observe(now, load, targetWait)
	need := s.need(load, targetWait)
	s.peaks = slices.DeleteFunc(s.peaks, func(p peak) bool {
		return p.need <= need || now.Sub(p.at) >= ShrinkAfter(targetWait)
	})
	s.peaks = append(s.peaks, peak{need, now})
	return min(max(s.peaks[0].need, bounds.Min), bounds.Max)
}

func (s *Scaler) observe(now time.Time, load Load, targetWait time.Duration) {
	memory := max(targetWait.Seconds(), 1)
	if !s.at.IsZero() {
		step := now.Sub(s.at).Seconds()
		fade := math.Exp(-step / memory)
		s.arrived = s.arrived*fade + float64(load.Ready+load.Busy-s.inSystem+load.Finished)
		s.elapsed = s.elapsed*fade + step
		if load.Finished > 0 { // the job time is remembered through a quiet spell
			s.finished = s.finished*fade + float64(load.Finished)
			s.worked = s.worked*fade + load.Worked.Seconds()
		}
	}
	s.at, s.inSystem = now, load.Ready+load.Busy
}

// need is the workers that keep up with arrivals, or that clear the backlog within the target, whichever is more.
func (s *Scaler) need(load Load, targetWait time.Duration) int {
	jobTime := targetWait.Seconds() // until one has finished, each waiting job gets a worker
	if s.finished > 0 {
		jobTime = s.worked / s.finished
	}
	if load.Busy > 0 { // slow jobs show before they finish
		jobTime = max(jobTime, load.BusyFor.Seconds()/float64(load.Busy))
	}
	steady := 0.0
	if s.elapsed > 0 {
		steady = max(s.arrived, 0) / s.elapsed * jobTime
	}
	// Half of the target is left for noticing the backlog and for booting.
	backlog := float64(load.Ready) * jobTime / max(targetWait.Seconds()/2, 0.001)
	useful := load.Ready + load.Busy
	if load.Finished > 0 {
		useful = max(useful, 1) // quick jobs come and go between two looks
	}
	return int(min(max(math.Ceil(max(steady*1.1, backlog)), float64(load.Busy), 1), float64(useful)))
}

// Claim is a pool's part in the cap on all workers.
type Claim struct {
	Floor int // always granted
	Want  int
}

// Share divides a cap among pools. Above the floors, the next worker always goes to the pool that has fewest. Ties are
// broken from position turn on; as turn advances, every pool gets a worker even if there are fewer than pools.
func Share(limit int, claims []Claim, turn int) []int {
	shares := make([]int, len(claims))
	var wanting []int
	for i, claim := range claims {
		shares[i] = min(claim.Floor, claim.Want)
		limit -= shares[i]
		if shares[i] < claim.Want {
			wanting = append(wanting, i)
		}
	}
	if len(wanting) > 0 {
		turn %= len(wanting)
		wanting = slices.Concat(wanting[turn:], wanting[:turn])
	}
	for level := 0; limit > 0 && len(wanting) > 0; level++ {
		for _, i := range wanting {
			if shares[i] == level && limit > 0 {
				shares[i]++
				limit--
			}
		}
		wanting = slices.DeleteFunc(wanting, func(i int) bool { return shares[i] >= claims[i].Want })
	}
	return shares
}
