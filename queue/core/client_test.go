package core

import (
	"testing"
	"time"
)

// grant returns a queue that has reserved job 1 for a waiting client, which has not looked yet.
func grant(t *testing.T) (*Queue, *Client, *model) {
	m := &model{logged: map[uint64]Job{}}
	q := New(m)
	c := q.Connect(func() {})
	q.Wait(c)
	if err := q.Put(&Job{ID: 1, TTR: 1}, DefaultTube, 1); err != nil || !c.Holds(q.Job(1)) {
		t.Fatalf("the job was not handed over: %v", err)
	}
	return q, c, m
}

func TestStalledClientIsNotGivenAJobThatAnotherHasTakenOver(t *testing.T) {
	q, stalled, _ := grant(t)
	later := Time(2 * time.Second)
	q.Tick(later, 1)
	if q.Reserve(q.Connect(nil), later) == nil {
		t.Fatal("the job did not expire")
	}
	if j := q.StopWaiting(stalled); j != nil {
		t.Fatalf("two clients have job %d", j.ID)
	}
}

func TestJobThatALeavingClientNeverSawSpendsNoAttempt(t *testing.T) {
	q, leaving, m := grant(t)
	q.Disconnect(leaving, 2)
	if j := q.Job(1); j.State != Ready || j.Attempts != 0 || j.Reserves != 0 || m.logged[1].Attempts != 0 {
		t.Fatalf("got %+v, and logged %+v", j.Status, m.logged[1].Status)
	}
}
