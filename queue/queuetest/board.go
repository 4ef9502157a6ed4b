package queuetest

import (
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/beanrow/beanrow/internal/testenv"
	"github.com/beanrow/beanrow/queue"
)

var boardPromises = map[string]promise{
	"OnlyAHigherSerialReplacesANote": onBoard(func(t *testing.T, _ Queue, b queue.Board) {
		const text = "two words\r\n\"é\" "
		const large = 1<<52 + 1
		Pin(t, b, "a", queue.Notes{"k": {Serial: large, Body: text, Life: time.Hour}})
		if got := Pin(t, b, "a", queue.Notes{"k": {Serial: large, Body: "equal", Life: time.Hour}})["k"]; got.Body != text ||
			got.Serial != large || got.Life != time.Hour {
			t.Fatalf("got %+v", got)
		}
		if got := Pin(t, b, "b", nil); len(got) != 0 {
			t.Fatalf("another topic has %+v", got)
		}
		Pin(t, b, "a", queue.Notes{"k": {Serial: large + 1}})
		if got := Pin(t, b, "a", nil); len(got) != 0 {
			t.Fatalf("a removal left %+v", got)
		}
	}),

	"NotesAgeAndExpireWhileOthersAreWritten": onBoard(func(t *testing.T, _ Queue, b queue.Board) {
		notes := Pin(t, b, "a", queue.Notes{
			"brief": {Life: 2 * time.Second}, "old": {Age: time.Hour, Life: 2 * time.Hour},
		})
		testenv.Eventually(t, "the note has expired", func() bool {
			notes = Pin(t, b, "a", queue.Notes{"busy": {Serial: notes["busy"].Serial + 1, Life: time.Hour}})
			_, stands := notes["brief"]
			return !stands
		})
		if age := notes["old"].Age - time.Hour; age < 2*time.Second || age > 2*testenv.Patience {
			t.Fatalf("a note has aged by %s", age)
		}
	}),

	"OneOfManyRivalsWinsAndNoNoteIsLost": onBoard(func(t *testing.T, _ Queue, b queue.Board) {
		const rivals = 6
		winners := make([]string, rivals)
		var racing sync.WaitGroup
		for i := range rivals {
			racing.Go(func() {
				name := strconv.Itoa(i)
				notes := queue.Notes{"claim": {Body: name, Life: time.Hour}, name: {Life: time.Hour}}
				all, err := b.Pin(t.Context(), "a", notes)
				if winners[i] = all["claim"].Body; err != nil {
					t.Error(err)
				}
			})
		}
		racing.Wait()
		all := Pin(t, b, "a", nil)
		for _, winner := range winners {
			if len(all) != rivals+1 || winner != all["claim"].Body {
				t.Fatalf("the rivals saw %q win, and left %+v", winners, all)
			}
		}
	}),

	"NotesAreNoJobs": onBoard(func(t *testing.T, q Queue, b queue.Board) {
		Pin(t, b, "a", queue.Notes{"k": {Life: time.Hour}})
		stats, err := q.Stats(t.Context(), []string{"*"})
		Must(t, err)
		for _, s := range stats {
			if s.Tube != "default" || s.Ready+s.Delayed+s.Reserved+s.Buried > 0 {
				t.Fatalf("a pattern finds %+v", s)
			}
		}
	}),
}

// onBoard passes over a queue that is not itself a board, such as shards, whose servers are.
func onBoard(check func(*testing.T, Queue, queue.Board)) promise {
	return func(t *testing.T, q Queue) {
		b, is := q.Queue.(queue.Board)
		if !is {
			t.Skip("the queue has no board of its own")
		}
		check(t, q, b)
	}
}

// Pin pins notes, and returns those that then stand.
func Pin(t testing.TB, b queue.Board, topic string, notes queue.Notes) queue.Notes {
	t.Helper()
	all, err := b.Pin(t.Context(), topic, notes)
	Must(t, err)
	return all
}
