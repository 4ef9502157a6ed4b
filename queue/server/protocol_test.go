package server

import (
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/beanrow/beanrow/queue"
	"github.com/beanrow/beanrow/queue/bundled"
	"github.com/beanrow/beanrow/queue/queuetest"
)

func TestEachCommandGetsItsReply(t *testing.T) {
	t.Parallel()
	script := [][2]string{
		{"use a|watch a|ignore default|ignore a", "USING a|WATCHING 2|WATCHING 1|NOT_IGNORED"},
		{"put 5 0 60 2|hi|put 1 100 60 0|", "INSERTED 1|INSERTED 2"},
		{"peek-ready|peek-delayed|peek-buried|peek 1", "FOUND 1 2|hi|FOUND 2 0||NOT_FOUND|FOUND 1 2|hi"},
		{"reserve|touch 1|release 1 5 0|touch 1", "RESERVED 1 2|hi|TOUCHED|RELEASED|NOT_FOUND"},
		{"pause-tube a 100|reserve-with-timeout 0|pause-tube b 1", "PAUSED|TIMED_OUT|NOT_FOUND"},
		{"reserve-job 1|reserve-job 1|bury 1 9", "RESERVED 1 2|hi|NOT_FOUND|BURIED"},
		{"kick 5|kick-job 1|kick-job 2|kick 5", "KICKED 1|NOT_FOUND|KICKED|KICKED 0"},
		{"delete 1|delete 1|list-tube-used", "DELETED|NOT_FOUND|USING a"},
		{"put 0 0 60 11|hello world", "JOB_TOO_BIG"},
		{"put 0 0 60 1|xyz", "EXPECTED_CRLF|UNKNOWN_COMMAND"},
		{"put 0 0 60|delete x|use a b|use -a|stats 1|peek 18446744073709551616", strings.Repeat("|BAD_FORMAT", 6)[1:]},
		{"use " + strings.Repeat("a", 5000) + "|hello", "BAD_FORMAT|UNKNOWN_COMMAND"},
	}
	for _, addr := range []string{"127.0.0.1:0", "unix:" + socketPath(t)} {
		c := startOn(t, addr, bundled.Options{MaxJobSize: 10}).dial()
		for _, step := range script {
			c.say(step[0]).hear(step[1])
		}
		if got := c.document("list-tubes") + c.document("list-tubes-watched"); got != "---\n- default\n- a\n---\n- a\n" {
			t.Fatalf("got %q", got)
		}
		c.say("quit|stats").hearEnd()
	}
}

