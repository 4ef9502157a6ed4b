package fleet

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/beanrow/beanrow/internal/wait"
	"github.com/beanrow/beanrow/queue"
)

const (
	// orderLife is how long a host may be cut off and still catch up, unless maxOrders later ones come first.
	orderLife = 24 * time.Hour
	maxOrders = 32
	// answerWithin is how long a host may take to say that it has heard an order.
	answerWithin = 15 * time.Second
	// rollCall gives a host that a board has just lost from its list the time to speak up.
	rollCall  = pollEvery + 500*time.Millisecond
	lookEvery = 200 * time.Millisecond
)

// Order tells each host to restart some pools, or all.
type Order struct {
	Pools []string `json:"pools,omitempty"`
	Drain bool     `json:"drain,omitempty"`
	From  string   `json:"from"`
}

func newestFirst(notes queue.Notes) []string {
	return slices.SortedFunc(maps.Keys(notes), func(a, b string) int {
		return cmp.Or(cmp.Compare(notes[a].Age, notes[b].Age), cmp.Compare(a, b))
	})
}

// Restart gives an order, and reports what becomes of it on each host. It returns nil once all have confirmed but the
// absent ones. If ctx ends first, the order stands.
func (f Fleet) Restart(ctx context.Context, order Order, report func(host, text string)) error {
	r := &roll{id: rand.Text()[:13], began: time.Now(), report: report, hosts: map[string]*entry{}}
	given := queue.Notes{r.id: {Body: encode(order), Life: orderLife}}
	s, err := f.pinAll(ctx, ordersTopic, given)
	if err != nil {
		return fmt.Errorf("cannot give the order: %w", err)
	}
	if ids := newestFirst(s.notes); len(ids) > maxOrders {
		surplus := queue.Notes{}
		for _, id := range ids[maxOrders:] {
			surplus[id] = removal
		}
		delete(surplus, r.id)
		_, _ = f.pinAll(ctx, ordersTopic, surplus) // or else the next restart does it
	}

	for pinned := time.Now(); ctx.Err() == nil; wait.For(ctx, lookEvery) {
		if time.Since(pinned) > pollEvery { // a board may have lost it, or been away
			_, _ = f.pinAll(ctx, ordersTopic, given.After(time.Since(r.began)))
			pinned = time.Now()
		}
		hosts, err := f.Hosts(ctx)
		if ctx.Err() == nil && r.update(hosts, err) {
			break
		}
	}
	return r.conclude(order, context.Cause(ctx))
}

// roll follows the answers to one order.
type roll struct {
	id      string
	began   time.Time
	report  func(host, text string)
	hosts   map[string]*entry
	trouble error // with the last look at the hosts
}

type entry struct {
	Host
	answer Answer
	listed time.Time
}

func (e *entry) settled() bool { return e.answer.Result != "" && e.answer.Result != Restarting }

// absent is true of a host that is dead or cut off from the queue. It takes no jobs there, and the order waits for it.
func (e *entry) absent() bool { return e.answer.Result == "" && e.State == Silent }

// update reports the news, and whether there is nothing left to wait for.
func (r *roll) update(hosts []Host, trouble error) (over bool) {
	r.trouble = trouble
	for _, host := range hosts {
		e := cmp.Or(r.hosts[host.ID], &entry{})
		r.hosts[host.ID], e.Host, e.listed = e, host, time.Now()
		if answer := host.answerTo(r.id); !e.settled() && answer.Result != "" && answer.Result != e.answer.Result {
			e.answer = answer
			r.report(host.Name, strings.TrimSuffix(string(answer.Result)+": "+answer.Detail, ": "))
		}
	}
	waited := time.Since(r.began)
	over = waited > rollCall && (trouble == nil || waited > answerWithin)
	for _, e := range r.hosts {
		unlisted := time.Since(e.listed)
		switch {
		case e.settled():
		case e.answer.Result == Restarting:
			over = over && (e.State == Silent || unlisted > answerWithin)
		default:
			over = over && waited > answerWithin
		}
	}
	return over
}

// conclude reports the hosts that have not settled, and sums up. cut is why the wait ended early, if it did.
func (r *roll) conclude(order Order, cut error) error {
	var unconfirmed []string
	restarted, answered, lacking := 0, 0, map[string]int{}
	byName := func(a, b *entry) int { return cmp.Compare(a.Name, b.Name) }
	for _, e := range slices.SortedFunc(maps.Values(r.hosts), byName) {
		switch silence := (time.Duration(e.Seen)*time.Second + time.Since(e.listed)).Round(time.Second); {
		case e.answer.Result == Restarted:
			restarted++
		case e.answer.Result == Restarting && cut != nil:
			r.report(e.Name, "is still restarting")
		case e.absent():
			r.report(e.Name, fmt.Sprintf("absent; it was last heard %s ago, and restarts if it comes back", silence))
		case !e.settled():
			r.report(e.Name, fmt.Sprintf("no answer; it was last heard %s ago, and restarts when it is back", silence))
		}
		// A wait that was cut short may have left a host no time to speak up after an outage of the queue itself.
		if e.absent() && cut == nil {
			continue
		}
		if answered++; !e.settled() || e.answer.Result == Failed {
			unconfirmed = append(unconfirmed, e.Name)
		}
		for _, name := range e.answer.Lacks {
			lacking[name]++
		}
	}
	all := english.Plural(len(r.hosts), "host", "")
	switch {
	case len(unconfirmed) > 0:
		return errors.Join(fmt.Errorf("%d of %s did not confirm the restart: %s", len(unconfirmed), all,
			strings.Join(unconfirmed, ", ")), r.trouble, cut)
	case r.trouble != nil:
		return fmt.Errorf("some hosts may have missed the order: %w", r.trouble)
	case answered == 0:
		return cmp.Or(cut, errors.New(`no host answered; check that "name" and "queue" are those of the hosts`))
	}
	for _, name := range order.Pools {
		if lacking[name] >= answered {
			return fmt.Errorf("no host has a pool or group %q", name)
		}
	}
	r.report("", fmt.Sprintf("%d of %s restarted", restarted, all))
	return nil
}
