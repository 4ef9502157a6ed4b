package queue

import (
	"context"
	"maps"
	"time"
)

// Board is a server on which the hosts of a queue leave notes for each other. Notes are not jobs: no count, listing or
// pattern includes them. They may be lost in a restart or a failover, so their writers pin them again.
type Board interface {
	// Pin adds notes to a topic in one atomic step, and returns all that then stand there. With none it only reads.
	// The topic must be a legal tube name of at most 100 bytes.
	Pin(ctx context.Context, topic string, notes Notes) (Notes, error)
}

// Notes are the notes of one topic, by key.
type Notes map[string]Note

// Note holds no time of day, so the hosts' clocks need not agree. The server ages it, to within a second.
type Note struct {
	Serial int64         `json:"serial"` // a note replaces only one with a lower serial; below 2^53
	Body   string        `json:"body"`   // UTF-8
	Age    time.Duration `json:"age"`
	Life   time.Duration `json:"life"` // the age at which it is gone; 0 only removes the note that it replaces
}

// After returns the notes that are left when some time has passed.
func (notes Notes) After(elapsed time.Duration) Notes {
	left := make(Notes, len(notes))
	for key, note := range notes {
		if note.Age += elapsed; note.Age < note.Life {
			left[key] = note
		}
	}
	return left
}

// With returns the notes that stand once others have been pinned, and whether any of those took effect.
func (notes Notes) With(others Notes) (all Notes, changed bool) {
	all = Notes{}
	maps.Copy(all, notes)
	for key, note := range others {
		if old, found := all[key]; !found || old.Serial < note.Serial {
			all[key], changed = note, changed || found || note.Age < note.Life
		}
	}
	return all.After(0), changed
}