func TestStatsQuoteOnlyWhatYAMLWouldMisread(t *testing.T) {
	t.Parallel()
	c := start(t, bundled.Options{}).dial()
	for name, want := range map[string]string{"mail.high": "mail.high", "1st": "1st", "007": `"007"`, "no": `"no"`} {
		c.say("use " + name).hear("USING " + name)
		if got := c.stat("stats-tube "+name, "name"); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	if got := c.stat("stats", "version"); got != `"1.0"` {
		t.Errorf("got version %s", got)
	}
}

func TestTTRWarnsAndThenExpiresWhileTheHolderIsSilent(t *testing.T) {
	t.Parallel()
	f := start(t, bundled.Options{})
	holder := f.dial().say("put 0 0 1 1|x|reserve|reserve").hear("INSERTED 1|RESERVED 1 1|x|DEADLINE_SOON")
	rival := f.dial().say("reserve").hear("RESERVED 1 1|x")
	holder.say("touch 1").hear("NOT_FOUND")
	if got := rival.stat("stats-job 1", "timeouts"); got == "0" {
		t.Fatal("the timeout was not counted")
	}
}

func TestBlockedReserve(t *testing.T) {
	t.Parallel()
	block := func(t *testing.T, commands string) (*fixture, *client) {
		t.Parallel()
		f := start(t, bundled.Options{})
		c := f.dial().say("put 0 0 60 1|x|reserve|" + commands).hear("INSERTED 1|RESERVED 1 1|x")
		return f, c
	}
	t.Run("times out", func(t *testing.T) {
		_, c := block(t, "reserve-with-timeout 1")
		c.hear("TIMED_OUT").say("delete 1").hear("DELETED")
	})
	t.Run("holds back a long pipeline", func(t *testing.T) {
		f, c := block(t, "reserve"+strings.Repeat("|list-tube-used", 5000))
		f.awaitStat("current-waiting", 1)
		queuetest.Put(t, f.queue, "default", "y")
		c.hear("RESERVED 2 1|y" + strings.Repeat("|USING default", 5000))
	})
	t.Run("notices a disconnect", func(t *testing.T) {
		f, c := block(t, "reserve")
		f.awaitStat("current-waiting", 1)
		must(t, c.Close())
		f.awaitStat("current-jobs-ready", 1)
	})
	t.Run("ends at a half-close", func(t *testing.T) {
		_, c := block(t, "reserve|delete 1")
		must(t, c.Conn.(*net.TCPConn).CloseWrite())
		c.hear("TIMED_OUT|DELETED").hearEnd()
	})
	t.Run("ends at shutdown", func(t *testing.T) {
		f, c := block(t, "reserve")
		f.stop()
		c.hearEnd()
		queuetest.ExpectStats(t, f.queue, queue.Stats{Tube: "default", Ready: 1})
	})
}

func TestLocalConsumerSharesJobsAndStatsWithClients(t *testing.T) {
	t.Parallel()
	f := start(t, bundled.Options{})
	worker := queuetest.Consume(t, f.queue, "def*")
	result := queuetest.Await(t.Context(), t, worker)
	f.awaitStat("current-waiting", 1)
	c := f.dial().say("put 0 0 1 1|x").hear("INSERTED 1")
	queuetest.ExpectBody(t, result, "x")
	c.say("delete 1|reserve-with-timeout 2").hear("NOT_FOUND|TIMED_OUT")
	queuetest.Settle(t, worker, queue.Bury)
	c.say("kick 1").hear("KICKED 1")
	queuetest.Expect(t, worker, "x", 1)
}

func TestKickTakesABacklogInSteps(t *testing.T) {
	t.Parallel()
	f := start(t, bundled.Options{})
	late := queuetest.Job("default", "x")
	late.Delay = seconds(1000)
	_, err := f.queue.Put(t.Context(), slices.Repeat([]queue.NewJob{late}, 1000))
	must(t, err)
	f.dial().say("kick 600|kick 4294967295").hear("KICKED 600|KICKED 400")
}

func TestDrainRefusesOnlyPuts(t *testing.T) {
	t.Parallel()
	f := start(t, bundled.Options{})
	c := f.dial().say("put 0 0 60 1|x").hear("INSERTED 1")
	f.queue.Drain()
	c.say("put 0 0 60 1|y|" + putOf(200_000) + "|reserve|delete 1").hear("DRAINING|DRAINING|RESERVED 1 1|x|DELETED")
}

func TestFailedCommitTakesBackItsReplies(t *testing.T) {
	t.Parallel()
	for err, want := range map[error]string{
		queue.ErrFull:    "USING a|OUT_OF_MEMORY|DELETED|USING b|RESERVED 3 1|x|",
		io.ErrShortWrite: "USING a|INTERNAL_ERROR|INTERNAL_ERROR|USING b|INTERNAL_ERROR|",
	} {
		var r replies
		for _, reply := range []string{"USING a", "INSERTED 1", "DELETED", "USING b", "RESERVED 3 1\r\nx"} {
			from := len(r.text)
			if r.word(reply); reply[0] != 'U' {
				r.promise(from, reply[0] == 'I')
			}
		}
		r.retract(err)
		if got := strings.ReplaceAll(string(r.text), "\r\n", "|"); got != want {
			t.Errorf("after %q: got %s, want %s", err, got, want)
		}
	}
}

// socketPath is short enough for a socket, which t.TempDir need not be.
func socketPath(t *testing.T) string {
	dir, err := os.MkdirTemp("", "queue")
	must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return filepath.Join(dir, "q.sock")
}

// It does not run in parallel, because a child that another test is spawning would keep the stale socket alive.
func TestListenReplacesOnlyAStaleSocket(t *testing.T) {
	refused := func(addr, cause string) {
		t.Helper()
		if _, err := Listen(addr); err == nil || !strings.Contains(err.Error(), cause) {
			t.Fatalf("%s: got %v, want %q", addr, err, cause)
		}
	}
	refused(start(t, bundled.Options{}).addr.String(), "queue.listen")

	path := socketPath(t)
	must(t, os.WriteFile(path, []byte("precious"), 0o600))
	refused("unix:"+path, "not a socket")
	must(t, os.Remove(path))

	// A socket that was bound and never listened on is what a killed server leaves.
	stale, err := net.ListenPacket("unixgram", path)
	must(t, err)
	must(t, stale.Close())
	f := startOn(t, "unix:"+path, bundled.Options{})
	refused("unix:"+path, "another program")
	f.dial().say("list-tube-used").hear("USING default")
}

// FuzzParse checks that a line which is accepted means what it says.
func FuzzParse(f *testing.F) {
	for _, seed := range []string{"put 1 2 3 4", "release  18446744073709551615 0 4294967295 ", "pause-tube a 1", "use "} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, line []byte) {
		r, mistake := parse(line)
		if mistake != "" {
			return
		}
		words, numbers := strings.Fields(string(line)), r.numbers[:]
		if words[0] != grammar[r.verb].name || len(words) != 1+len(grammar[r.verb].arguments) {
			t.Fatalf("%q gave %+v", line, r)
		}
		for i, kind := range grammar[r.verb].arguments {
			got := map[rune]any{'t': r.tube, 'i': r.id, 'n': numbers[0]}[kind]
			if kind == 'n' && len(numbers) > 1 {
				numbers = numbers[1:]
			}
			if strings.TrimLeft(fmt.Sprint(got), "0") != strings.TrimLeft(words[1+i], "0") {
				t.Fatalf("%q gave %+v", line, r)
			}
		}
	})
}

