package fleet

import (
	"cmp"
	"context"
	"crypto/rand"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/beanrow/beanrow/internal/wait"
	"github.com/beanrow/beanrow/queue"
	"github.com/beanrow/beanrow/supervisor"
)

// claimMargin is how far a host's clock may lag without its firing a schedule that another host has fired.
const claimMargin = time.Hour

// lastFiring is the note that keeps a firing on one host from overlapping the one before it on another.
type lastFiring struct {
	Host    string `json:"host"`
	Running bool   `json:"running,omitempty"`
	Job     string `json:"job,omitempty"`
}

// Take implements supervisor.Turns. The firing's time is only its name: the host that claims that name first has it.
func (m *Member) Take(ctx context.Context, firing supervisor.Firing, fire func(lastJob string) string) error {
	life := firing.Next.Sub(firing.At) + claimMargin
	claiming, cancel := context.WithTimeout(ctx, time.Until(firing.Next)*9/10) // and not in the next one's way
	defer cancel()
	notes, err := m.claim(claiming, firing, life)
	for err != nil && wait.For(claiming, pollEvery) {
		var again error
		if notes, again = m.claim(claiming, firing, life); again == nil || claiming.Err() == nil {
			err = again
		}
	}
	if notes == nil {
		return cmp.Or(err, supervisor.ErrElsewhere)
	}
	if firing.Overlap {
		fire("")
		return nil
	}
	key := "last:" + firing.Schedule
	last := decodeAll[lastFiring](notes)[key]
	if last.Running && last.Host != m.id { // this host knows its own firings
		return supervisor.ErrOverlap
	}

	serial := notes[key].Serial
	say := func(state lastFiring, life time.Duration) {
		// It must also be said during a shutdown. If it fails, the note before it expires.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
		defer cancel()
		serial++
		_, _ = m.pinAll(ctx, turnsTopic, queue.Notes{key: {Serial: serial, Body: encode(state), Life: life}})
	}
	running, stop := context.WithCancel(context.Background())
	var saying sync.WaitGroup
	saying.Go(func() {
		for more := true; more; more = wait.For(running, beatEvery) {
			say(lastFiring{m.id, true, last.Job}, silentAfter)
		}
	})
	job := fire(last.Job)
	stop()
	saying.Wait()
	say(lastFiring{Host: m.id, Job: job}, life)
	return nil
}

// claim returns the topic's notes if the firing is this host's, and nil if it is another's.
//
// A host must win on each board that it can reach, so two that share any board cannot both win. They try the boards in
// one order and stop at the first loss, so they cannot both lose either. Hosts may know a server by different
// addresses, so the order comes from a lot that the first of them draws for each board.
func (m *Member) claim(ctx context.Context, firing supervisor.Firing, life time.Duration) (queue.Notes, error) {
	if m.Incomplete != nil {
		if err := m.Incomplete(); err != nil {
			return nil, err
		}
	}
	// A claim that a shutdown cut short might stand, and then no host would fire. Each request has its own time limit.
	ctx = context.WithoutCancel(ctx)
	note := func(key, body string) queue.Notes {
		return queue.Notes{key: {Serial: firing.At.UnixMilli(), Body: body, Life: life}}
	}
	lot, claim := "lot:"+firing.Schedule, "claim:"+firing.Schedule
	boards := slices.Concat(m.Queues()...)
	if len(boards) != 1 {
		s, err := m.pinEach(ctx, turnsTopic, func() queue.Notes { return note(lot, rand.Text()[:13]) })
		// A queue that is away may be the only one that the other hosts have.
		if err = cmp.Or(err, s.missing); err != nil {
			return nil, err
		}
		boards = slices.SortedFunc(maps.Keys(s.boards), func(a, b queue.Board) int {
			return cmp.Compare(s.boards[a][lot].Body, s.boards[b][lot].Body)
		})
	}
	var all queue.Notes
	for _, board := range boards {
		notes, err := m.pin(ctx, board, turnsTopic, note(claim, m.id))
		if winner := notes[claim]; err != nil || winner.Body != m.id || winner.Serial != firing.At.UnixMilli() {
			return nil, err
		}
		all, _ = all.With(notes)
	}
	return all, nil
}
