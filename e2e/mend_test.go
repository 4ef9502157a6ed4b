package e2e

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/beanrow/beanrow/internal/jobs"
	"github.com/beanrow/beanrow/internal/testenv"
)

// decoded runs beanrow with --json.
func decoded[T any](s *site, args ...string) (value T) {
	s.Helper()
	s.check(json.Unmarshal([]byte(s.must(append(args, "--json")...)), &value))
	return value
}

func (s *site) jobs(tube string, flags ...string) []jobs.Job {
	s.Helper()
	return decoded[[]jobs.Job](s, append([]string{"jobs", tube, "--limit", "0"}, flags...)...)
}

func (s *site) wantBodies(list []jobs.Job, want ...string) {
	s.Helper()
	var got []string
	for _, job := range list {
		got = append(got, string(job.Bytes()))
	}
	if fmt.Sprintf("%q", got) != fmt.Sprintf("%q", want) {
		s.Fatalf("the bodies are %q, want %q", got, want)
	}
}

func (i *instance) awaitBuried(pool string, count int64) {
	i.site.Helper()
	i.site.await("the jobs are buried", func() bool { return i.pool(pool).Counts.Buried == count })
}

func TestKickedJobRunsAgainWithAllItsAttempts(t *testing.T) {
	onEach(t, allQueues, func(s *site) {
		s.write("worker.sh", `read body; echo "$body $BEANROW_ATTEMPT" >> runs; echo "no luck with $body" >&2; exit 7`)
		s.configure(`pools: {mail: {command: sh worker.sh, retry: {attempts: 2, backoff: 0}}}`)
		i := s.run()
		s.put("mail", "alice")
		i.awaitBuried("mail", 1)
		id := s.jobs("mail")[0].ID
		s.wantText(s.must("show", id), "buried", "attempts  2", "code 7", "no luck with alice")
		s.wantText(s.must("failures"), "buried", "retry after", "code 7")
		s.wantText(s.must("buried"), "code 7")

		s.wantText(s.must("kick", "mail", "--grep", "bob"), "kicked 0 jobs")
		s.wantText(s.must("kick", "mail"), "kicked 1 job\n")
		i.awaitBuried("mail", 2)
		s.wantLines("runs", "alice 1", "alice 2", "alice 1", "alice 2")
		if s.server == nil {
			return
		}
		// Nor does a fresh budget depend on what an instance remembers.
		i.stop()
		s.must("kick", "mail", "--id", s.jobs("mail")[0].ID)
		s.run().awaitBuried("mail", 1)
		s.wantLines("runs", "alice 1", "alice 2", "alice 1", "alice 2", "alice 1", "alice 2")
	})
}

func TestCommandsTouchOnlyTheChosenJobs(t *testing.T) {
	onEach(t, allQueues, func(s *site) {
		s.configure(`pools: {mail: {command: cat, autostart: false}}`)
		if i := s.run(); s.server != nil {
			i.stop() // an external queue needs no instance
		}
		other := s.put("other", "spam")[0]
		s.wantCode(s.feed(`{"body": "ham"}
			{"body": "spam"}
			{"body": "later", "delay_seconds": 3600}
			{"body": "a", "state": "buried", "reason": "full"}
			{"body": "b", "state": "buried", "reason": "full disk"}
			{"body": "c", "state": "buried", "reason": "full disk"}`, "put", "mail", "--jsonl"), 0, "put 6 jobs")
		tube := decoded[jobs.Census](s, "tubes").Tubes[0]
		if tube.Tube != "mail" || tube.Ready != 2 || tube.Delayed != 1 || tube.Buried != 3 || tube.Pools[0] != "mail" {
			s.Fatalf("the tube is %+v", tube)
		}
		s.wantCode(s.try("jobs", "mail", "--limit", "2"), 0, "the first 2 jobs")

		s.wantCode(s.try("purge", "mail", "--state", "buried"), 2, "the 3 buried jobs in tube mail", "--yes")
		s.wantCode(s.try("purge", "mail", "--yes"), 2, "--state")
		s.wantCode(s.try("purge", "mail", "--state", "ready", "--grep", "", "--yes"), 2, "--grep is empty")
		s.wantCode(s.try("kick", "mail", "--id", ""), 2, "--id is empty")
		s.wantCode(s.try("kick", "mail", "--state", "ready"), 2, "cannot be kicked")
		s.wantCode(s.try("jobs", "mail", "--state", "stuck"), 2, "there is no state")
		s.wantCode(s.try("delete", other, "--tube", "mail"), 1, "it is in other")
		s.wantCode(s.try("kick", "other", "--id", other), 1, "is ready")

		s.wantText(s.must("purge", "mail", "--state", "ready", "--grep", "spam", "--yes"), "deleted 1 job\n")
		s.wantText(s.must("purge", "mail", "--state", "buried", "--reason", "full", "--yes"), "deleted 1 job\n")
		s.wantText(s.must("kick", "mail", "--limit", "1"), "kicked 1 job\n")
		s.wantBodies(s.jobs("mail", "--state", "buried"), "c")
		s.wantBodies(s.jobs("mail", "--state", "delayed"), "later")
		s.wantBodies(s.jobs("other"), "spam")
		if ready := s.jobs("mail", "--state", "ready"); len(ready) != 2 || ready[0].Attempts+ready[1].Attempts != 0 {
			s.Fatalf("the ready jobs are %+v", ready)
		}
		s.wantText(s.must("delete", other), "deleted 1 job\n")
		s.wantCode(s.try("show", other), 1, "no such job")
	})
}

