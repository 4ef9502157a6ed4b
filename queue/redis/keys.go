package redis

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/beanrow/beanrow/queue"
)

// own is part of the name of each key that only beanrow uses.
const own = ":beanrow:"

// keysOf returns a tube's keys in the order that the scripts expect:
//
//	ready    list        the producers' list
//	delayed  sorted set  the producers' delay set, by due time
//	leases   sorted set  held jobs, by expiry
//	buried   sorted set  ids, by time of burial
//	jobs     hash        body, attempts and last failure of each job that is stored under an id
//	deleted  string      a count
//	waiting  sorted set  ids of stored jobs that are ready or delayed, by due time
//	index    whatever the layout keeps in step with the list
func (q *Queue) keysOf(tube string) []string {
	list, base := q.listOf(tube), q.baseOf(tube)
	delayed, leases, index := list+":delayed", list+":reserved", list+":notify"
	if q.url.Layout == List {
		delayed = cmp.Or(q.url.DelaySets[tube], strings.Replace(q.url.DelaySet, "*", list, 1), tagged(list)+":delayed")
		leases, index = base+"leases", base+"index"
	}
	return []string{list, delayed, leases, base + "buried", base + "jobs", base + "deleted", base + "waiting", index}
}

func (q *Queue) listOf(tube string) string {
	if q.url.Layout == Laravel {
		return q.url.Prefix + "queues:" + tube
	}
	return q.url.Prefix + tube
}

// baseOf starts the names of our own keys for a tube.
func (q *Queue) baseOf(tube string) string {
	if q.url.Layout == Laravel {
		return q.listOf(tube) + own // Laravel's own keys already need the braces on a cluster
	}
	list := q.listOf(tube)
	if tagged(list) == list && strings.HasPrefix(list, "{") && strings.HasSuffix(list, "}") {
		return list + own + "braced:" // or the lists a and {a} would share their jobs
	}
	return tagged(list) + own
}

// keysAndReceipt adds a key in which a script notes that one request has run.
func (q *Queue) keysAndReceipt(tube string) []string {
	return append(q.keysOf(tube), q.baseOf(tube)+"receipt:"+rand.Text())
}

// hashTag returns the part of a key that decides its slot in a cluster.
func hashTag(key string) string {
	_, rest, _ := strings.Cut(key, "{")
	if tag, _, closed := strings.Cut(rest, "}"); closed && tag != "" {
		return tag
	}
	return key
}

// tagged returns a start for the names of keys that share a key's slot.
func tagged(key string) string {
	if hashTag(key) != key {
		return key
	}
	return "{" + key + "}"
}

// tubeOf returns the tube that a list or a sorted set belongs to.
func (q *Queue) tubeOf(key string, isList bool) (string, bool) {
	var lists []string
	if isList {
		lists = []string{key}
	} else {
		stem := key
		if before, _, found := strings.Cut(key, own); found {
			stem = before
		} else if i := strings.LastIndex(key, ":"); i >= 0 {
			stem = key[:i]
		}
		before, after, _ := strings.Cut(q.url.DelaySet, "*")
		lists = []string{
			strings.TrimSuffix(strings.TrimPrefix(stem, "{"), "}"), stem,
			strings.TrimSuffix(strings.TrimPrefix(key, before), after),
		}
	}
	for _, list := range lists {
		tube, found := strings.CutPrefix(list, q.listOf(""))
		if found && q.checkTube(tube) == nil && slices.Index(q.keysOf(tube), key) >= 0 &&
			isList == (q.listOf(tube) == key) {
			return tube, true
		}
	}
	return "", false
}

// checkEntry reports why an entry in a list of tubes is neither a name nor a pattern. Redis allows far more than
// beanstalkd does, and names such as queue:mail and {default} are common there.
func (q *Queue) checkEntry(name string) error {
	switch {
	case name == "" || len(name) > queue.MaxTubeName:
		return queue.CheckPattern(name)
	case !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl):
		return fmt.Errorf("tube name %q cannot contain control characters", name)
	case queue.IsPattern(name) && strings.ContainsAny(name, `?[\`):
		return fmt.Errorf(`tube name %q has a "*", so it cannot contain ?, [ or \`, name)
	case strings.Contains(name, own) || q.url.Layout == Laravel && strings.HasSuffix(name, ":notify"):
		return fmt.Errorf("tube name %q clashes with the keys of another tube; choose another", name)
	}
	return nil
}

func (q *Queue) checkTube(name string) error {
	if queue.IsPattern(name) {
		return fmt.Errorf(`tube name %q cannot contain "*"`, name)
	}
	return q.checkEntry(name)
}

func (q *Queue) checkEntries(entries []string) error {
	for _, entry := range entries {
		if err := q.checkEntry(entry); err != nil {
			return err
		}
	}
	return nil
}

// idPrefix goes before the name that a job has within its tube, and makes it an id.
func idPrefix(tube string) string {
	return url.PathEscape(tube) + ":"
}

func (q *Queue) splitID(id string) (tube, name string, ok bool) {
	i := strings.LastIndex(id, ":")
	if i < 0 || i == len(id)-1 {
		return "", "", false
	}
	tube, err := url.PathUnescape(id[:i])
	return tube, id[i+1:], err == nil && q.checkTube(tube) == nil
}

// mark returns what ends the lease that a request takes, and tells it from each other lease of the same job.
func (q *Queue) mark(token uint64) string {
	alphabet, bits := "0123456789abcdef", 4
	mark := append(make([]byte, 0, 34), '/')
	if q.url.Layout == Laravel {
		alphabet, bits, mark[0] = " \t\n\r", 2, '\r'
	}
	for shift := 64 - bits; shift >= 0; shift -= bits {
		mark = append(mark, alphabet[token>>shift&(1<<bits-1)])
	}
	if q.url.Layout == Laravel {
		mark = append(mark, '\r')
	}
	return string(mark)
}
