package bundled

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/beanrow/beanrow/queue"
)

// Bounds on the board, to which any client can write.
const (
	MaxTopicSize = 1 << 20
	maxTopics    = 96
)

// board is kept in memory and apart from the jobs, so a note takes no id, no sync and no turn at the queue's lock.
type board struct {
	mu     sync.Mutex
	topics map[string]topic
}

type topic struct {
	notes   queue.Notes
	written time.Time
}

func (t topic) now() queue.Notes { return t.notes.After(time.Since(t.written)) }

// Pin implements queue.Board.
func (q *Queue) Pin(_ context.Context, name string, notes queue.Notes) (queue.Notes, error) {
	b := &q.board
	b.mu.Lock()
	defer b.mu.Unlock()
	all, changed := b.topics[name].now().With(notes)
	if !changed {
		return all, nil
	}
	size, topics := 0, map[string]topic{name: {all, time.Now()}}
	for key, note := range all {
		const overhead = 100
		size += len(key) + len(note.Body) + overhead
	}
	for other, t := range b.topics {
		if other != name && len(t.now()) > 0 {
			topics[other] = t
		}
	}
	if size > MaxTopicSize || len(topics) > maxTopics {
		return nil, fmt.Errorf("%w: it has no room for more notes between hosts", queue.ErrFull)
	}
	b.topics = topics
	return all.After(0), nil // a copy
}
