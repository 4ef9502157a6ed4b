package core

// slot is where an item stands in a heap, counted from 1. It is 0 while the item is in none.
type slot int32

// heap is a min-heap that can remove any item. It keeps the keys beside the items, so that ordering a million jobs
// does not chase a pointer for each comparison, as container/heap would.
type heap[T any] struct {
	entries []entry[T]
}

type entry[T any] struct {
	key  int64
	tie  uint64
	item *T
	slot *slot
}

func (e *entry[T]) less(other *entry[T]) bool {
	return e.key < other.key || e.key == other.key && e.tie < other.tie
}

func (h *heap[T]) len() int { return len(h.entries) }

// first returns the least item, or nil.
func (h *heap[T]) first() *T {
	if len(h.entries) == 0 {
		return nil
	}
	return h.entries[0].item
}

// soonest returns the least key of a heap that is ordered by time.
func (h *heap[T]) soonest() Time {
	if len(h.entries) == 0 {
		return Never
	}
	return Time(h.entries[0].key)
}

// set adds an item, or moves it if its slot says that it is in the heap.
func (h *heap[T]) set(item *T, s *slot, key int64, tie uint64) {
	if *s == 0 {
		h.entries = append(h.entries, entry[T]{})
		*s = slot(len(h.entries))
	}
	h.settle(int(*s)-1, entry[T]{key, tie, item, s})
}

// schedule keeps an item in a heap that is ordered by time for as long as it has a deadline.
func (h *heap[T]) schedule(item *T, s *slot, at Time) {
	if at == Never {
		h.remove(s)
	} else {
		h.set(item, s, int64(at), 0)
	}
}

func (h *heap[T]) remove(s *slot) {
	if *s == 0 {
		return
	}
	hole, n := int(*s)-1, len(h.entries)-1
	last := h.entries[n]
	h.entries[n] = entry[T]{}
	h.entries = h.entries[:n]
	*s = 0
	if hole < n {
		h.settle(hole, last)
	}
	if cap(h.entries) > 1024 && n < cap(h.entries)/8 {
		h.entries = append(make([]entry[T], 0, 2*n), h.entries...)
	}
}

// settle moves a hole up or down to where an entry belongs, and fills it.
func (h *heap[T]) settle(hole int, e entry[T]) {
	for parent := (hole - 1) / 2; hole > 0 && e.less(&h.entries[parent]); parent = (hole - 1) / 2 {
		h.fill(hole, h.entries[parent])
		hole = parent
	}
	for child := 2*hole + 1; child < len(h.entries); child = 2*hole + 1 {
		if child+1 < len(h.entries) && h.entries[child+1].less(&h.entries[child]) {
			child++
		}
		if !h.entries[child].less(&e) {
			break
		}
		h.fill(hole, h.entries[child])
		hole = child
	}
	h.fill(hole, e)
}

func (h *heap[T]) fill(i int, e entry[T]) {
	h.entries[i] = e
	*e.slot = slot(i + 1)
}
