// Package fleet lets the hosts of one app on one queue restart together and share a schedule.
//
// They never talk to each other, and have no leader. Each pins a note about itself on the queue's board and reads the
// orders there. A board may lose its notes, and a host may have several boards, so a note goes on all of them and is
// pinned again when it is missed.
package fleet

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/beanrow/beanrow/queue"
)

// The topics of an app.
const (
	hostsTopic  = "hosts"
	ordersTopic = "orders"
	turnsTopic  = "turns"
)

const (
	pollEvery   = time.Second
	beatEvery   = 15 * time.Second
	silentAfter = 3 * beatEvery
	forgetAfter = 5 * time.Minute
)

// Queue is the boards of one queue: one, or one for each shard.
type Queue []queue.Board

// Fleet is the hosts of one app.
type Fleet struct {
	Name   string
	Queues func() []Queue // those in use now

	// Incomplete says why Queues may lack the one that the other hosts use. It may be nil.
	Incomplete func() error
}

var errNoQueue = errors.New(`the hosts meet on their queue, and none is known here; name it under "queue"`)

func (f Fleet) pin(ctx context.Context, board queue.Board, topic string, notes queue.Notes) (queue.Notes, error) {
	// A name may hold characters that a tube's may not.
	sum := sha256.Sum256([]byte(f.Name))
	return board.Pin(ctx, fmt.Sprintf("%x.%s", sum[:6], topic), notes)
}

// sighting is what some boards hold.
type sighting struct {
	notes   queue.Notes                 // the latest under each key
	boards  map[queue.Board]queue.Notes // those that answered
	missing error                       // names each queue of which no board answered
}

// pinAll pins notes on each board at once. It fails only if none answers.
func (f Fleet) pinAll(ctx context.Context, topic string, notes queue.Notes) (sighting, error) {
	return f.pinEach(ctx, topic, func() queue.Notes { return notes })
}

// pinEach is pinAll with other notes for each board.
func (f Fleet) pinEach(ctx context.Context, topic string, notes func() queue.Notes) (sighting, error) {
	s, queues := sighting{boards: map[queue.Board]queue.Notes{}}, f.Queues()
	if len(queues) == 0 {
		return s, errNoQueue
	}
	var mu sync.Mutex
	var asking sync.WaitGroup
	failures := map[queue.Board]error{}
	for _, board := range slices.Concat(queues...) {
		asking.Go(func() {
			found, err := f.pin(ctx, board, topic, notes())
			mu.Lock()
			defer mu.Unlock()
			if failures[board] = err; err == nil {
				s.boards[board] = found
				s.notes, _ = s.notes.With(found)
			}
		})
	}
	asking.Wait()
	for _, q := range queues {
		if !slices.ContainsFunc(q, func(board queue.Board) bool { return failures[board] == nil }) {
			s.missing = errors.Join(s.missing, failures[q[0]])
		}
	}
	if len(s.boards) == 0 {
		return s, s.missing
	}
	return s, nil
}

func encode(value any) string {
	text, _ := json.Marshal(value) // ours hold only text and numbers
	return string(text)
}

// decodeAll passes over the notes that it cannot read.
func decodeAll[T any](notes queue.Notes) map[string]T {
	values := map[string]T{}
	for key, note := range notes {
		var value T
		if json.Unmarshal([]byte(note.Body), &value) == nil {
			values[key] = value
		}
	}
	return values
}
