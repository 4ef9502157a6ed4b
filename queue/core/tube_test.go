package core

import (
	"errors"
	"strconv"
	"testing"
	"time"
)

func TestTubesHaveALimitAndVanishWhenUnused(t *testing.T) {
	q := New(&model{logged: map[uint64]Job{}})
	c := q.Connect(nil)
	for id := uint64(1); id < MaxTubes; id++ {
		if err := q.Put(&Job{ID: id}, strconv.FormatUint(id, 10), 1); err != nil {
			t.Fatal(err)
		}
	}
	if err := q.Use(c, "one-more"); !errors.Is(err, ErrTooManyTubes) {
		t.Fatalf("got %v, want ErrTooManyTubes", err)
	}
	q.Delete(q.Job(1))
	if err := q.Use(c, "one-more"); err != nil || q.Tube("1") != nil {
		t.Fatalf("an empty tube still counts: %v", err)
	}
}

func TestOldestIsTheLongestWaitAndNotTheNextJob(t *testing.T) {
	q := New(&model{logged: map[uint64]Job{}})
	_ = q.Put(&Job{ID: 1, Status: Status{Priority: 9}}, "a", 0)
	_ = q.Put(&Job{ID: 2}, "a", Time(time.Second))
	if tube := q.Tube("a"); tube.First(Ready).ID != 2 || tube.Oldest(Time(time.Minute)) != time.Minute {
		t.Fatalf("got job %d and %s", tube.First(Ready).ID, tube.Oldest(Time(time.Minute)))
	}
}
