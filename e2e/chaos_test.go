package e2e

import (
	"context"
	"flag"
	"fmt"
	"log/slog"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/shirou/gopsutil/v3/process"

	"github.com/beanrow/beanrow/config"
	"github.com/beanrow/beanrow/internal/app"
	"github.com/beanrow/beanrow/internal/testenv"
	"github.com/beanrow/beanrow/queue"
)

var (
	chaosSeed   = flag.Uint64("chaos.seed", 1, "chooses the faults")
	chaosJobs   = flag.Int("chaos.jobs", 4000, "the least number of jobs on each queue")
	chaosFaults = flag.Int("chaos.faults", 30, "the number of faults on each queue")
)

// chaosLease is each job's TTR. Workers are frozen for longer.
const chaosLease = 5 * time.Second

// chaosShares are the pools that get jobs, and how many of each thousand.
var chaosShares = map[string]int{"stream": 940, "laravel": 50, "exec": 10}

// chaos is one beanrow with a pool of each mode, under load and under fire.
type chaos struct {
	*site
	beanrow  *instance
	link     *testenv.Link // between beanrow and an external queue
	http     string
	random   *rand.Rand
	ledger   *os.File
	queues   map[string]queue.Queue // the producers' own connections, by pool
	numbered map[string]*int        // the jobs put so far, by pool
	limits   map[string]int         // as in the ledger
	scales   map[string]int         // as last asked for
	frozen   sync.WaitGroup
	struck   map[string]int
	edition  int // of workers.yaml
}

func TestChaos(t *testing.T) {
	onEach(t, allQueues, func(s *site) {
		c := newChaos(s)
		c.act(5, c.faults(true))
		c.act(1, c.faults(false)) // from here on one process runs, so that a leak would show
		before := c.footprint()
		c.act(4, c.faults(false))
		after := c.footprint()
		if seen := c.processes(); len(seen) < len(chaosShares)*chaosNumprocs {
			c.Errorf("the search for processes finds only %v while all of them run", seen)
		}
		c.beanrow.stop()

		c.wantFlat(before, after)
		if left := c.processes(); len(left) > 0 {
			c.Errorf("processes are left: %v", left)
		}
		ledger := c.closeLedger()
		for pool := range chaosShares { // a ledger without jobs breaks no promise
			if !ledger.hasAcked(pool) {
				c.Errorf("%s: none of %d puts was acknowledged", pool, *c.numbered[pool])
			}
		}
		broken, repeats := ledger.broken()
		c.Logf("seed %d: %d jobs, %d runs, %d repeats that a fault explains; faults: %v", *chaosSeed, len(ledger.jobs),
			len(ledger.runs), repeats, c.struck)
		if len(broken) > 0 {
			kept, err := os.CreateTemp("", "beanrow-ledger")
			c.check(err)
			_, _ = kept.WriteString(c.read("ledger"))
			c.Errorf("%d broken promises in %s:\n%s", len(broken), kept.Name(),
				strings.Join(broken[:min(len(broken), 20)], "\n"))
			c.check(kept.Close())
		}
	})
}

// The operator's purge stands for any way of losing jobs, and a second supervisor for any way of running too many.
func TestChaosNoticesSabotage(t *testing.T) {
	c := newChaos(newSite(t))
	c.must("pause")
	c.produce("stream", 20)
	c.must("purge", "stream", "--state", "ready", "--yes")
	c.produce("stream", 3000)
	c.write("intruder.yaml", "queue: beanstalkd://"+c.addr+"\n"+
		"pools: {stream: {command: php -n worker.php, mode: stream, numprocs: 8, retry: {backoff: 0}}}")
	c.must("run", "--until-empty", "-c", "intruder.yaml", "--state-dir", c.path("intruder"))

	broken, _ := c.closeLedger().broken()
	c.wantText(strings.Join(broken, "\n"), "stream job 20: lost", "above numprocs")
}

func newChaos(s *site) *chaos {
	testenv.Need(s, "php")
	c := &chaos{
		site: s, random: rand.New(rand.NewPCG(*chaosSeed, 0)), http: testenv.Addr(testenv.FreePort(s)),
		queues: map[string]queue.Queue{}, numbered: map[string]*int{},
		limits: map[string]int{}, scales: map[string]int{}, struck: map[string]int{},
	}
	s.check(os.CopyFS(s.dir, os.DirFS("testdata/chaos")))
	s.check(os.CopyFS(s.path("app"), os.DirFS("../examples/laravel")))
	s.check(os.Rename(s.path("Numbered.php"), s.path("app/app/Jobs/Numbered.php")))
	var err error
	c.ledger, err = os.OpenFile(s.path("ledger"), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o644)
	s.check(err)

	via, driver, options := s.addr, "beanstalkd", ""
	urls := map[string]string{"laravel": "beanstalkd://" + s.addr, "": "beanstalkd://" + s.addr}
	if strings.Contains(s.queue, "redis") {
		driver, options, urls[""] = "redis", "?lease="+chaosLease.String(), "redis://"+s.addr
		urls["laravel"] = urls[""] + "?layout=laravel&prefix=invoices_"
	}
	if s.server != nil {
		c.link = testenv.NewLink(s, s.addr)
		via = c.link.Addr
		s.queue = "queue: " + driver + "://" + via + options + "\n"
	}
	_, port, _ := strings.Cut(via, ":")
	s.env = append(s.env, "QUEUE_CONNECTION="+driver, "BEANSTALKD_HOST=127.0.0.1", "BEANSTALKD_PORT="+port,
		"REDIS_PORT="+port, fmt.Sprint("QUEUE_RETRY_AFTER=", chaosLease.Seconds()))

	opened := app.NewQueues(slog.New(slog.DiscardHandler), "")
	s.Cleanup(func() { _ = opened.Close() })
	for pool := range chaosShares {
		url, own := urls[pool]
		if !own {
			url = urls[""]
		}
		c.queues[pool], err = opened.Open(config.Source{URLs: []string{url}})
		s.check(err)
		c.numbered[pool] = new(int)
	}
	c.rewrite()
	c.launch()
	return c
}

