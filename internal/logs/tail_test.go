package logs

import (
	"context"
	"errors"
	"io"
	"strconv"
	"testing"
	"testing/synctest"

	"github.com/beanrow/beanrow/config"
)

func messages(entries []Entry) []string {
	var texts []string
	for _, e := range entries {
		texts = append(texts, e.Message)
	}
	return texts
}

func TestTailFilters(t *testing.T) {
	h, _ := newHub(t, config.Log{})
	h.Logger().Info("started")
	worker(h, "a", 0).Write(Stdout, "1", []byte("one\ntwo\n"))
	must(h.Output("b", 0, bothTo(t.TempDir()+"/b.log", 0, 0))).Write(Stdout, "", []byte("filed\n"))
	worker(h, "a", 1).Write(Stderr, "2", []byte("three\n"))
	h.Logger().Warn("failed", "pool", "a", "slot", 0, "job", "1")
	for name, c := range map[string]struct {
		filter Filter
		want   []string
	}{
		"all":    {Filter{Lines: -1}, []string{"started", "one", "two", "filed", "three", "failed"}},
		"none":   {Filter{}, nil},
		"last":   {Filter{Lines: 4}, []string{"two", "filed", "three", "failed"}},
		"pool":   {Filter{Lines: 9, Pools: []string{"b", "c"}}, []string{"filed"}},
		"slot":   {Filter{Lines: 3, Slot: new(0)}, []string{"two", "filed", "failed"}},
		"job":    {Filter{Lines: 9, Job: "1"}, []string{"one", "two", "failed"}},
		"stream": {Filter{Lines: 9, Stream: Stderr}, []string{"three"}},
	} {
		t.Run(name, func(t *testing.T) { wantLines(t, messages(recent(h, c.filter)), c.want...) })
	}
}

func TestChatterWipesOutOnlyItself(t *testing.T) {
	h, _ := newHub(t, config.Log{})
	chatty := worker(h, "chatty", 0)
	worker(h, "quiet", 0).Write(Stdout, "", []byte("rare\n"))
	chatty.Write(Stderr, "", []byte("error\n"))
	h.Logger().Info("event", "pool", "chatty")
	chatty.Write(Stdout, "", numbered(0, 10_000))
	got := messages(recent(h, Filter{Lines: -1}))
	wantLines(t, got[:3], "rare", "error", "event")
	kept := got[3:]
	if len(kept) < 1000 || len(kept) > 2*pageSize/100 || must(strconv.Atoi(kept[0])) != 10_000-len(kept) {
		t.Errorf("kept %d lines, from %s on", len(kept), kept[0])
	}
}

func TestFollowerSeesEachLineOnceWheneverItJoins(t *testing.T) {
	h, _ := newHub(t, config.Log{})
	w := worker(h, "p", 0)
	w.Write(Stdout, "", numbered(0, 1))
	go func() {
		for i := 1; i < 500; i++ {
			w.Write(Stdout, "", numbered(i, 1))
			h.Logger().Info("of no pool")
		}
		h.Close()
	}()
	got := messages(recent(h, Filter{Pools: []string{"p"}, Lines: -1, Follow: true}))
	for i, text := range got {
		if must(strconv.Atoi(text)) != i {
			t.Fatalf("line %d is %s", i, text)
		}
	}
	if len(got) != 500 {
		t.Errorf("got %d lines", len(got))
	}
}

func TestSlowFollowerDelaysNobodyAndIsToldWhatItMissed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := must(New(config.Log{}, io.Discard))
		resume := make(chan struct{})
		seen, missed := 0, 0
		go func() {
			must(0, h.Tail(t.Context(), Filter{Follow: true}, func(e Entry) error {
				if <-resume; e.Stream == Stdout {
					seen++
				} else {
					missed += must(strconv.Atoi(e.Attrs[0].Value))
				}
				return nil
			}))
		}()
		synctest.Wait()
		flood(worker(h, "p", 0), 60_000)
		h.Close()
		close(resume)
		synctest.Wait()
		if missed == 0 || seen+missed != 60_000 || h.Dropped() != 0 {
			t.Errorf("saw %d lines and missed %d; the log dropped %d", seen, missed, h.Dropped())
		}
	})
}

func TestFollowerEndsWithItsContextOrItsError(t *testing.T) {
	h, _ := newHub(t, config.Log{})
	h.Logger().Info("started")
	filter := Filter{Lines: 1, Follow: true}
	ctx, cancel := context.WithCancel(t.Context())
	if err := h.Tail(ctx, filter, func(Entry) error { cancel(); return nil }); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	if err := h.Tail(t.Context(), filter, func(Entry) error { return io.EOF }); !errors.Is(err, io.EOF) {
		t.Errorf("got %v", err)
	}
	if n := len(h.history.followers); n != 0 {
		t.Errorf("%d followers are left", n)
	}
}
