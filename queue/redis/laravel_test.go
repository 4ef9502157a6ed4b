package redis_test

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/beanrow/beanrow/internal/testenv"
	"github.com/beanrow/beanrow/queue"
	"github.com/beanrow/beanrow/queue/queuetest"
	"github.com/beanrow/beanrow/queue/redis"
)

const laravelList = "app_queues:default"

func openLaravel(t *testing.T, server *testenv.Server, lease time.Duration) *redis.Queue {
	return open(t, urlOf(server), redis.Options{Layout: redis.Laravel, Prefix: "app_", Lease: lease})
}

// stock runs Laravel's own queue, and returns "number:attempt" for each job that it worked.
func stock(t *testing.T, server *testenv.Server, args ...string) []string {
	_, port, _ := strings.Cut(server.Addr, ":")
	output, err := exec.Command("php", append([]string{"testdata/stock.php", port}, args...)...).CombinedOutput()
	if err != nil {
		t.Errorf("%v: %s", err, output)
	}
	return strings.Fields(string(output))
}

func needLaravel(t *testing.T) {
	const probe = `exit(extension_loaded('redis') && stream_resolve_include_path('Illuminate/autoload.php') ? 0 : 1);`
	if exec.Command(testenv.Need(t, "php"), "-r", probe).Run() != nil {
		testenv.Missing(t, "php-laravel-framework or php-redis")
	}
}

func numberAndAttempt(t *testing.T, c queue.Consumer, job queue.Job) string {
	var payload struct {
		UUID     string
		Attempts int
		Data     struct{ N int }
	}
	queuetest.Must(t, json.Unmarshal(job.Body, &payload))
	info, err := c.Info()
	if err != nil || info.Attempt != payload.Attempts+1 || job.ID != "default:"+payload.UUID {
		t.Fatalf("job %s has %+v, %v and the body %s", job.ID, info, err, job.Body)
	}
	return fmt.Sprintf("%d:%d", payload.Data.N, info.Attempt)
}

func TestAttemptsPassBetweenStockWorkersAndOurs(t *testing.T) {
	t.Parallel()
	needLaravel(t)
	server := testenv.Redis(t)
	q := openLaravel(t, server, time.Second)
	c := queuetest.Consume(t, q, "default")
	expect := func(want string) {
		t.Helper()
		if got := numberAndAttempt(t, c, queuetest.Reserve(t, c)); got != want {
			t.Fatalf("got %s, want %s", got, want)
		}
	}
	stock(t, server, "later")
	expect("0:1")
	queuetest.Settle(t, c, queue.Retry)
	stock(t, server, "release")
	expect("0:3")
	queuetest.Settle(t, c, queue.Return)
	if tokens := testenv.RedisCLI(t, server, "llen", laravelList+":notify"); tokens != "1" {
		t.Fatalf("one ready job has %s tokens", tokens)
	}
	expect("0:3")
	// We fall silent, and a stock worker takes over.
	var worked []string
	testenv.Eventually(t, "the lease expires", func() bool {
		worked = stock(t, server, "work")
		return len(worked) > 0
	})
	if !slices.Equal(worked, []string{"0:4"}) {
		t.Fatalf("the stock worker ran %q", worked)
	}
	expectError(t, c.Settle(queue.Outcome{Action: queue.Retry}), queue.ErrLeaseLost.Error())
	queuetest.ExpectStats(t, q, queue.Stats{Tube: "default"})
}

func TestStockWorkersAndOursShareAQueue(t *testing.T) {
	t.Parallel()
	needLaravel(t)
	const jobs = 1000
	server := testenv.Redis(t)
	stock(t, server, "push", fmt.Sprint(jobs))
	c := queuetest.Consume(t, openLaravel(t, server, 0), "default")
	job := queuetest.Reserve(t, c)
	theirs := make(chan []string)
	go func() { theirs <- stock(t, server, "work") }()
	testenv.Eventually(t, "the stock worker has begun", func() bool {
		return testenv.RedisCLI(t, server, "llen", laravelList) != fmt.Sprint(jobs-1)
	})
	var worked []string
	for ok := true; ok; {
		worked = append(worked, numberAndAttempt(t, c, job))
		var err error
		job, ok, err = c.Advance()
		queuetest.Must(t, err)
	}
	worked = append(worked, <-theirs...)
	for n := range jobs {
		if len(worked) != jobs || !slices.Contains(worked, fmt.Sprintf("%d:1", n)) {
			t.Fatalf("%d jobs ran; did %d run once?", len(worked), n)
		}
	}
	if left := testenv.RedisCLI(t, server, "exists", laravelList+":notify", laravelList+":reserved"); left != "0" {
		t.Fatalf("%s keys are left", left)
	}
}

func TestOnlyThePayloadsOwnAttemptsChange(t *testing.T) {
	t.Parallel()
	q := openLaravel(t, testenv.Redis(t), 0)
	c := queuetest.Consume(t, q, "default")
	for _, form := range []string{
		`{"data":[],"big":12345678901234567890,"float":1.10,"text":"é\u00e9\/","attempts":%d}`,
		`{"attempts":%d,"data":{"attempts":9}}`,
		`{"data":[{"attempts":9},"attempts","\"attempts\":9"], "attempts" : %d ,"delay":null}` + "\r\n",
	} {
		// The payloads are equal, and must stay two in Laravel's sorted sets.
		queuetest.Put(t, q, "default", fmt.Sprintf(form, 9), fmt.Sprintf(form, 9))
		for range 2 {
			queuetest.Expect(t, c, fmt.Sprintf(form, 9), 10)
			queuetest.Must(t, c.Settle(queue.Outcome{Action: queue.Retry, Delay: 100 * time.Millisecond}))
		}
		for range 2 {
			queuetest.Expect(t, c, fmt.Sprintf(form, 10), 11)
			queuetest.Settle(t, c, queue.Bury)
		}
		queuetest.KickBuried(t, q, "default")
		for range 2 {
			queuetest.Expect(t, c, fmt.Sprintf(form, 0), 1)
			queuetest.Settle(t, c, queue.Delete)
		}
	}
	queuetest.ExpectStats(t, q, queue.Stats{Tube: "default"})
}

func TestBodyThatIsNoPayloadIsBuriedIntact(t *testing.T) {
	t.Parallel()
	server := testenv.Redis(t)
	q := openLaravel(t, server, 0)
	junk := []string{"", "\xff", "\xff", "7", `{"data":{"attempts":0}}`, `{"attempts":0`, `{"attempts":-1}`}
	for _, body := range junk {
		_, err := q.Put(t.Context(), []queue.NewJob{queuetest.Job("default", body)})
		expectError(t, err, "not a Laravel payload")
	}
	testenv.RedisCLI(t, server, slices.Concat([]string{"rpush", laravelList}, junk, []string{`{"attempts":0}`})...)
	queuetest.Expect(t, queuetest.Consume(t, q, "default"), `{"attempts":0}`, 1)
	var bodies []string
	for _, r := range queuetest.Scan(t, q, "default", queue.Buried) {
		// A stock worker would lose it, so it stays buried.
		if n, err := q.Kick(t.Context(), []string{r.ID}); n != 0 || err != nil || r.Failure.Reason == "" {
			t.Fatalf("Kick of %+v gave %d, %v", r, n, err)
		}
		bodies = append(bodies, string(r.Body))
	}
	if !slices.Equal(bodies, junk) {
		t.Fatalf("buried %q", bodies)
	}
}
