package e2e

import (
	"io"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
)

func TestLogFilesRotateAndLoseNoLine(t *testing.T) {
	s := newSite(t)
	s.write("count.sh", "seq 1000; echo oops >&2; exec sleep 600")
	s.daemons(`
  each:
    command: sh count.sh
    numprocs: 2
    log: {stdout: 'logs/new/${BEANROW_SLOT}.log', stderr: logs/errors.log, max_size: 1KB, backups: 5}
  few: {command: sh count.sh, log: {stdout: logs/few.log, max_size: 1KB, backups: 1}}
  device: {command: sh count.sh, log: {file: /dev/stdout, max_size: 1KB}}`)
	i := s.run()
	s.awaitLines("logs/errors.log", 2)
	i.awaitLog("stderr few/0: oops", "\n2\n", "\n1000\n", "\noops\n")
	i.stop()
	for _, name := range []string{"logs/new/0.log", "logs/new/1.log"} {
		lines := slices.Concat(s.lines(name+".3"), s.lines(name+".2"), s.lines(name+".1"), s.lines(name))
		if !slices.Equal(lines, numbers(1001)[1:]) || len(s.read(name+".1")) > 1024 {
			t.Fatalf("%s and its backups have %q", name, lines)
		}
	}
	s.wantLast("logs/few.log", "1000")
	if s.read("logs/few.log.1") == "" || s.read("logs/few.log.2") != "" {
		t.Fatal("want one backup")
	}
}

func TestUSR2ReopensTheFilesAndLogsFollows(t *testing.T) {
	s := newSite(t)
	s.configure("log: {file: main.log}\npools: {q: {command: cat, log: q.log}, other: {command: cat}}")
	i := s.run()
	first := s.put("q", "before")[0]
	s.awaitLines("q.log", 1)
	follower := s.start("logs", "q", "-f")
	follower.awaitLog("job=" + first + ": before")
	for _, name := range []string{"q.log", "main.log"} {
		s.check(os.Rename(s.path(name), s.path(name+".old")))
	}
	i.signal(syscall.SIGUSR2)
	s.await("the main log is back", func() bool {
		_, err := os.Stat(s.path("main.log"))
		return err == nil
	})
	s.put("other", "elsewhere")
	s.put("q", "after")
	follower.awaitLog("after")
	if only := s.must("logs", "--job", first); !strings.Contains(only, "before") || strings.Contains(only, "after") {
		t.Fatalf("the lines of job %s:\n%s", first, only)
	}
	i.awaitDrained("other")
	i.stop()
	follower.wait(0)
	s.wantLines("q.log.old", "before")
	s.wantLines("q.log", "after")
	if s.wantText(s.read("main.log"), "elsewhere"); strings.Contains(follower.log(), "elsewhere") {
		t.Fatal("logs -f showed another pool")
	}
}

func TestHugeLineTakesLittleMemory(t *testing.T) {
	s := newSite(t)
	s.configure(`pools: {q: {command: [sh, -c, 'head -c "$(cat)" /dev/zero'], log: {file: q.log, max_size: off}}}`)
	i := s.run()
	s.put("q", "1000000")
	i.awaitDrained("q")
	supervisor := descendants(i.cmd.Process.Pid)[0]
	before := s.peakMemory(supervisor)
	s.put("q", "100000000")
	i.awaitDrained("q")
	if grown := s.peakMemory(supervisor) - before; grown > 60 { // the race detector multiplies it
		t.Fatalf("grew by %d MB", grown)
	}
	i.stop()
	if info, err := os.Stat(s.path("q.log")); err != nil || info.Size() != 101_000_002 {
		t.Fatalf("the log has %d bytes: %v", info.Size(), err)
	}
}

func TestJobsFlowWhileALogIsBlockedOrFull(t *testing.T) {
	s := newSite(t)
	s.write("w.sh", `yes "$BEANROW_POOL says a line of some length" | head -n 20000; echo "$(cat)" >> runs`)
	s.configure("defaults: {command: sh w.sh}\npools: {blocked: {}, full: {log: /dev/full}}")
	reader, writer, err := os.Pipe()
	s.check(err)
	defer reader.Close()
	run := s.command(binary, "run")
	run.Stderr = writer
	i := s.attach(s.spawn(run))
	s.check(writer.Close())
	s.put("blocked", numbers(5)...)
	s.put("full", numbers(5)...)
	s.awaitLines("runs", 10)
	s.wantText(s.must("logs", "full"), "full says")

	log, err := os.Create(s.path("log"))
	s.check(err)
	defer log.Close()
	go io.Copy(log, reader) //nolint:errcheck // the test waits for what it copies
	s.await("the losses are announced", func() bool {
		text := s.read("log")
		return strings.Contains(text, `blocked or failing log="standard error" lines=`) &&
			strings.Contains(text, "no space left on device")
	})
	i.stop()
}
