package fleet

import (
	"context"
	"crypto/rand"
	"log/slog"
	"maps"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/beanrow/beanrow/internal/wait"
	"github.com/beanrow/beanrow/queue"
)

// Local is the beanrow that a Member speaks for.
type Local interface {
	// Describe must be cheap. The Member fills in the id, the times and the restarts.
	Describe() Host
	// Restart leaves Answer.Order to the Member.
	Restart(ctx context.Context, order Order) Answer
}

// Bounds on what a host says about itself.
const (
	maxDetails = 4 // of its latest answers
	maxDetail  = 1200
)

// Member is this host's part in a fleet.
type Member struct {
	Fleet
	local   Local
	log     *slog.Logger
	id      string
	started time.Time
	tasks   sync.WaitGroup

	mu      sync.Mutex
	serial  int64
	answers []Answer
	news    chan struct{} // is closed and replaced when the answers change
	orders  map[string]heard
}

// heard is an order that has been dealt with.
type heard struct {
	note queue.Note
	at   time.Time
}

// NewMember returns a Member that waits for Run. An order from before this moment is not meant for it.
func NewMember(f Fleet, local Local, log *slog.Logger) *Member {
	return &Member{
		Fleet: f, local: local, log: log, id: rand.Text()[:13], started: time.Now(),
		news: make(chan struct{}), orders: map[string]heard{},
	}
}

// Run attends each board from a goroutine of its own, so that one which is frozen delays no other. When ctx ends it
// takes this host off the list.
func (m *Member) Run(ctx context.Context) {
	attended := map[queue.Board]context.CancelFunc{}
	// A laravel pool learns of its queue as it boots, so the first looks come sooner.
	for delay := 20 * time.Millisecond; ; delay = min(2*delay, pollEvery) {
		boards := slices.Concat(m.Queues()...)
		for board, leave := range attended {
			if !slices.Contains(boards, board) {
				leave()
				delete(attended, board)
			}
		}
		for _, board := range boards {
			if attended[board] == nil {
				stay, leave := context.WithCancel(ctx)
				attended[board] = leave
				m.tasks.Go(func() { m.attend(ctx, stay, board) })
			}
		}
		if !wait.For(ctx, delay) {
			m.tasks.Wait()
			return
		}
	}
}

// visit is what a Member remembers of one board.
type visit struct {
	board  queue.Board
	pinned string // what the host last said there, but for its uptime
	at     time.Time
	joined bool
}

func (m *Member) attend(ctx, stay context.Context, board queue.Board) {
	v := &visit{board: board}
	for worked, warned := time.Now(), false; stay.Err() == nil; {
		m.mu.Lock()
		news := m.news
		m.mu.Unlock()
		err := m.beat(stay, v)
		if err == nil {
			err = m.poll(ctx, stay, board)
		}
		if err == nil {
			worked, warned = time.Now(), false
		} else if v.pinned = ""; !warned && time.Since(worked) > silentAfter {
			warned = true
			m.log.Warn("this host cannot hear of fleet restarts; it will catch up", "reason", err.Error())
		}
		select {
		case <-stay.Done():
		case <-news:
		case <-time.After(pollEvery):
		}
	}
	farewell, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_, _ = m.pin(farewell, board, hostsTopic, queue.Notes{m.id: removal}) // or else the note expires
}

// removal takes the place of any note.
var removal = queue.Note{Serial: math.MaxInt64 >> 11}

