package shards

import (
	"context"

	"github.com/beanrow/beanrow/queue"
)

// Boards returns the board of each server. Nothing is replicated, so a note belongs on all of them.
func (q *Queue) Boards() (boards []queue.Board) {
	for _, s := range q.shards {
		boards = append(boards, s)
	}
	return boards
}

// Pin implements queue.Board.
func (s *shard) Pin(ctx context.Context, topic string, notes queue.Notes) (all queue.Notes, err error) {
	err = s.call(ctx, func() (err error) {
		all, err = s.server.Pin(ctx, topic, notes)
		return err
	})
	return all, err
}
