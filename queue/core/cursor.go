package core

import "slices"

// Cursor walks the jobs that a tube had in one state when the walk began, while the Queue goes on changing.
type Cursor struct {
	tube       *Tube
	next, last *Job
}

// Walk returns a Cursor, which the caller must Close.
func (t *Tube) Walk(state State) *Cursor {
	c := &Cursor{tube: t, next: t.jobs[state].first, last: t.jobs[state].last}
	t.cursors = append(t.cursors, c)
	return c
}

// Next returns the next job that has not left the state, or nil at the end.
func (c *Cursor) Next() *Job {
	j := c.next
	if j != nil {
		c.skip(j)
	}
	return j
}

// Close ends the walk.
func (c *Cursor) Close() {
	c.tube.cursors = slices.DeleteFunc(c.tube.cursors, func(other *Cursor) bool { return other == c })
}

// skip moves the ends of the walk off a job.
func (c *Cursor) skip(j *Job) {
	switch {
	case j == c.next && c.next == c.last:
		c.next, c.last = nil, nil
	case j == c.next:
		c.next = j.link.next
	case j == c.last:
		c.last = j.link.prev
	}
}
