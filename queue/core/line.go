package core

// line finds the next of a tube's ready jobs. Most jobs become ready in the order in which they are served. Those are
// found by following the tube's list, at no cost for a backlog, and only the others go in a heap.
type line struct {
	inOrder    *Job // the first in the tube's list that is not in the heap
	last       rank // of the latest job that came in order
	outOfOrder heap[Job]
}

// add takes a job that has just joined the tube's list.
func (l *line) add(j *Job) {
	switch {
	case l.inOrder == nil:
		l.inOrder, l.last = j, j.rank()
	case l.last.precedes(j.rank()):
		l.last = j.rank()
	default:
		l.outOfOrder.set(j, &j.slot, int64(j.Priority), j.ID)
	}
}

// remove takes a job that is about to leave the tube's list.
func (l *line) remove(j *Job) {
	l.outOfOrder.remove(&j.slot)
	if j == l.inOrder {
		for j = j.link.next; j != nil && j.slot != 0; {
			j = j.link.next
		}
		l.inOrder = j
	}
}

func (l *line) first() *Job {
	a, b := l.inOrder, l.outOfOrder.first()
	if a == nil || b != nil && b.rank().precedes(a.rank()) {
		return b
	}
	return a
}