// beat pins this host's note when it has changed or is due.
func (m *Member) beat(ctx context.Context, v *visit) error {
	m.mu.Lock()
	m.serial++
	serial, answers := m.serial, slices.Clone(m.answers)
	m.mu.Unlock()
	host := m.local.Describe()
	host.Problem, host.Restarts = shorten(host.Problem), answers
	// Autoscaling and failing workers change these too often to be worth a write.
	steady := host
	steady.Workers, steady.Problem = min(host.Workers, 1), ""
	said := encode(steady)
	if said == v.pinned && time.Since(v.at) < beatEvery {
		return nil
	}
	host.Uptime = time.Since(m.started).Round(time.Second).Seconds()
	notes, err := m.pin(ctx, v.board, hostsTopic,
		queue.Notes{m.id: {Serial: serial, Body: encode(host), Life: forgetAfter}})
	if err != nil {
		return err
	}
	v.pinned, v.at = said, time.Now()
	if v.joined {
		return nil
	}
	// This host has taken the place of one that crashed. A live namesake, such as a clone, comes back with its next beat.
	ghosts := queue.Notes{}
	for id, other := range decodeAll[Host](notes) {
		if id != m.id && other.Name == host.Name && other.StateDir == host.StateDir {
			ghosts[id] = removal
		}
	}
	if len(ghosts) > 0 {
		_, err = m.pin(ctx, v.board, hostsTopic, ghosts)
	}
	v.joined = err == nil
	return err
}

// poll obeys the new orders, and restores the old ones to a board that has lost them, for hosts that are cut off.
func (m *Member) poll(ctx, stay context.Context, board queue.Board) error {
	notes, err := m.pin(stay, board, ordersTopic, nil)
	if err != nil {
		return err
	}
	if known := m.hear(ctx, notes); len(notes) == 0 && len(known) > 0 {
		_, err = m.pin(stay, board, ordersTopic, known)
	}
	return err
}

// hear starts on the orders that are new, and returns the latest that it knows.
func (m *Member) hear(ctx context.Context, notes queue.Notes) queue.Notes {
	m.mu.Lock()
	defer m.mu.Unlock()
	// Equal orders that came while this host was cut off need only one restart.
	alike, orders := map[string][]string{}, decodeAll[Order](notes)
	for _, id := range slices.Backward(newestFirst(notes)) {
		note := notes[id]
		_, readable := orders[id]
		if _, old := m.orders[id]; old || !readable {
			continue
		}
		m.orders[id] = heard{note, time.Now()}
		if uptime := time.Since(m.started); note.Age < uptime+time.Second {
			alike[note.Body] = append(alike[note.Body], id)
		} else {
			m.answer([]string{id}, Answer{Result: Skipped, Detail: "it was started after the order"})
		}
	}
	for _, ids := range alike {
		m.answer(ids, Answer{Result: Restarting})
		m.tasks.Go(func() { m.obey(ctx, ids, orders[ids[0]]) })
	}

	known := queue.Notes{}
	maps.DeleteFunc(m.orders, func(_ string, h heard) bool { return time.Since(h.at) > 2*orderLife })
	for id, h := range m.orders {
		maps.Copy(known, queue.Notes{id: h.note}.After(time.Since(h.at)))
	}
	for _, id := range newestFirst(known)[min(len(known), maxOrders):] {
		delete(known, id)
	}
	return known
}

func (m *Member) obey(ctx context.Context, ids []string, order Order) {
	m.log.Info("restarting with the fleet", "from", order.From)
	answer := m.local.Restart(ctx, order)
	if answer.Detail = shorten(answer.Detail); answer.Result == Failed {
		m.log.Error("could not restart with the fleet", "reason", answer.Detail)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.answer(ids, answer)
}

// answer needs the lock.
func (m *Member) answer(ids []string, answer Answer) {
	for _, answer.Order = range ids {
		m.answers = append(slices.DeleteFunc(m.answers, func(a Answer) bool { return a.Order == answer.Order }), answer)
	}
	m.answers = m.answers[max(0, len(m.answers)-maxOrders):]
	for i := range len(m.answers) - maxDetails {
		m.answers[i].Detail = ""
	}
	close(m.news)
	m.news = make(chan struct{})
}

// shorten keeps both ends: an error starts with its cause, and the output after it ends with the worker's last words.
func shorten(text string) string {
	if letters := []rune(text); len(letters) > maxDetail {
		return string(letters[:maxDetail/2]) + " ... " + string(letters[len(letters)-maxDetail/2:])
	}
	return text
}
