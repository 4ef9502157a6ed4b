package e2e

import (
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/beanrow/beanrow/internal/testenv"
	"github.com/beanrow/beanrow/supervisor"
)

// holding is a worker for any host. It notes each start and end, and a job whose body starts with "held" lasts until
// the file "end" is written.
var holding = shellLoop(`echo "$body" >> "$SITE/runs"
case $body in held*) until [ -e "$SITE/end" ]; do sleep 0.02; done;; esac
echo "$body" >> "$SITE/done"`)

func series(prefix string, count int) (bodies []string) {
	for n := range count {
		bodies = append(bodies, fmt.Sprint(prefix, n))
	}
	return bodies
}

// wantOnce checks that a file has these lines in any order, and no other.
func (s *site) wantOnce(name string, want ...[]string) {
	s.Helper()
	got, all := s.lines(name), slices.Concat(want...)
	slices.Sort(got)
	if slices.Sort(all); !slices.Equal(got, all) {
		s.Fatalf("%s has %q, want %q", name, got, all)
	}
}

func TestNoJobIsLostWhenOneOfThreeHostsIsKilled(t *testing.T) {
	onEachShared(t, sharedQueues, func(s *shared) {
		pool := "pools: {q: {command: sh w.sh, mode: stream, numprocs: 2}}"
		if strings.Contains(s.queue, "redis") {
			s.queue = strings.TrimSpace(s.queue) + "?lease=4s\n"
		}
		a, _, c := s.join(holding, pool), s.join(holding, pool), s.join(holding, pool)
		held, rest := series("held", 6), series("job", 200)
		a.site.put("q", held...)
		s.awaitLines("runs", len(held))
		a.site.put("q", rest...)
		c.kill()
		s.write("end", "")
		s.awaitLines("done", len(held)+len(rest))
		if backlog := a.awaitDrained("q").Backlog; backlog.Buried > 0 {
			s.Fatalf("backlog %+v", backlog)
		}
		s.wantOnce("done", held, rest)
		if repeats := len(s.lines("runs")) - len(held) - len(rest); repeats != 2 {
			s.Fatalf("%d runs were repeated; the killed host had 2 jobs", repeats)
		}
	})
}

func TestWorkGoesOnThroughASentinelFailover(t *testing.T) {
	s := newShared(t, "sentinel")
	master, replica, sentinel := s.servers[0], s.servers[1], s.servers[2]
	a, b := s.join(holding, streamPool), s.join(holding, streamPool)
	a.site.awaitHosts(2)
	held, before, after := series("held", 2), series("before", 20), series("after", 20)
	a.site.put("q", held...)
	s.awaitLines("runs", len(held))
	a.site.put("q", before...)
	s.await("the replica has all jobs", func() bool { return testenv.RedisCLI(s, replica, "llen", "q") == "20" })

	testenv.KillMaster(s, sentinel, master)
	s.write("end", "") // the verdicts have to wait for the new master
	s.awaitLines("done", len(held)+len(before))
	b.site.put("q", after...)
	s.awaitLines("done", len(held)+len(before)+len(after))
	first, second := a.awaitDrained("q").Counts, b.awaitDrained("q").Counts
	s.wantOnce("runs", held, before, after)
	if first.LostLeases+second.LostLeases > 0 {
		s.Fatalf("counts %+v and %+v", first, second)
	}
	s.wantText(testenv.RedisCLI(s, replica, "role"), "master")
	s.wantText(a.site.must("restart", "--fleet"), "2 of 2 hosts restarted")
}

func TestClusterNodeThatIsDownHoldsUpOnlyItsTubes(t *testing.T) {
	s := newShared(t, "cluster")
	tubes := []string{"b", "c", "a"} // one on each node
	i := s.join(holding, "pools: {q: {command: sh w.sh, mode: stream, numprocs: 2, tubes: [b, c, a]}}")
	for n, tube := range tubes {
		testenv.RedisCLI(s, s.servers[n], "lpush", tube, tube)
	}
	s.awaitLines("runs", len(tubes))
	i.awaitDrained("q")

	s.servers[0].Signal(syscall.SIGSTOP)
	i.awaitState("q", supervisor.Degraded)
	i.site.put("a", "meanwhile")
	s.awaitLines("runs", len(tubes)+1)
	s.servers[0].Signal(syscall.SIGCONT)
	i.awaitState("q", supervisor.Running)
	i.site.put("b", "later")
	i.awaitDrained("q")
	s.wantOnce("runs", tubes, []string{"meanwhile", "later"})
}

func TestShardThatIsDownHoldsUpOnlyItsJobs(t *testing.T) {
	s := newShared(t, "shards")
	down := s.servers[0]
	i := s.join(holding, "name: shop\npools: {q: {command: sh w.sh, mode: stream, numprocs: 4}}")
	i.site.awaitHosts(1)
	held, meanwhile := series("held", 2), series("meanwhile", 20)
	s.wantText(strings.Join(i.site.put("q", held...), " "), "@"+down.Addr, "@"+s.servers[1].Addr)
	s.awaitLines("runs", len(held))

	down.Kill()
	i.awaitLog("a shard is down")
	i.site.put("q", meanwhile...)
	s.awaitLines("done", len(meanwhile))
	s.await("status names the shard", func() bool { return strings.Contains(i.pool("q").Reason, down.Addr) })
	s.wantText(i.site.must("restart", "--fleet"), "1 of 1 host restarted")

	down.Start()
	i.awaitLog("a shard is back")
	s.write("end", "")
	if pool := i.awaitDrained("q"); pool.Counts.LostLeases > 0 {
		s.Fatalf("counts %+v", pool.Counts)
	}
	s.wantOnce("runs", held, meanwhile)
}

func TestLinkThatDropsPacketsIsNoticedAndOutlived(t *testing.T) {
	onEachShared(t, externalQueues, func(s *shared) {
		link := testenv.NewLink(s, s.addr)
		s.queue = strings.Replace(s.queue, s.addr, link.Addr, 1)
		i := s.join(holding, streamPool)
		i.awaitDrained("q")
		link.DropPackets(true)
		if backlog := i.awaitState("q", supervisor.Degraded).Backlog; backlog != nil && !backlog.Stale {
			s.Fatal("old counts pass for fresh ones")
		}
		link.DropPackets(false) // the old connections have lost bytes, and nobody has told either end
		i.awaitState("q", supervisor.Running)
		i.site.put("q", "x")
		i.awaitDrained("q")
		s.wantLines("runs", "x")
	})
}
