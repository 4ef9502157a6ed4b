package e2e

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/beanrow/beanrow/internal/testenv"
)

func TestAsProcessOneItReapsOrphansAndObeysSignals(t *testing.T) {
	s := newSite(t)
	s.daemons("  d: {}")
	// These children become beanrow's without its knowing, as do the orphans of "docker exec".
	i := s.attach(s.isolated(`for n in 1 2 3; do (until [ -e go ]; do sleep 0.05; done) & done; exec ` + binary + " run"))
	s.awaitEvents("started", 1)
	s.wantCode(s.try("supervisorctl", "pid"), 0, "1\n")
	s.write("go", "")
	// What is left are the guardian, the supervisor, the daemon and its sleep. Zombies would count.
	s.await("the orphans are collected", func() bool { return len(descendants(i.cmd.Process.Pid)) == 4 })
	s.check(syscall.Kill(descendants(i.cmd.Process.Pid)[0], syscall.SIGTERM))
	i.wait(0, "beanrow has stopped")
	s.wantText(s.read("runs"), "stopped d/0")
}

func TestWorkersTimersAreAsExactAsAnyProgramsAre(t *testing.T) {
	s := newSite(t)
	usual, err := os.ReadFile("/proc/self/timerslack_ns")
	s.check(err)
	s.configure("pools: {q: {command: [sh, -c, 'cat /proc/self/timerslack_ns >> runs'], numprocs: 4}}")
	s.run()
	s.put("q", numbers(20)...)
	s.awaitLines("runs", 20)
	s.wantLines("runs", slices.Repeat([]string{strings.TrimSpace(string(usual))}, 20)...)
}

func TestOutOfProcessesSpendsNoAttempt(t *testing.T) {
	s := newSite(t)
	if os.Geteuid() != 0 {
		t.Skip("the limit is per user, so this test needs root to be a user of its own")
	}
	s.write("w.sh", `read -r body; echo "$body $BEANROW_ATTEMPT" >> runs; [ -e go ] || exec sleep 2`)
	s.configure("pools: {q: {command: sh w.sh, numprocs: 80, retry: {attempts: 1}}}")
	s.check(os.Chmod(s.dir+"/..", 0o755))
	s.check(os.Chmod(s.dir, 0o777))
	run := s.command(testenv.Need(t, "prlimit"), "--nproc=60", binary, "run")
	user := uint32(1_000_000 + os.Getpid())
	run.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: user, Gid: user}}
	run.Env = append(run.Env, "GOMAXPROCS=2") // threads count towards the limit
	i := s.attach(s.spawn(run))
	s.put("q", numbers(120)...)
	s.await("it has met the limit", func() bool {
		return !i.running() || strings.Contains(i.log(), "raise the limit on processes")
	})
	s.must("status")
	s.write("go", "")
	i.wantFirstAttempts("q", 120)
	i.stop()
}

func TestSchedulesPutJobsAndRunCommandsWithoutOverlap(t *testing.T) {
	s := newSite(t)
	s.write("slow.sh", `echo "$BEANROW_SCHEDULE" >> slow; until [ -e go ]; do sleep 0.05; done; echo over >> slow`)
	schedules := `pools: {q: {command: [sh, -c, 'echo "$(cat)" >> runs']}}
schedules:
  tick: {every: 1s, tube: q, body: %s}
  unserved: {every: 1s, tube: nobody}
  slow: {every: 1s, command: sh slow.sh}
  failing: {every: 1s, command: [sh, -c, 'echo no space >&2; exit 4']}
  nightly: {cron: "30 2 * * *", timezone: Asia/Kolkata, tube: nobody}`
	s.configure(fmt.Sprintf(schedules, "first"))
	i := s.run()
	s.wantText(strings.Join(s.awaitLines("runs", 2), " "), "first first")
	s.await("both have skipped a turn", func() bool {
		status := i.status().Schedules
		return status[1].Skipped > 0 && status[2].Skipped > 0 && status[3].Error != ""
	})
	if waiting := s.jobs("nobody"); len(waiting) != 1 {
		t.Fatalf("%d jobs wait", len(waiting))
	}
	s.wantText(i.status().Schedules[4].Next.UTC().Format("15:04"), "21:00")
	s.wantText(s.must("status"), "exit code 4")
	s.wantText(s.must("logs", "failing"), "no space")

	s.configure(fmt.Sprintf(schedules, "second"))
	s.wantText(s.must("reload"), "schedule tick: changed")
	s.await("the new body is put", func() bool { return slices.Contains(s.lines("runs"), "second") })
	i.signal(syscall.SIGTERM)
	i.awaitLog("shutting down")
	s.write("go", "")
	i.wait(0)
	s.wantLines("slow", "slow", "over")
}

// peakMemory returns the most resident memory that a process has had, in MB.
func (s *site) peakMemory(pid int) int {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if err != nil {
		s.Skip("no /proc here")
	}
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	kilobytes, err := strconv.Atoi(strings.Fields(rest)[0])
	s.check(err)
	return kilobytes >> 10
}
