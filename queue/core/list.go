package core

// link is the part of an item that holds it in a list, so that joining and leaving allocate nothing.
type link[T any] struct {
	prev, next *T
}

// linked is a pointer to an item that has a link.
type linked[T any] interface {
	*T
	links() *link[T]
}

func (j *Job) links() *link[Job]       { return &j.link }
func (w *waiter) links() *link[waiter] { return &w.link }

var _, _ = (*Job).links, (*waiter).links // the linter cannot see calls through a type parameter

// list is a doubly linked list.
type list[T any, P linked[T]] struct {
	first, last *T
	len         int
}

func (l *list[T, P]) push(item *T) {
	P(item).links().prev = l.last
	if l.last == nil {
		l.first = item
	} else {
		P(l.last).links().next = item
	}
	l.last = item
	l.len++
}

func (l *list[T, P]) remove(item *T) {
	own := P(item).links()
	if own.prev == nil {
		l.first = own.next
	} else {
		P(own.prev).links().next = own.next
	}
	if own.next == nil {
		l.last = own.prev
	} else {
		P(own.next).links().prev = own.prev
	}
	*own = link[T]{}
	l.len--
}