// FuzzConnection checks that no input hangs a connection or leaves a job held after it.
func FuzzConnection(f *testing.F) {
	f.Add([]byte("use a\r\nwatch a\r\nput 0 0 1 2\r\nhi\r\nreserve\r\nbury 1 1\r\nkick 1\r\nreserve\r\nreserve\r\n"))
	f.Add([]byte("put 0 0 1 99999\r\n" + strings.Repeat("x", 300)))
	s := startOn(f, "127.0.0.1:0", bundled.Options{MaxJobSize: 100, Fsync: -1})
	f.Fuzz(func(t *testing.T, input []byte) {
		c := (&fixture{t: t, addr: s.addr}).dial()
		go func() {
			_, _ = c.Write(input)
			_ = c.Conn.(*net.TCPConn).CloseWrite()
		}()
		if _, err := io.Copy(io.Discard, c); os.IsTimeout(err) {
			t.Fatal("the connection hangs")
		}
		if facts := s.queue.Facts(); facts.Reserved != 0 || facts.Waiting != 0 {
			t.Fatalf("the connection left %+v", facts)
		}
	})
}

func TestStatsCountASilentClientThatConnectedEarlier(t *testing.T) {
	t.Parallel()
	f := start(t, bundled.Options{})
	for connected := 2; connected <= 200; connected += 2 {
		f.dial()
		if got := f.dial().stat("stats-tube default", "current-using"); got != strconv.Itoa(connected) {
			t.Fatalf("got %s clients, want %d", got, connected)
		}
	}
}
