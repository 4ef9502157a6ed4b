package redis

import (
	"context"
	"embed"
	"maps"
	"slices"
	"strings"
	"time"

	goredis "github.com/redis/go-redis/v9"
)

//go:embed lua
var sources embed.FS

// scripts are the operations, built for one layout. Each may run twice for one request without harm, because the client
// sends a request again when it gets no reply.
type scripts struct {
	step, touch, sweep, put, stats, page, peek, mend, pin *goredis.Script
}

func newScripts(layout Layout) scripts {
	build := func(names ...string) *goredis.Script {
		var text strings.Builder
		for _, name := range append([]string{"common", string(layout)}, names...) {
			source, err := sources.ReadFile("lua/" + name + ".lua")
			if err != nil {
				panic(err) // the files are part of the binary
			}
			text.Write(source)
		}
		return goredis.NewScript(text.String())
	}
	return scripts{
		step: build("promote", "step"), touch: build("touch"), sweep: build("promote", "sweep"), put: build("put"),
		stats: build("stats"), page: build("record", "page"), peek: build("record", "peek"), mend: build("record", "mend"),
		pin: build("pin"),
	}
}

// reply is the array that a script returns.
type reply []any

func (r reply) text(i int) string {
	text, _ := r[i].(string)
	return text
}

func (r reply) number(i int) int {
	number, _ := r[i].(int64)
	return int(number)
}

func (r reply) list(i int) reply {
	list, _ := r[i].([]any)
	return list
}

func (q *Queue) run(ctx context.Context, script *goredis.Script, keys []string, args ...any) (reply, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	result, err := script.Run(ctx, q.client, keys, args...).Slice()
	return result, q.explain(err)
}

// byServer groups tubes by the server that has them. In a pipeline over several nodes of a cluster, the library fails
// each command when one node is down. The tubes that have no server now form a group too.
func (q *Queue) byServer(ctx context.Context, tubes []*tube) [][]*tube {
	cluster, is := q.client.(*goredis.ClusterClient)
	if !is {
		return [][]*tube{tubes}
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	groups := map[*goredis.Client][]*tube{}
	for _, t := range tubes {
		master, _ := cluster.MasterForKey(ctx, t.keys[0])
		groups[master] = append(groups[master], t)
	}
	return slices.Collect(maps.Values(groups))
}

// runEach runs a script once for each tube, in one round trip to each server.
func (q *Queue) runEach(ctx context.Context, script *goredis.Script, tubes [][]string) ([]reply, []error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	pipe := q.client.Pipeline()
	commands := make([]*goredis.Cmd, len(tubes))
	for i, keys := range tubes {
		commands[i] = script.EvalSha(ctx, pipe, keys)
	}
	_, failure := pipe.Exec(ctx)
	replies, errs := make([]reply, len(tubes)), make([]error, len(tubes))
	for i, command := range commands {
		if goredis.HasErrorPrefix(command.Err(), "NOSCRIPT") {
			command = script.Run(ctx, q.client, tubes[i])
		}
		result, err := command.Slice()
		if err != nil && command.Err() == nil && failure != nil {
			err = failure // the command was never sent
		}
		replies[i], errs[i] = result, q.explain(err)
	}
	return replies, errs
}

func (r reply) duration(i int) time.Duration {
	return time.Duration(r.number(i)) * time.Millisecond
}
