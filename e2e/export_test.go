package e2e

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/beanrow/beanrow/internal/jobs"
	"github.com/beanrow/beanrow/internal/testenv"
)

// essence is what a move must keep of some jobs, in an order that no queue changes.
func essence(list []jobs.Job, withPriority bool) (texts []string) {
	for _, job := range list {
		if !withPriority {
			job.Priority = 1024
		}
		minutes := int(job.Delay/600 + 0.5)
		texts = append(texts, fmt.Sprintf("%s %d %d %q %q %q", job.State, job.Priority, minutes, job.Reason, job.Stderr,
			job.Bytes()))
	}
	slices.Sort(texts)
	return texts
}

func TestExportMovesABacklogBetweenEachPairOfQueues(t *testing.T) {
	s := newSite(t)
	s.configure("")
	s.run()
	urls := map[string]string{
		"bundled": "bundled", "beanstalkd": "beanstalkd://" + testenv.Beanstalkd(t).Addr,
		"redis": "redis://" + testenv.Redis(t).Addr,
	}
	everyByte := make([]byte, 256)
	for i := range everyByte {
		everyByte[i] = byte(i)
	}
	input := fmt.Sprintf(`{"body": "twin", "priority": 7}
		{"body": "twin", "priority": 4294967295}
		{"body": ""}
		{"body": "a\r\n\u0000<é>\u2028 "}
		{"body_base64": %[1]q, "priority": 0, "delay_seconds": 3600}
		{"body_base64": %[1]q, "priority": 9, "state": "buried", "reason": "no user", "stderr": "line 1\nline 2\n"}`,
		base64.StdEncoding.EncodeToString(everyByte))
	s.wantCode(s.feed(input, "put", "model", "--jsonl"), 0)
	model := s.jobs("model")
	if !slices.ContainsFunc(model, func(j jobs.Job) bool {
		return j.State == "delayed" && j.Priority == 0 && j.Delay > 3000 && bytes.Equal(j.Bytes(), everyByte)
	}) {
		s.Fatalf("the delayed job is not among %+v", model)
	}
	s.wantCode(s.feed(input, "put", "refused", "--jsonl", "--queue", urls["redis"]),
		1, "line 1", "no priorities", "0 jobs")

	// Redis has no priorities.
	put := func(lines, tube, queue string) {
		args := []string{"put", tube, "--jsonl", "--queue", urls[queue]}
		if queue == "redis" {
			args = append(args, "--priority", "1024")
		}
		s.wantCode(s.feed(lines, args...), 0, "put 6 jobs")
	}
	for _, from := range allQueues {
		put(input, "old", from)
		exported := s.must("export", "old", "--queue", urls[from])
		for _, to := range allQueues {
			put(exported, from, to)
			got, want := essence(s.jobs(from, "--queue", urls[to]), true), essence(model, from != "redis" && to != "redis")
			if !slices.Equal(got, want) {
				s.Errorf("from %s to %s:\n%s\nwant:\n%s", from, to, strings.Join(got, "\n"), strings.Join(want, "\n"))
			}
		}
	}
}

func TestPutStopsAtTheFirstBadLineAndSaysWhere(t *testing.T) {
	s := newSite(t)
	s.configure("")
	s.run()
	s.wantCode(s.feed("\ufeff"+`{"tube": "a", "body": "1"}`+"\r\n\r\n"+`{"tube": "b", "body": {"to": 7}}
		{"tube": "a", "bdoy": "3"}
		{"tube": "a", "body": "4"}`, "put", "--jsonl"), 1, "line 4", "bdoy", "2 jobs were put")
	s.wantBodies(s.jobs("a"), "1")
	s.wantBodies(s.jobs("b"), `{"to": 7}`)
	s.wantCode(s.feed(`{"body": "1"}`, "put", "--jsonl"), 1, `"tube" is missing`)
}

func TestExportLeavesOutRunningJobsAndSaysSo(t *testing.T) {
	s := newSite(t)
	s.configure("")
	s.run()
	s.put("default", "running", "waiting")
	s.dial().send("reserve", "RESERVED")
	out := s.wantCode(s.try("export", "default"), 0, "left out 1 job", `"waiting"`).stdout
	if strings.Count(out, "\n") != 1 {
		s.Fatalf("exported:\n%s", out)
	}
}
