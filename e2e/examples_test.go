package e2e

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/beanrow/beanrow/internal/testenv"
	"github.com/beanrow/beanrow/supervisor"
)

// example copies a folder of examples/ into the site, and points it at the site's queue.
func (s *site) example(name string) {
	s.Helper()
	s.check(os.Remove(s.path("beanrow.php")))
	s.check(os.CopyFS(s.dir, os.DirFS("../examples/"+name)))
	s.write("beanrow.php", s.must("sdk", "php")) // in the repository it is a link
	s.write("workers.yaml", s.queue+s.read("workers.yaml"))
	s.env = append(s.env, "QUEUE="+s.addr)
}

// php runs a script that needs Debian's pheanstalk.
func (s *site) php(args ...string) string {
	s.Helper()
	php := testenv.Need(s, "php")
	if finish(s.command(php, "-r", "require 'Pheanstalk/autoload.php';")).code != 0 {
		testenv.Missing(s, "php-pda-pheanstalk")
	}
	return s.wantCode(finish(s.command(php, args...)), 0).stdout
}

// In exec mode each job starts a PHP process, so there this puts fewer unless FULL is set.
func TestPheanstalkJobsEachRunOnce(t *testing.T) {
	inEach(t, []string{"bundled", "beanstalkd"}, func(s *site, mode string) {
		count := 10_000
		if mode == "exec" && os.Getenv("FULL") == "" {
			count = 200
		}
		s.example("php")
		s.env = append(s.env, "MODE="+mode)
		// It may run for as long as it makes progress: a busy machine is slow to start PHP 10,000 times.
		i := s.attach(s.spawn(s.commandUntil(context.Background(), binary, "run")))
		s.php("producer.php", fmt.Sprint(count))
		for done := int64(0); done < int64(count); {
			done = i.awaitPool("welcome", "makes progress", func(p supervisor.PoolStatus) bool {
				return p.Counts.Done > min(done+100, int64(count)-1)
			}).Counts.Done
		}
		i.awaitDrained("welcome")
		i.stop()
		var want []string
		for n := range count {
			want = append(want, fmt.Sprintf("user%d@", n+1))
		}
		s.wantEachOnce(regexp.MustCompile(`user\d+@`).FindAllString(i.log(), -1), want)
	})
}

func TestShellExample(t *testing.T) {
	s := newSite(t)
	s.example("sh")
	i := s.run()
	s.must("put", "hello", "world")
	s.must("put", "shout", "is anybody there")
	s.must("put", "shout", "")
	i.awaitLog("Hello, world!", "IS ANYBODY THERE!", "has nothing to shout")
}

func TestPythonExample(t *testing.T) {
	s := newSite(t)
	testenv.Need(t, "python3")
	s.example("python")
	i := s.run()
	s.must("put", "words", "one two three")
	s.wantCode(s.feed("\xff", "put", "words"), 0)
	i.awaitLog("3 words", "the body is not UTF-8")
}

func TestShopExample(t *testing.T) {
	s := newSite(t)
	s.example("shop")
	// The same schedule of retries, a hundred times as fast.
	s.write("workers.yaml", strings.Replace(s.read("workers.yaml"), "backoff: 30s", "backoff: 300ms", 1))
	i := s.run()
	for name, workers := range map[string]int{"emails": 3, "images": 2, "reports": 1} {
		if pool := i.pool(name); len(pool.Workers) != workers {
			s.Fatalf("%s has %d workers", name, len(pool.Workers))
		}
	}
	s.must("pause")
	s.must("scale", "emails", "1")
	s.php("producer.php")
	s.must("resume")
	i.awaitLog("Resized teapot.jpg", "Built the sales report", "retry in 300ms", "retry in 600ms", "retry in 1.2s",
		"job buried", "How was it?")
	if log := i.log(); strings.Index(log, "Reset your password") > strings.Index(log, "Your order") {
		s.Fatal("the job with priority 0 did not go first")
	}
}

func TestRootConfigAndInitRunAsTheyAre(t *testing.T) {
	s := newSite(t)
	s.env = append(s.env, "BEANROW_QUEUE_LISTEN="+s.addr)
	root, err := filepath.Abs("../workers.yaml")
	s.check(err)
	i := s.run("-c", root)
	i.awaitLog("put hello BODY", "Hello, clock!")
	s.must("put", "hello", "world")
	i.awaitLog("Hello, world!")
	i.stop()

	s.must("init")
	s.must("check")
	i = s.run()
	pool := i.status().Pools[0]
	s.put(pool.Tubes[0], "x")
	i.awaitPool(pool.Name, "has done the job", func(p supervisor.PoolStatus) bool { return p.Counts.Done > 0 })
}
