package beanstalkd

import (
	"testing"

	"github.com/beanrow/beanrow/queue"
)

// Ping speaks on the connection of a held job without touching the job.
func Ping(t *testing.T, c queue.Consumer) {
	t.Helper()
	if err := c.(*Consumer).held.do((*conn).ping); err != nil {
		t.Fatal(err)
	}
}
