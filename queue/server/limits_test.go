package server

import (
	"bytes"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/beanrow/beanrow/internal/testenv"
	"github.com/beanrow/beanrow/queue/bundled"
	"github.com/beanrow/beanrow/queue/core"
)

func putOf(size int) string {
	return fmt.Sprintf("put 0 0 60 %d|%s", size, strings.Repeat("x", size))
}

func TestBodiesOfEachSizeComeBackUnchanged(t *testing.T) {
	t.Parallel()
	c := start(t, bundled.Options{}).dial()
	sizes := []int{smallBuffer, largeBody - 1, largeBody, largeBuffer - 1, largeBuffer, largeBuffer + 1, 300_000, 64 << 20}
	for i, size := range sizes {
		body := bytes.Repeat([]byte("0123456\r\n"), size/9+1)[:size]
		_, err := c.say(fmt.Sprint("put 0 0 60 ", size)).Write(body)
		must(t, err)
		c.say(fmt.Sprint("|reserve|delete ", i+1)).hear(fmt.Sprintf("INSERTED %d|RESERVED %[1]d %d", i+1, size))
		got := make([]byte, size)
		if _, err := io.ReadFull(c.r, got); err != nil || !bytes.Equal(got, body) {
			t.Fatalf("a body of %d bytes changed: %v", size, err)
		}
		c.hear("|DELETED")
	}
}

func TestArrivingBodiesCountAgainstMaxMemory(t *testing.T) {
	t.Parallel()
	f := start(t, bundled.Options{MaxMemory: 1 << 20})
	c := f.dial().say(putOf(2 << 20)).hear("OUT_OF_MEMORY")

	stalled := f.dial().say("put 0 0 60 900000|" + strings.Repeat("x", 800_000))
	probe := f.queue.Connect(nil)
	defer probe.Close()
	awaitUsed := func(size string) {
		testenv.Eventually(t, size+" are in use", func() bool {
			return strings.Contains(probe.Claim(2<<20).Error(), "take "+size)
		})
	}
	awaitUsed("878.9KB")
	c.say(putOf(300_000)).hear("OUT_OF_MEMORY")
	must(t, stalled.Close())
	awaitUsed("0B")
	c.say(putOf(300_000)).hear("INSERTED 1")
}

// It measures the process, so it does not run in parallel.
func TestIdleAndStalledClientsCostLittle(t *testing.T) {
	memory := func() int64 {
		var m runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&m)
		return int64(m.HeapAlloc)
	}
	f := start(t, bundled.Options{})
	f.dial().say(putOf(1 << 20)).hear("INSERTED 1")
	idle := int(min(5000, connectionLimit()/2))
	before := memory()
	for range idle {
		f.dial()
	}
	for range 20 {
		f.dial().say("put 0 0 60 60000000|only the start")
		f.dial().say(strings.Repeat("|peek 1", 1000)[1:]) // and never reads the gigabyte that it asks for
	}
	f.awaitStat("current-connections", idle+42)
	f.awaitStat("cmd-put", 21)
	f.dial().say("put 0 0 60 1|x").hear("INSERTED 2")
	if each := (memory() - before) / int64(idle+40); each > 12<<10 { // of which the test's own side has 5 KB
		t.Fatalf("a connection takes %d bytes", each)
	}
}

func TestWatchListHasALimit(t *testing.T) {
	t.Parallel()
	c := start(t, bundled.Options{}).dial()
	for n := 2; n <= core.MaxWatched; n += 101 {
		var commands, replies []string
		for i := n; i < min(n+101, core.MaxWatched+1); i++ {
			commands, replies = append(commands, fmt.Sprint("watch t", i)), append(replies, fmt.Sprint("WATCHING ", i))
		}
		c.say(strings.Join(commands, "|")).hear(strings.Join(replies, "|"))
	}
	c.say("watch one-more|list-tube-used").hear("OUT_OF_MEMORY|USING default")
}

func TestWebRequestPutsNothing(t *testing.T) {
	t.Parallel()
	f := start(t, bundled.Options{})
	for _, path := range []string{"/", "/" + strings.Repeat("a", 1000)} {
		body := strings.NewReader("\r\nput 0 0 60 1\r\nx\r\n")
		if response, err := http.Post("http://"+f.addr.String()+path, "text/plain", body); err == nil {
			_ = response.Body.Close()
			t.Fatal("the request was answered")
		}
	}
	f.awaitStat("current-connections", 1)
	if puts := f.queue.Facts().Puts; puts != 0 {
		t.Fatalf("%d jobs were put", puts)
	}
}

func TestBodyThatLacksOnlyItsEndCountsAgainstMaxMemory(t *testing.T) {
	t.Parallel()
	f := start(t, bundled.Options{MaxMemory: 1 << 20})
	// A pipe has no buffer, so the write returns only when the server is waiting for the last byte.
	ours, theirs := net.Pipe()
	var serving sync.WaitGroup
	serving.Go((&server{Options: Options{Logger: slog.Default()}, queue: f.queue}).admit(t.Context(), theirs).serve)
	defer serving.Wait()
	defer ours.Close()
	_, err := io.WriteString(ours, "put 0 0 60 900000\r\n"+strings.Repeat("x", 900_000)+"\r")
	must(t, err)
	f.dial().say(putOf(300_000)).hear("OUT_OF_MEMORY")
}
