package e2e

import (
	"bytes"
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/beanrow/beanrow/internal/testenv"
	"github.com/beanrow/beanrow/sdk/php"
)

// site is a project folder with a state directory and a queue of its own. Commands and workers find the folder in
// $SITE, wherever they run.
type site struct {
	*testing.T
	dir    string
	env    []string
	addr   string          // of the queue
	server *testenv.Server // nil on the bundled queue
	queue  string          // the queue section of its workers.yaml
}

// newSite returns a site on the bundled queue, and lets the test run in parallel.
func newSite(t *testing.T) *site {
	t.Parallel()
	return newSerialSite(t)
}

func newSerialSite(t *testing.T) *site {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	s := &site{T: t, dir: dir, addr: testenv.Addr(testenv.FreePort(t))}
	s.queue = "queue: {listen: " + s.addr + "}\n"
	s.env = append(os.Environ(), "SITE="+dir, "BEANROW_STATE_DIR="+s.path("state"),
		"GORACE=atexit_sleep_ms=0 log_path='"+s.path("race")+"'")
	s.write("beanrow.php", php.Library)
	t.Cleanup(func() {
		reports, _ := filepath.Glob(s.path("race.*"))
		for _, report := range reports {
			t.Errorf("data race:\n%s", s.read(filepath.Base(report)))
		}
	})
	return s
}

// on moves the site to an external queue: "beanstalkd" or "redis", which keep their jobs through a restart unless
// they are "volatile". "bundled" leaves it where it is.
func (s *site) on(queue string) *site {
	switch queue {
	case "beanstalkd":
		s.write("binlog/.keep", "")
		s.server = testenv.Beanstalkd(s.T, "-b", s.path("binlog"), "-z", "70000000")
	case "redis":
		// With "everysec", Redis puts writes off while a sync is slow, and kill -9 then loses them.
		s.server = testenv.Redis(s.T, "--appendonly", "yes", "--appendfsync", "no")
	case "volatile beanstalkd":
		s.server = testenv.Beanstalkd(s.T)
	case "volatile redis":
		s.server = testenv.Redis(s.T)
	default:
		return s
	}
	s.addr = s.server.Addr
	s.queue = "queue: " + strings.TrimPrefix(queue, "volatile ") + "://" + s.addr + "\n"
	return s
}

var allQueues = []string{"bundled", "beanstalkd", "redis"}

// onEach runs a test on a site of its own for each queue.
func onEach(t *testing.T, queues []string, test func(s *site)) {
	t.Parallel()
	for _, queue := range queues {
		t.Run(queue, func(t *testing.T) { test(newSite(t).on(queue)) })
	}
}

func (s *site) path(name string) string { return filepath.Join(s.dir, name) }

func (s *site) check(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

// write replaces a file in one step, and creates its folders.
func (s *site) write(name, text string) {
	s.Helper()
	s.check(os.MkdirAll(filepath.Dir(s.path(name)), 0o755))
	s.check(os.WriteFile(s.path(name+".new"), []byte(text), 0o644))
	s.check(os.Rename(s.path(name+".new"), s.path(name)))
}

// configure writes workers.yaml: the site's queue, and then text.
func (s *site) configure(text string) {
	s.Helper()
	s.write("workers.yaml", s.queue+text+"\n")
}

// phpWorker writes a worker whose handler has the given body. In it, note($line) appends to the file "runs", and
// await($name) waits until the test has written that file.
func (s *site) phpWorker(name, handler string) {
	s.Helper()
	testenv.Need(s, "php")
	s.write(name, `<?php require getenv('SITE') . '/beanrow.php';
function note($line) { file_put_contents(getenv('SITE') . '/runs', "$line\n", FILE_APPEND); }
function await($name) { while (!file_exists(getenv('SITE') . "/$name")) usleep(5000); }
Beanrow\work(function (Beanrow\Job $job) { `+handler+` });`)
}

// read returns "" for a file that does not exist.
func (s *site) read(name string) string {
	data, _ := os.ReadFile(s.path(name))
	return string(data)
}

// lines returns the complete lines of a file.
func (s *site) lines(name string) []string {
	lines := strings.Split(s.read(name), "\n")
	return lines[:len(lines)-1]
}

func (s *site) await(what string, holds func() bool) {
	s.Helper()
	testenv.Eventually(s, what, holds)
}

// awaitLines waits until a file has at least so many lines, and returns them.
func (s *site) awaitLines(name string, count int) (lines []string) {
	s.Helper()
	s.await(name+" has enough lines", func() bool {
		lines = s.lines(name)
		return len(lines) >= count
	})
	return lines
}

func (s *site) wantLines(name string, want ...string) {
	s.Helper()
	if got := s.lines(name); !slices.Equal(got, want) {
		s.Fatalf("%s has %q, want %q", name, got, want)
	}
}

func (s *site) wantText(text string, parts ...string) {
	s.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			s.Fatalf("want %q in:\n%s", part, text)
		}
	}
}

// command prepares any program to run in the site. It is killed if it outlasts the test's patience.
func (s *site) command(program string, args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(context.Background(), 5*testenv.Patience)
	s.Cleanup(cancel)
	return s.commandUntil(ctx, program, args...)
}

func (s *site) commandUntil(ctx context.Context, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.Env, cmd.WaitDelay = s.dir, append(slices.Clone(s.env), "PWD="+s.dir), time.Second
	return cmd
}

type result struct {
	stdout, stderr string
	code           int
}

// finish runs a command to its end. It may be called from any goroutine.
func finish(cmd *exec.Cmd) result {
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); err != nil && !errors.As(err, new(*exec.ExitError)) {
		stderr.WriteString(err.Error())
	}
	return result{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

// try runs beanrow.
func (s *site) try(args ...string) result { return finish(s.command(binary, args...)) }

// must runs beanrow, and returns its output if it succeeds.
func (s *site) must(args ...string) string {
	s.Helper()
	return s.wantCode(s.try(args...), 0).stdout
}

// feed is try with standard input.
func (s *site) feed(input string, args ...string) result {
	cmd := s.command(binary, args...)
	cmd.Stdin = strings.NewReader(input)
	return finish(cmd)
}

// wantCode checks an exit code, and that the output has some texts.
func (s *site) wantCode(r result, code int, parts ...string) result {
	s.Helper()
	if r.code != code {
		s.Fatalf("exit code %d, want %d:\n%s%s", r.code, code, r.stdout, r.stderr)
	}
	s.wantText(r.stdout+r.stderr, parts...)
	return r
}

// put puts a job for each body, through the running instance, and returns the ids.
func (s *site) put(tube string, bodies ...string) []string {
	s.Helper()
	return strings.Fields(s.wantCode(s.feed(strings.Join(bodies, "\n"), "put", tube, "--lines"), 0).stdout)
}
