package alerts

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/beanrow/beanrow/config"
)

// subject is what an alert is about: a pool or, for an outage, a queue.
type subject struct {
	kind Kind
	name string
}

// trouble is something that is wrong just now.
type trouble struct {
	Alert
	patience time.Duration // how long it must last to be worth an alert
	over     string        // the text for when it has cleared
}

// episode is a trouble from when it was first seen.
type episode struct {
	trouble
	fired    bool
	lastSeen time.Time
}

// judge turns readings into alerts. Time is an argument, and it does no I/O.
type judge struct {
	episodes map[subject]*episode
	lines    map[string]line // by pool
}

func (j *judge) step(now time.Time, cfg config.Alerts, r Reading) (alerts []Alert) {
	if j.episodes == nil {
		j.episodes = map[subject]*episode{}
	}
	found := j.examine(now, cfg, r)
	for about, t := range found.troubles {
		e := cmp.Or(j.episodes[about], &episode{})
		t.Kind, t.Since = about.kind, cmp.Or(e.Since, now)
		e.trouble, j.episodes[about] = t, e
	}
	for _, about := range slices.SortedFunc(maps.Keys(j.episodes), func(a, b subject) int {
		return cmp.Or(cmp.Compare(a.name, b.name), cmp.Compare(a.kind, b.kind))
	}) {
		e := j.episodes[about]
		alert := e.Alert
		alert.At = now
		_, present := found.troubles[about]
		switch {
		case present && !e.fired && now.Sub(e.Since) >= e.patience:
			e.fired, e.lastSeen, alert.State = true, now, Firing
			alerts = append(alerts, alert)
		case present || found.unknown[about]:
			e.lastSeen = now
		case !e.fired:
			delete(j.episodes, about)
		case now.Sub(e.lastSeen) > cfg.ClearAfter:
			delete(j.episodes, about)
			alert.State, alert.Text, alert.Reason = Resolved, "resolved: "+e.over, ""
			alerts = append(alerts, alert)
		}
	}
	return alerts
}
