package fleet

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/beanrow/beanrow/internal/wait"
	"github.com/beanrow/beanrow/queue"
	"github.com/beanrow/beanrow/supervisor"
)

// board is a server on the test's clock, which takes a moment to answer.
type board struct {
	mu     sync.Mutex
	topics map[string]queue.Notes
	aged   time.Time
}

func (b *board) Pin(ctx context.Context, topic string, notes queue.Notes) (queue.Notes, error) {
	time.Sleep(rand.N(5 * time.Millisecond))
	b.mu.Lock()
	defer b.mu.Unlock()
	topics := map[string]queue.Notes{}
	for name, old := range b.topics {
		topics[name] = old.After(time.Since(b.aged))
	}
	topics[topic], _ = topics[topic].With(notes)
	b.topics, b.aged = topics, time.Now()
	return topics[topic].After(0), ctx.Err()
}

// link is one host's way to a board.
type link struct {
	*board
	cut atomic.Bool
}

func (l *link) Pin(ctx context.Context, topic string, notes queue.Notes) (queue.Notes, error) {
	if l.cut.Load() {
		return nil, errors.New("no route")
	}
	return l.board.Pin(ctx, topic, notes)
}

type local struct {
	name     string
	takes    time.Duration
	restarts atomic.Int32
}

func (l *local) Describe() Host { return Host{Name: l.name, State: "running"} }

func (l *local) Restart(ctx context.Context, _ Order) Answer {
	l.restarts.Add(1)
	wait.For(ctx, l.takes)
	return Answer{Result: Restarted}
}

func on(queues ...Queue) Fleet { return Fleet{Name: "shop", Queues: func() []Queue { return queues }} }

func member(f Fleet, l *local) *Member { return NewMember(f, l, slog.New(slog.DiscardHandler)) }

func run(t *testing.T, f Fleet, l *local) {
	var running sync.WaitGroup
	running.Go(func() { member(f, l).Run(t.Context()) })
	t.Cleanup(running.Wait)
	time.Sleep(time.Second)
}

func restart(t *testing.T, f Fleet) string {
	var lines []string
	err := f.Restart(t.Context(), Order{}, func(host, text string) { lines = append(lines, host+": "+text) })
	return fmt.Sprintln(strings.Join(lines, "\n"), err)
}

func expect(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Fatalf("want %q in:\n%s", part, text)
		}
	}
}

func TestHostFallsSilentIsForgottenAndCatchesUpOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := &board{}
		f, way, far := on(Queue{b}), &link{board: b}, &local{name: "far"}
		run(t, f, &local{name: "near"})
		run(t, on(Queue{way}), far)
		way.cut.Store(true)
		expect(t, restart(t, f), "near: restarted", "far: no answer", "did not confirm")
		time.Sleep(45 * time.Second)
		if hosts, _ := f.Hosts(t.Context()); len(hosts) != 2 || hosts[0].State != Silent || hosts[1].State == Silent {
			t.Fatalf("hosts %+v", hosts)
		}
		expect(t, restart(t, f), "near: restarted", "far: absent; it was last heard 1m1", "1 of 2 hosts restarted <nil>")
		time.Sleep(forgetAfter)
		for range 2 * maxOrders {
			expect(t, restart(t, f), "1 of 1 host restarted <nil>")
		}
		orders, _ := f.pin(t.Context(), b, ordersTopic, nil)
		if hosts, _ := f.Hosts(t.Context()); len(orders) != maxOrders || len(hosts[0].Restarts) != maxOrders {
			t.Fatalf("%d orders and %d answers are kept", len(orders), len(hosts[0].Restarts))
		}

		way.cut.Store(false)
		time.Sleep(time.Minute)
		if n := far.restarts.Load(); n != 1 {
			t.Fatalf("it has restarted %d times", n)
		}
	})
}

func TestSlowRestartIsAwaitedWhileItsHostIsHeard(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := &board{}
		f, way := on(Queue{b}), &link{board: b}
		run(t, on(Queue{way}), &local{name: "slow", takes: 10 * time.Minute})
		expect(t, restart(t, f), "slow: restarting\nslow: restarted", "<nil>")
		time.AfterFunc(time.Minute, func() { way.cut.Store(true) })
		expect(t, restart(t, f), "slow: restarting\nslow: no answer", "did not confirm")
		expect(t, restart(t, f), "slow: absent", "no host answered")
	})
}

func TestEachFiringHasOneHostWhateverTheirBoardsAndClocks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		x, y, z := &board{}, &board{}, &board{}
		down := &link{board: x}
		down.cut.Store(true)
		hosts := map[*Member]time.Duration{ // and how far their clocks lag
			member(on(Queue{x, y}), nil):        0,
			member(on(Queue{y, x}), nil):        0,
			member(on(Queue{down, y}), nil):     0,
			member(on(Queue{z}, Queue{y}), nil): 0,
			member(on(Queue{x, y}), nil):        50 * time.Minute,
		}
		fired := make([]atomic.Int32, 100)
		began := time.Now()
		var firing sync.WaitGroup
		for m, lag := range hosts {
			firing.Go(func() {
				for n := range fired {
					at := began.Add(time.Duration(n) * time.Minute)
					time.Sleep(time.Until(at.Add(lag)))
					turn := supervisor.Firing{Schedule: "s", At: at, Next: time.Now().Add(time.Minute)}
					_ = m.Take(t.Context(), turn, func(string) string {
						fired[n].Add(1)
						return ""
					})
				}
			})
		}
		firing.Wait()
		for n := range fired {
			if count := fired[n].Load(); count != 1 {
				t.Errorf("firing %d had %d hosts", n, count)
			}
		}
	})
}

func TestFiringWaitsForAQueueThatIsAway(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		way := &link{board: &board{}}
		m, fired := member(on(Queue{&board{}}, Queue{way}), nil), 0
		take := func() error {
			turn := supervisor.Firing{Schedule: "s", At: time.Now(), Next: time.Now().Add(time.Hour)}
			return m.Take(t.Context(), turn, func(string) string {
				fired++
				return ""
			})
		}
		way.cut.Store(true)
		expect(t, fmt.Sprint(take(), fired), "no route 0")
		time.AfterFunc(time.Minute, func() { way.cut.Store(false) })
		expect(t, fmt.Sprint(take(), fired), "<nil> 1")
	})
}

func TestHostThatShutsDownAsItClaimsStillFires(t *testing.T) {
	ctx, shutDown := context.WithCancel(t.Context())
	m, fired := member(Fleet{Queues: func() []Queue {
		shutDown()
		return []Queue{{&board{}}}
	}}, nil), false
	err := m.Take(ctx, supervisor.Firing{Schedule: "s", At: time.Now(), Next: time.Now().Add(time.Hour)},
		func(string) string {
			fired = true
			return ""
		})
	if err != nil || !fired {
		t.Fatalf("fired: %t, %v", fired, err)
	}
}
