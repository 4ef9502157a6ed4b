package php_test

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/beanrow/beanrow/internal/testenv"
	"github.com/beanrow/beanrow/sdk/php"
)

// worker is a PHP process on the library, with the test in beanrow's place.
type worker struct {
	t      *testing.T
	cmd    *exec.Cmd
	stdin  io.WriteCloser
	lines  *bufio.Reader
	output bytes.Buffer
}

func script(t *testing.T, setup, handler string, flags ...string) *exec.Cmd {
	t.Helper()
	dir := t.TempDir()
	source := fmt.Sprintf("<?php require 'beanrow.php'; %s Beanrow\\work(function ($job) { %s });", setup, handler)
	for name, text := range map[string]string{"beanrow.php": php.Library, "worker.php": source} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	ctx, cancel := context.WithTimeout(t.Context(), testenv.Patience)
	t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, testenv.Need(t, "php"), append(flags, "worker.php")...)
	cmd.Dir = dir
	return cmd
}

func stream(t *testing.T, cmd *exec.Cmd) *worker {
	t.Helper()
	lines, theirs, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer theirs.Close()
	t.Cleanup(func() { _ = lines.Close() })
	w := &worker{t: t, cmd: cmd, lines: bufio.NewReader(lines)}
	cmd.Env = append(os.Environ(), "BEANROW_MODE=stream")
	cmd.Stdout, cmd.Stderr, cmd.ExtraFiles = &w.output, &w.output, []*os.File{theirs}
	if w.stdin, err = cmd.StdinPipe(); err != nil {
		t.Fatal(err)
	}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	w.expect("next")
	return w
}

func (w *worker) send(text string) {
	w.t.Helper()
	if _, err := io.WriteString(w.stdin, text); err != nil {
		w.t.Fatal(err)
	}
}

func (w *worker) expect(lines ...string) {
	w.t.Helper()
	for _, want := range lines {
		if got, _ := w.lines.ReadString('\n'); got != want+"\n" {
			_, output := w.finish()
			w.t.Fatalf("the worker said %q, want %q; its output:\n%s", got, want, output)
		}
	}
}

func (w *worker) finish() (code int, output string) {
	_ = w.stdin.Close()
	_ = w.cmd.Wait()
	return w.cmd.ProcessState.ExitCode(), w.output.String()
}

func TestInfoIsAskedForOnlyWhenReadAndOnlyOnce(t *testing.T) {
	t.Parallel()
	w := stream(t, script(t, "", `if ($job->body) echo "$job->id $job->tube $job->attempt $job->priority $job->age";`))
	w.send("job 1 0\n\n")
	w.expect("done", "next")
	w.send("job a:2 1 a-later-field\nx\n")
	w.expect("info")
	w.send("info mail 2 7 30 a-later-field\n")
	w.expect("done", "next")
	if code, output := w.finish(); code != 0 || output != "a:2 mail 2 7 30" {
		t.Errorf("exit %d with output %q", code, output)
	}
}

func TestFramesSurviveSignalsAndSplitWrites(t *testing.T) {
	t.Parallel()
	w := stream(t, script(t, `pcntl_async_signals(true); pcntl_signal(SIGUSR1, fn () => 0, false);`,
		`$job->bury($job->body);`))
	for range 20 {
		for _, char := range "job 1 5\nhello\n" {
			for range 20 {
				if err := w.cmd.Process.Signal(syscall.SIGUSR1); err != nil {
					t.Fatal(err)
				}
			}
			w.send(string(char))
		}
		w.expect("bury hello", "next")
	}
	if code, output := w.finish(); code != 0 || output != "" {
		t.Errorf("exit %d with output %q", code, output)
	}
}

func TestPartOfABodyNeverReachesTheHandler(t *testing.T) {
	t.Parallel()
	for _, frame := range []string{"job 1 10\nhello", "job 1 2\nhello\n", "hello\n"} {
		w := stream(t, script(t, "", `echo "handled";`))
		w.send(frame)
		if code, output := w.finish(); code != 2 || !strings.HasPrefix(output, "beanrow.php: ") {
			t.Errorf("%q: exit %d with output %q", frame, code, output)
		}
	}
}

func TestChildProgramsGetNoFramesWithoutFFI(t *testing.T) {
	t.Parallel()
	w := stream(t, script(t, "", `$job->bury(shell_exec('wc -c'));`, "-d", "ffi.enable=0"))
	w.send("job 1 0\n\njob 2 0\n\n")
	w.expect("bury 0", "next", "bury 0", "next")
	w.finish()
}

func TestJobThatIsOverCannotSettleTheNextOne(t *testing.T) {
	t.Parallel()
	w := stream(t, script(t, "", `static $first; $first ??= $job; if ($job !== $first) $first->bury();`))
	w.send("job 1 0\n\njob 2 0\n\n")
	w.expect("done", "next", "retry - LogicException: Job 1 is over: its handler has already ended", "next")
	w.finish()
}

func TestWorkerOutsideBeanrowExplainsItself(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		env, stdin, want string
		code             int
	}{
		{stdin: "good", want: "verdict: done"},
		{stdin: "bad", want: "verdict: bury no good", code: 1},
		{want: "echo BODY | php worker.php", code: 2},
		{env: "BEANROW_MODE=daemon", want: `use "mode: stream"`, code: 2},
		{env: "BEANROW_MODE=stream", want: "cannot write to descriptor 3", code: 2},
	} {
		cmd := script(t, "", `if ($job->body === 'bad') $job->bury('no good');`)
		cmd.Env, cmd.Stdin = append(os.Environ(), strings.Fields(c.env)...), strings.NewReader(c.stdin)
		output, _ := cmd.CombinedOutput()
		if code := cmd.ProcessState.ExitCode(); code != c.code || !strings.Contains(string(output), c.want) {
			t.Errorf("%+v: exit %d with output %q", c, code, output)
		}
	}
}
