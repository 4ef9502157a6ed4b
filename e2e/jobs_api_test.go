package e2e

import (
	"testing"

	"github.com/beanrow/beanrow/internal/jobs"
	"github.com/beanrow/beanrow/queue"
	"github.com/beanrow/beanrow/supervisor"
)

func TestFailuresAreRecordedAndGroupedByReason(t *testing.T) {
	onEach(t, allQueues, func(s *site) {
		s.write("worker.sh", `read body; echo "about $body" >&2; [ "$body" = signal ] && kill -9 $$; exit "$body"`)
		s.configure(`pools: {mail: {command: sh worker.sh, retry: {attempts: 2, backoff: 0}}}`)
		i := s.run()
		s.put("mail", "65", "65", "signal")
		var failures []supervisor.Failure
		s.await("four runs have failed", func() bool {
			failures, _ = i.client.Failures(s.Context(), jobs.FailureFilter{})
			return len(failures) == 4
		})
		if f := failures[0]; f.Fate != supervisor.Buried || f.Signal != 9 || f.ExitCode != nil || f.Attempt != 2 ||
			f.Pool != "mail" || f.Tube != "mail" || f.Stderr != "about signal\n" {
			s.Fatalf("the last failure is %+v", f)
		}
		if f := failures[1]; f.Fate != supervisor.Retried || f.Attempt != 1 || f.ID != failures[0].ID {
			s.Fatalf("the failure before it is %+v", f)
		}
		if f := failures[3]; f.Fate != supervisor.Buried || f.ExitCode == nil || *f.ExitCode != 65 {
			s.Fatalf("the first failure is %+v", f)
		}
		reasons, err := i.client.Reasons(s.Context(), jobs.Place{}, "")
		s.check(err)
		if g := reasons.Groups; len(g) != 2 || reasons.Grouped != 3 || g[0].Count != 2 || g[0].Reason != failures[3].Reason ||
			*g[0].Example.Body != "65" {
			s.Fatalf("the groups are %+v", reasons)
		}
		purged, err := i.client.Purge(s.Context(), jobs.Selection{
			Tube: "mail", States: []queue.State{queue.Buried}, Reason: &reasons.Groups[0].Reason,
		}, func(jobs.Progress) {})
		s.check(err)
		if left := i.pool("mail").Backlog.Buried; purged.Count != 2 || left != 1 {
			s.Fatalf("purged %d of a group of 2, and left %d", purged.Count, left)
		}
	})
}
