package beanstalkd_test

import (
	"bufio"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/beanrow/beanrow/internal/testenv"
	"github.com/beanrow/beanrow/queue"
	"github.com/beanrow/beanrow/queue/beanstalkd"
	"github.com/beanrow/beanrow/queue/queuetest"
)

func TestNotesOutliveWritersThatDieOrFreezeAndToolsThatKick(t *testing.T) {
	t.Parallel()
	const tube = "beanrow.fleet.a"
	for name, meddling := range map[string][]string{
		"dies":    {"reserve-job 2", "quit"},
		"freezes": {"reserve-job 2"},
		"kicks":   {"use " + tube, "kick 1"},
		"buries":  {"reserve-job 2", "bury 2 0"},
		"puts":    {"use " + tube, "put 0 0 60 4\r\njunk"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := testenv.Beanstalkd(t)
			q, err := beanstalkd.New("beanstalkd://"+server.Addr, slog.Default())
			queuetest.Must(t, err)
			defer q.Close()
			queuetest.Pin(t, q, "a", queue.Notes{"first": {Life: time.Hour}})
			if _, err := q.Peek(t.Context(), "2"); !errors.Is(err, queue.ErrNotFound) {
				t.Fatalf("the notes pass for a job: %v", err)
			}

			other, err := net.Dial("tcp", server.Addr)
			queuetest.Must(t, err)
			defer other.Close()
			// The meddling is over when the server has closed the connection, or has answered one more command.
			fmt.Fprint(other, strings.Join(meddling, "\r\n")+"\r\nlist-tubes-watched\r\n")
			var replies []string
			for lines := bufio.NewScanner(other); lines.Scan() && lines.Text() != "- default"; {
				replies = append(replies, lines.Text())
			}
			if all := strings.Join(replies, " "); !strings.HasPrefix(all, "RESERVED ") && !strings.HasPrefix(all, "USING ") {
				t.Fatalf("the meddler got %q", replies)
			}

			// beanstalkd 1.12 may sleep through the end of a TTR until the holder's connection stirs.
			go func() {
				for range time.Tick(100 * time.Millisecond) {
					if _, err := fmt.Fprint(other, "list-tube-used\r\n"); err != nil {
						return
					}
				}
			}()

			if all := queuetest.Pin(t, q, "a", queue.Notes{"second": {Life: time.Hour}}); len(all) != 2 {
				t.Fatalf("got %+v", all)
			}
			queuetest.Pin(t, q, "a", queue.Notes{"first": {Serial: 1}, "second": {Serial: 1}})
			stats, err := q.Stats(t.Context(), []string{tube})
			if s := stats[0]; err != nil || s.Ready+s.Delayed+s.Reserved+s.Buried > 0 {
				t.Fatalf("without notes the tube has %+v, %v", stats, err)
			}
		})
	}
}