func TestPurgeAsksOnATerminal(t *testing.T) {
	s := newSite(t)
	s.configure("")
	s.run()
	s.put("mail", "a", "b")
	answer := func(text string) result {
		cmd := s.command(testenv.Need(t, "python3"), "-c",
			"import os, pty, sys; sys.exit(os.waitstatus_to_exitcode(pty.spawn(sys.argv[1:])))",
			binary, "purge", "mail", "--state", "ready")
		cmd.Stdin = strings.NewReader(text)
		return finish(cmd)
	}
	s.wantCode(answer("\n"), 1, "Delete the 2 ready jobs in tube mail on bundled?", "Nothing was deleted")
	s.wantBodies(s.jobs("mail"), "a", "b")
	s.wantCode(answer("y\n"), 0, "deleted 2 jobs")
}

func TestEqualIDsOnTwoQueuesAreNeverConfused(t *testing.T) {
	s := newSite(t)
	url := "beanstalkd://" + testenv.Beanstalkd(t).Addr
	s.configure(`defaults: {command: cat, autostart: false}
pools:
  near: {tubes: [near, both]}
  far: {tubes: [far, both], queue: "` + url + `"}`)
	i := s.run()
	id := s.put("near", "here")[0]
	s.wantText(s.put("far", "there")[0], id)
	s.wantCode(s.try("show", id), 2, "--pool near", "--pool far")
	s.wantCode(s.try("delete", id), 2, "--pool near", "--pool far")
	s.wantCode(s.try("put", "both", "x"), 2, "several queues")
	s.wantCode(s.try("purge", "both", "--state", "ready", "--yes"), 2, "several queues")
	s.wantText(s.must("show", id, "--pool", "far"), "there")
	s.wantText(s.must("show", id, "--queue", "bundled"), "here")

	// The job that was meant has gone, and its number is left on the other queue alone.
	s.must("delete", id, "--tube", "far")
	s.wantCode(s.try("delete", id), 2, "ids of its own")
	s.wantCode(s.try("delete", id, "--queue", url), 1, "no such job")
	s.wantBodies(s.jobs("near"), "here")

	s.must("put", "stray", "x", "--pool", "far")
	s.wantBodies(s.jobs("stray"), "x")
	i.stop()
	s.wantCode(s.try("put", "near", "x"), 3, "not running")
	s.wantBodies(s.jobs("stray"), "x")
}

func TestJobTextCannotDriveTheTerminal(t *testing.T) {
	s := newSite(t)
	s.write("worker.sh", `cat >&2; printf 'bury \302\2332J\342\200\256\n' >&3`)
	s.configure(`pools: {mail: {command: sh worker.sh}}`)
	i := s.run()
	const body = "\x1b]0;title\a\u009b2J\u202e\x7f\r"
	id := strings.TrimSpace(s.wantCode(s.feed(body, "put", "mail"), 0).stdout)
	i.awaitBuried("mail", 1)
	for _, command := range []string{"jobs mail", "show " + id, "buried", "failures"} {
		for _, format := range []string{"", " --json"} {
			if out := s.must(strings.Fields(command + format)...); strings.ContainsAny(out, "\x1b\a\u009b\u202e\x7f\r") ||
				!strings.Contains(out, "2J") {
				s.Errorf("%s%s printed %q", command, format, out)
			}
		}
	}
	s.wantBodies(s.jobs("mail"), body)
	if got := s.must("show", id, "--body"); got != body {
		s.Fatalf("--body printed %q", got)
	}
}

func TestReasonsOnBeanstalkdOutlastRestartsAndStayWithTheirJob(t *testing.T) {
	s := newSite(t).on("beanstalkd")
	s.configure(`pools: {mail: {command: "sh -c 'echo no such user >&2; exit 65'"}}`)
	i := s.run()
	id := s.put("mail", "alice")[0]
	i.awaitBuried("mail", 1)
	i.kill()
	s.wantText(s.must("show", id), "code 65", "no such user")
	s.server.Kill()
	s.server.Start()
	i = s.run()
	s.wantText(s.must("show", id), "code 65", "no such user")
	i.stop()

	// Without its binlog the server counts from 1 again, and another program buries the job with that id.
	s.server.Kill()
	s.wantCode(finish(s.command("sh", "-c", "rm binlog/*")), 0)
	s.server.Start()
	w := s.dial()
	w.send("use mail", "USING")
	w.send("put 1024 0 60 3\r\nbob", "INSERTED "+id)
	w.send("reserve-job "+id, "RESERVED")
	w.send("bury "+id+" 1024", "bob")
	s.await("the job is buried", func() bool { return len(s.jobs("mail", "--state", "buried")) == 1 })
	if job := s.jobs("mail")[0]; job.Reason != "" || job.Stderr != "" {
		s.Fatalf("the new job has the old one's reason: %+v", job)
	}
}
