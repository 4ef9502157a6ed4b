package fleet

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/beanrow/beanrow/queue"
)

// Host is one running beanrow, as it last described itself.
type Host struct {
	ID       string   `json:"id"` // new at each start
	Name     string   `json:"name"`
	Pid      int      `json:"pid"`
	StateDir string   `json:"state_dir"`
	Version  string   `json:"version"`
	State    string   `json:"state"`
	Problem  string   `json:"problem,omitempty"` // the first of those that keep it from being healthy
	Pools    int      `json:"pools"`
	Workers  int      `json:"workers"`
	Uptime   float64  `json:"uptime_seconds"`
	Seen     float64  `json:"seen_seconds_ago"`
	Restarts []Answer `json:"restarts,omitempty"` // the latest, oldest first
}

// Silent is the state of a host that has missed several heartbeats.
const Silent = "silent"

// Answer is what a host has made of an order to restart.
type Answer struct {
	Order  string   `json:"order"`
	Result Result   `json:"result"`
	Detail string   `json:"detail,omitempty"`
	Lacks  []string `json:"lacks,omitempty"` // the names in the order that mean no pool on the host
}

// Result is how far a host has come with an order.
type Result string

// The results.
const (
	Restarting Result = "restarting"
	Restarted  Result = "restarted"
	Skipped    Result = "skipped"
	Failed     Result = "failed"
)

// Hosts lists the hosts by name. With a queue away it returns those on the others, and the error.
func (f Fleet) Hosts(ctx context.Context) ([]Host, error) {
	s, err := f.pinAll(ctx, hostsTopic, nil)
	if err != nil {
		return nil, err
	}
	return hostsIn(s.notes), s.missing
}

func hostsIn(notes queue.Notes) []Host {
	hosts, namesakes := []Host{}, map[string]int{}
	for id, host := range decodeAll[Host](notes) {
		age := notes[id].Age
		host.ID, host.Seen, host.Uptime = id, age.Round(time.Millisecond).Seconds(), host.Uptime+age.Seconds()
		if age > silentAfter {
			host.State = Silent
		}
		hosts = append(hosts, host)
		namesakes[host.Name]++
	}
	for i, host := range hosts {
		if namesakes[host.Name] > 1 {
			hosts[i].Name += "/" + strconv.Itoa(host.Pid)
		}
	}
	slices.SortFunc(hosts, func(a, b Host) int { return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.ID, b.ID)) })
	return hosts
}

func (h Host) answerTo(order string) Answer {
	if i := slices.IndexFunc(h.Restarts, func(a Answer) bool { return a.Order == order }); i >= 0 {
		return h.Restarts[i]
	}
	return Answer{}
}
