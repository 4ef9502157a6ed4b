package redis

import (
	"context"

	"github.com/beanrow/beanrow/queue"
)

// Pin implements queue.Board. A topic is one hash, which no search for tubes takes for one.
func (q *Queue) Pin(ctx context.Context, topic string, notes queue.Notes) (queue.Notes, error) {
	var args []any
	for key, note := range notes {
		args = append(args, key, note.Serial, note.Age.Milliseconds(), note.Life.Milliseconds(), note.Body)
	}
	result, err := q.run(ctx, q.scripts.pin, []string{q.url.Prefix + "fleet" + own + topic}, args...)
	if err != nil {
		return nil, err
	}
	all := make(queue.Notes, len(result))
	for i := range result {
		r := result.list(i)
		all[r.text(0)] = queue.Note{Serial: int64(r.number(1)), Age: r.duration(2), Life: r.duration(3), Body: r.text(4)}
	}
	return all, nil
}
