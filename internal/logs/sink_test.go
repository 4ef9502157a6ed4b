package logs

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/beanrow/beanrow/config"
	"github.com/beanrow/beanrow/internal/testenv"
)

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

// hubBehind returns a hub whose each write first calls delay.
func hubBehind(delay func()) (*Hub, *screen) {
	out := new(screen)
	return must(New(config.Log{}, writerFunc(func(p []byte) (int, error) {
		delay()
		return out.Write(p)
	}))), out
}

// flood writes lines, a multiple of 500.
func flood(w *Output, lines int) {
	run := numbered(0, 500)
	for range lines / 500 {
		w.Write(Stdout, "", run)
	}
}

func TestBlockedLogCostsOnePauseAndItsLossesAreAnnounced(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const lines = 200_000
		unblock := make(chan struct{})
		h, out := hubBehind(func() { <-unblock })
		start, before := time.Now(), liveHeap()
		flood(worker(h, "p", 0), lines)
		h.Logger().Warn("job failed")
		if waited, grown := time.Since(start), liveHeap()-before; waited > patience+grace || grown > 8<<20 {
			t.Errorf("the worker waited %v, and the heap grew by %d bytes", waited, grown)
		}
		close(unblock)
		h.Close()

		got := out.lines()
		kept := strings.Count(out.String(), " stdout ")
		if h.Dropped() == 0 || kept+int(h.Dropped()) != lines {
			t.Errorf("kept %d and dropped %d of %d lines", kept, h.Dropped(), lines)
		}
		wantLines(t, got[kept:], "WARN   job failed", fmt.Sprintf(
			`WARN   dropped lines while a log was blocked or failing log="standard error" lines=%[1]d total=%[1]d`,
			h.Dropped()))
	})
}

func TestEventsToABlockedLogAreBoundedToo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		unblock := make(chan struct{})
		h, out := hubBehind(func() { <-unblock })
		for range 500 {
			h.Logger().Warn(strings.Repeat("x", 10_000))
		}
		close(unblock)
		h.Close()
		kept := strings.Count(out.String(), "x\n")
		if h.Dropped() == 0 || kept+int(h.Dropped()) != 500 || !strings.Contains(out.String(), "dropped lines") {
			t.Errorf("kept %d and dropped %d of 500 events", kept, h.Dropped())
		}
	})
}

func TestSlowLogLosesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h, out := hubBehind(func() { time.Sleep(patience / 20) })
		flood(worker(h, "p", 0), 40_000)
		h.Close()
		if got := len(out.lines()); got != 40_000 || h.Dropped() != 0 {
			t.Errorf("got %d lines and dropped %d", got, h.Dropped())
		}
	})
}

func TestTricklingLogDoesNotHoldWorkersAgainAndAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h, _ := hubBehind(func() { time.Sleep(2 * patience) })
		w := worker(h, "p", 0)
		flood(w, 20_000)
		for range 10 {
			time.Sleep(patience)
			start := time.Now()
			if flood(w, 2000); time.Since(start) > 0 {
				t.Errorf("the worker waited %v", time.Since(start))
			}
		}
		h.Close()
		time.Sleep(2 * patience)
	})
}

func TestLogIsLosslessAgainAfterItRecovers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		unblock := make(chan struct{})
		h, _ := hubBehind(func() { <-unblock; time.Sleep(time.Millisecond) })
		w := worker(h, "p", 0)
		flood(w, 20_000)
		close(unblock)
		time.Sleep(time.Second)
		before := h.Dropped()
		flood(w, 40_000)
		h.Close()
		if before == 0 || h.Dropped() != before {
			t.Errorf("dropped %d lines while blocked and %d in all", before, h.Dropped())
		}
	})
}

func TestCloseGivesUpOnABlockedLog(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		unblock := make(chan struct{})
		defer time.Sleep(time.Second)
		defer close(unblock)
		h, _ := hubBehind(func() { <-unblock })
		h.Logger().Info("stopping")
		start := time.Now()
		if h.Close(); time.Since(start) > patience+grace {
			t.Errorf("Close took %v", time.Since(start))
		}
	})
}

func TestFullDiskTearsNoLaterLine(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		out, room := new(screen), make(chan int, 1)
		room <- len(time.Now().Format(timeLayout) + " stdout p/0: fir")
		h := must(New(config.Log{}, writerFunc(func(p []byte) (int, error) {
			left := <-room
			n, _ := out.Write(p[:min(left, len(p))])
			if room <- left - n; n < len(p) {
				return n, syscall.ENOSPC
			}
			return n, nil
		})))
		w := worker(h, "p", 0)
		w.Write(Stdout, "", []byte("first\nsecond\n"))
		time.Sleep(time.Second)
		room <- <-room + 1000
		w.Write(Stdout, "", []byte("third\n"))
		h.Close()
		// The third loss is the warning about the first two.
		wantLines(t, out.lines(), "stdout p/0: fir", "stdout p/0: third",
			`WARN   dropped lines while a log was blocked or failing log="standard error" lines=3 total=3`)
	})
}

func TestPipeGetsEachLineOfEachStreamInOrder(t *testing.T) {
	const slots, lines = 3, 5000
	r, pipe, err := os.Pipe()
	must(0, err)
	h, out := must(New(config.Log{}, pipe)), new(screen)
	must(0, pipe.Close())
	var reader, writers sync.WaitGroup
	reader.Go(func() { must(io.Copy(out, r)) })
	input := numbered(0, lines)
	for slot := range slots {
		w := worker(h, "p", slot)
		for _, stream := range []Stream{Stdout, Stderr} {
			writers.Go(func() {
				for rest := bytes.NewBuffer(input); rest.Len() > 0; {
					w.Write(stream, "", rest.Next(4096))
				}
			})
		}
	}
	writers.Wait()
	h.Close()
	reader.Wait()

	byTags := map[string][]byte{}
	for _, line := range out.lines() {
		tags, text, _ := strings.Cut(line, ": ")
		byTags[tags] = append(byTags[tags], text+"\n"...)
	}
	for tags, got := range byTags {
		if !bytes.Equal(got, input) || len(byTags) != 2*slots {
			t.Errorf("%s, one of %d streams, has %d bytes that differ from its input", tags, len(byTags), len(got))
		}
	}
	if len(byTags) == 0 {
		t.Error("nothing arrived")
	}
}

func TestFullDeviceIsReportedOnce(t *testing.T) {
	if _, err := os.Stat("/dev/full"); err != nil {
		t.Skip("this system has no /dev/full")
	}
	h, out := newHub(t, config.Log{})
	w := must(h.Output("p", 0, bothTo("/dev/full", 1000, 1)))
	flood(w, 20_000)
	testenv.Eventually(t, "each line to be counted", func() bool { return h.Dropped() == 20_000 })
	h.Close()
	wantLines(t, out.lines(),
		`WARN   cannot write a log; dropping its lines log=/dev/full error="write /dev/full: no space left on device"`,
		`WARN   dropped lines while a log was blocked or failing log=/dev/full lines=20000 total=20000`)
}
