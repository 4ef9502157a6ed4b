package alerts

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/beanrow/beanrow/config"
	"github.com/beanrow/beanrow/supervisor"
)

var start = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

// span is a reading that holds for some seconds.
type span struct {
	seconds int
	Reading
}

func pool(seconds int, p supervisor.PoolStatus) span {
	p.Name, p.Queue = "p", "q"
	return span{seconds, Reading{Pools: []supervisor.PoolStatus{p}}}
}

func backlog(seconds int, b supervisor.Backlog) span {
	return pool(seconds, supervisor.PoolStatus{Backlog: &b})
}

func TestJudge(t *testing.T) {
	type b = supervisor.Backlog
	down := func(seconds int) span { return pool(seconds, supervisor.PoolStatus{QueueError: "refused"}) }
	failed := backlog(1000, b{})
	failed.Failures = slices.Repeat([]supervisor.Failure{{Pool: "p", Fate: supervisor.FailedJobs, At: start}}, 2)

	for name, c := range map[string]struct {
		spans []span
		want  []string
	}{
		"short outages are not reported": {[]span{down(20), backlog(1, b{}), down(20)}, nil},
		"trouble that comes and goes is one alert": {
			[]span{backlog(5, b{Buried: 2}), backlog(50, b{}), backlog(5, b{Buried: 9}), backlog(99, b{Buried: 1})},
			[]string{"0 buried firing", "120 buried resolved"},
		},
		"an outage resolves nothing": {
			[]span{backlog(1, b{Buried: 2}), down(200), backlog(99, b{Buried: 2})},
			[]string{"0 buried firing", "31 outage firing", "261 outage resolved"},
		},
		"a pool that is removed has no trouble": {
			[]span{backlog(1, b{Buried: 2}), {seconds: 99}}, []string{"0 buried firing", "61 buried resolved"},
		},
		"a backlog from before the start counts": {[]span{backlog(1, b{Ready: 1, Oldest: 400})}, []string{"0 wait firing"}},
		"an old job that has just become ready has not waited": {
			[]span{backlog(1, b{}), backlog(200, b{Ready: 1, Oldest: 86400})}, nil,
		},
		"a line that stands still counts where the queue knows no wait": {
			[]span{backlog(200, b{Ready: 5}), backlog(200, b{Ready: 4}), backlog(200, b{Ready: 7})},
			[]string{"500 wait firing"},
		},
		"failed_jobs count for a while": {[]span{failed}, []string{"0 failed_jobs firing", "960 failed_jobs resolved"}},
	} {
		cfg := config.Alerts{Buried: 2, Wait: 5 * time.Minute, Outage: 30 * time.Second, ClearAfter: time.Minute}
		var on, off judge
		var got []string
		second := 0
		for _, s := range c.spans {
			for range s.seconds {
				now := start.Add(time.Duration(second) * time.Second)
				for _, alert := range on.step(now, cfg, s.Reading) {
					got = append(got, fmt.Sprint(second, " ", alert.Kind, " ", alert.State))
				}
				if alerts := off.step(now, config.Alerts{}, s.Reading); alerts != nil {
					t.Errorf("%s: with all switched off, %+v", name, alerts)
				}
				second++
			}
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
