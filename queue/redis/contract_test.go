package redis_test

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"slices"
	"testing"

	"github.com/beanrow/beanrow/internal/testenv"
	"github.com/beanrow/beanrow/queue"
	"github.com/beanrow/beanrow/queue/queuetest"
	"github.com/beanrow/beanrow/queue/redis"
)

func open(t testing.TB, url string, options redis.Options) *redis.Queue {
	t.Helper()
	q, err := redis.New(url, options)
	queuetest.Must(t, err)
	t.Cleanup(func() { queuetest.Must(t, q.Close()) })
	return q
}

func urlOf(server *testenv.Server) string {
	return "redis://" + server.Addr
}

// runContract gives each promise a prefix of its own on one server.
func runContract(t *testing.T, url string, layout redis.Layout) {
	const largest = 90_000
	queuetest.Run(t, func(t *testing.T) queuetest.Queue {
		options := redis.Options{Layout: layout, Prefix: rand.Text()[:8] + ":", MaxJobSize: largest}
		if layout == redis.Laravel {
			options.MaxJobSize = int64(len(wrap(make([]byte, largest))))
		}
		q := queuetest.Queue{
			Queue: open(t, url, options), MaxJobSize: largest, NoPriorities: true, FreeNames: true, NoTTRs: true,
		}
		if layout == redis.Laravel {
			q.Queue, q.NoAges = payloads{q.Queue}, true
		}
		return q
	})
}

func TestListLayoutKeepsTheContract(t *testing.T) {
	t.Parallel()
	runContract(t, urlOf(testenv.Redis(t)), redis.List)
}

func TestLaravelLayoutKeepsTheContract(t *testing.T) {
	t.Parallel()
	runContract(t, urlOf(testenv.Redis(t)), redis.Laravel)
}

func TestClusterKeepsTheContract(t *testing.T) {
	t.Parallel()
	runContract(t, "redis+cluster://"+testenv.RedisCluster(t)[0].Addr, redis.List)
}

// payloads carries the suite's bodies in Laravel payloads, which are all that the layout takes.
type payloads struct{ queue.Queue }

func wrap(body []byte) []byte {
	data, _ := json.Marshal(append([]byte{}, body...))
	return fmt.Appendf(nil, `{"uuid":%q,"data":%s,"attempts":0}`, rand.Text(), data)
}

func unwrap(body []byte) []byte {
	var payload struct{ Data []byte }
	if json.Unmarshal(body, &payload) != nil {
		return body
	}
	return payload.Data
}

func (p payloads) Put(ctx context.Context, jobs []queue.NewJob) ([]string, error) {
	jobs = slices.Clone(jobs)
	for i := range jobs {
		jobs[i].Body = wrap(jobs[i].Body)
	}
	return p.Queue.Put(ctx, jobs)
}

func (p payloads) Scan(ctx context.Context, tube string, states []queue.State, each func(queue.Record) bool) error {
	return p.Queue.Scan(ctx, tube, states, func(r queue.Record) bool {
		r.Body = unwrap(r.Body)
		return each(r)
	})
}

func (p payloads) Peek(ctx context.Context, id string) (queue.Record, error) {
	r, err := p.Queue.Peek(ctx, id)
	r.Body = unwrap(r.Body)
	return r, err
}

func (p payloads) Consume(tubes []string) queue.Consumer {
	return payloadConsumer{p.Queue.Consume(tubes)}
}

type payloadConsumer struct{ queue.Consumer }

func (c payloadConsumer) Reserve(ctx context.Context) (queue.Job, error) {
	job, err := c.Consumer.Reserve(ctx)
	job.Body = unwrap(job.Body)
	return job, err
}

func (c payloadConsumer) Advance() (queue.Job, bool, error) {
	job, ok, err := c.Consumer.Advance()
	job.Body = unwrap(job.Body)
	return job, ok, err
}