const chaosNumprocs = 3

// rewrite changes workers.yaml, in turn in a way that replaces workers and in one that keeps them.
func (c *chaos) rewrite() {
	c.edition++
	c.configure(fmt.Sprintf(`
http: {listen: %s}
defaults: {numprocs: %d, env: {EDITION: %d}}
pools:
  exec: {command: php -n worker.php, retry: &retry {attempts: %d, backoff: 10ms, factor: 1}}
  stream: {command: php -n worker.php, mode: stream, max_jobs: 5000, retry: *retry}
  laravel: {command: php artisan queue:work --queue=laravel --tries=0 -q, mode: laravel, directory: app, max_jobs: 500}
  daemon: {command: "sh -c 'sleep 1000 & wait'", mode: daemon, startsecs: 0}`,
		c.http, chaosNumprocs, c.edition/2, 1000+c.edition))
}

// launch starts beanrow, which forgets each scale.
func (c *chaos) launch() {
	for pool := range chaosShares {
		c.scales[pool] = chaosNumprocs
		c.limit(pool, chaosNumprocs)
	}
	c.beanrow = c.attach(c.spawn(c.commandUntil(context.Background(), binary, "run")))
}

func (c *chaos) note(format string, args ...any) { fmt.Fprintf(c.ledger, format+"\n", args...) }

func (c *chaos) limit(pool string, limit int) {
	c.limits[pool] = limit
	c.note("limit %s %d", pool, limit)
}

// act puts so many tenths of the jobs while as many tenths of the faults strike, and then lets the queue drain.
func (c *chaos) act(tenths int, faults []fault) {
	striking, over := context.WithCancel(c.Context())
	var producers sync.WaitGroup
	defer producers.Wait()
	defer over()
	for pool, share := range chaosShares {
		goal := *c.numbered[pool] + *chaosJobs*tenths/10*share/1000
		batch := min(share, 500)
		producers.Go(func() {
			for striking.Err() == nil || *c.numbered[pool] < goal && !c.Failed() {
				if stats, ok := c.backlog(pool); !ok || stats.Ready > batch || !c.produce(pool, batch) {
					time.Sleep(5 * time.Millisecond)
				}
			}
		})
	}
	for range max(*chaosFaults*tenths/10, 1) {
		time.Sleep(time.Duration(c.random.IntN(300)) * time.Millisecond)
		c.strike(faults)
	}
	over()
	producers.Wait()
	c.frozen.Wait()
	for pool := range chaosShares {
		c.await(pool+" has drained", func() bool {
			stats, ok := c.backlog(pool)
			return ok && stats.Ready+stats.Delayed+stats.Reserved == 0
		})
	}
}

func (c *chaos) backlog(pool string) (queue.Stats, bool) {
	stats, err := c.queues[pool].Stats(c.Context(), []string{pool})
	if err != nil {
		return queue.Stats{}, false
	}
	return stats[0], true
}

// produce never puts a job twice: one whose put failed may or may not run.
func (c *chaos) produce(pool string, count int) (ok bool) {
	first, jobs := *c.numbered[pool]+1, make([]queue.NewJob, count)
	for i := range jobs {
		body := strconv.Itoa(first + i)
		if pool == "laravel" {
			body = fmt.Sprintf(`{"uuid":"%s","job":"Illuminate\\Queue\\CallQueuedHandler@call","attempts":0,`+
				`"data":{"command":"O:17:\"App\\Jobs\\Numbered\":1:{s:6:\"number\";i:%[1]s;}"}}`, body)
		}
		jobs[i] = queue.NewJob{Tube: pool, Body: []byte(body), Priority: queue.DefaultPriority, TTR: chaosLease}
	}
	*c.numbered[pool] += count
	c.note("put %s %d %d", pool, first, count)
	ids, err := c.queues[pool].Put(c.Context(), jobs)
	c.note("acked %s %d %d", pool, first, len(ids))
	return err == nil
}

// closeLedger adds the queue's word on what is buried.
func (c *chaos) closeLedger() *chaosLedger {
	if !c.beanrow.running() {
		c.launch()
	}
	for _, pool := range slices.Sorted(maps.Keys(chaosShares)) {
		c.check(c.queues[pool].Scan(c.Context(), pool, []queue.State{queue.Buried}, func(job queue.Record) bool {
			c.note("buried %s %s", pool, job.Body)
			return true
		}))
	}
	c.check(c.ledger.Close())
	return readLedger(strings.Lines(c.read("ledger")))
}

// processes finds all that were started in the site, wherever they are in the tree of processes.
func (c *chaos) processes() (found []int32) {
	pids, err := process.Pids()
	c.check(err)
	for _, pid := range pids {
		if env, _ := (&process.Process{Pid: pid}).Environ(); slices.Contains(env, "SITE="+c.dir) {
			found = append(found, pid)
		}
	}
	return found
}
