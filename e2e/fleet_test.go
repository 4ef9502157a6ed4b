package e2e

import (
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/beanrow/beanrow/internal/testenv"
)

const streamPool = "name: shop\npools: {q: {command: sh w.sh, mode: stream}}"

// release is a worker that notes its version for each job.
func release(version string) string { return shellLoop(`echo "` + version + ` $body" >> "$SITE/runs"`) }

func TestFleetRestartReachesEachHostAndNamesThoseThatFail(t *testing.T) {
	onEachShared(t, sharedQueues, func(s *shared) {
		const app = "name: shop\npools: {q: {command: sh w.sh, mode: stream, tubes: ['*']}}"
		a, b, c := s.join(release("v1"), app), s.join(release("v1"), app), s.join(release("v1"), app)
		other := s.join(release("other"), "name: blog\npools: {q: {command: sh w.sh, mode: stream, tubes: [blog]}}")
		b.site.awaitHosts(3)
		other.site.awaitHosts(1)

		a.site.write("w.sh", release("v2"))
		b.site.write("w.sh", release("v2"))
		c.site.write("w.sh", "echo no such class >&2; exit 1")
		s.wantCode(b.site.try("restart", "--fleet"), 1, a.label()+": restarted", b.label()+": restarted",
			c.label()+": failed: ", "the old workers stay", "no such class",
			"1 of 3 hosts did not confirm the restart: "+c.label())
		s.wantText(a.site.must("status", "--fleet"), "shop: 3 hosts", a.label(), c.label()+" could not restart")

		c.site.write("w.sh", release("v2"))
		s.wantText(a.site.must("restart", "--fleet", "q"), "3 of 3 hosts restarted")
		a.site.put("q", "x")
		s.awaitLines("runs", 1)
		s.wantLines("runs", "v2 x")
		if generation := other.pool("q").Generation; generation != 1 {
			s.Fatalf("another app is at generation %d", generation)
		}
		backlog := a.awaitDrained("q").Backlog
		if tubes := b.site.must("tubes"); strings.Contains(tubes, "fleet") || backlog.Buried > 0 {
			s.Fatalf("the notes show: %s, %+v", tubes, backlog)
		}
		c.stop()
		a.site.awaitHosts(2)
	})
}

func TestHostThatWasCutOffCatchesUp(t *testing.T) {
	onEachShared(t, []string{"bundled", "volatile beanstalkd", "volatile redis"}, func(s *shared) {
		a := s.join(release("v1"), streamPool)
		link, far := testenv.NewLink(s, s.addr), s.host()
		far.queue = strings.Replace(far.queue, s.addr, link.Addr, 1)
		far.write("w.sh", release("v1"))
		far.configure(streamPool)
		b := far.run()
		a.site.awaitHosts(2)

		link.DropPackets(true)
		s.wantCode(a.site.try("restart", "--fleet", "--timeout", "3s"), 1, b.label()+": no answer; it was last heard")
		s.await("the near host has restarted", func() bool { return a.pool("q").Generation == 2 })
		if s.server != nil { // the order must outlast the queue's own memory too
			s.server.Kill()
			s.server.Start()
		}
		if generation := b.pool("q").Generation; generation != 1 {
			s.Fatalf("the far host is at generation %d", generation)
		}
		link.DropPackets(false)
		link.Cut()
		s.await("the far host has caught up", func() bool { return b.pool("q").Generation == 2 })
		a.site.awaitHosts(2) // the queue has forgotten them
		s.wantText(a.site.must("restart", "--fleet"), "2 of 2 hosts restarted")
		if first, second := a.pool("q").Generation, b.pool("q").Generation; first != 3 || second != 3 {
			s.Fatalf("two orders led to generations %d and %d", first, second)
		}
	})
}

func TestFleetOfUnlikeHostsIsRestartedFromOutside(t *testing.T) {
	s := newShared(t, "redis")
	a := s.join(release("v1"), streamPool)
	b := s.join("exec sleep 600", "name: shop\npools: {web: {command: sh w.sh, mode: daemon}}")
	alone := s.join(release("v1"), "fleet: false\n"+streamPool)
	s.configure(streamPool)
	s.awaitHosts(2)
	s.wantText(s.must("restart", "--fleet", "q"), a.label()+": restarted", b.label()+": skipped", "1 of 2 hosts restarted")
	s.wantCode(s.try("restart", "--fleet", "typo"), 1, `no host has a pool or group "typo"`)
	s.wantCode(alone.site.try("restart", "--fleet"), 2, "fleet: false")

	// A host that crashed is replaced on the list by its successor, which has no need of the orders before it.
	a.kill()
	s.wantCode(s.try("restart", "--fleet", "--timeout", "2s", "q"), 1, "no answer")
	a = a.site.run()
	s.await("the host has answered", func() bool {
		hosts := s.must("status", "--fleet")
		return strings.Contains(hosts, a.label()) && strings.Count(hosts, "skipped") == 2 &&
			strings.Contains(hosts, "2 hosts")
	})
	if first, second := a.pool("q").Generation, alone.pool("q").Generation; first != 1 || second != 1 {
		s.Fatalf("generations %d and %d", first, second)
	}

	s.configure("pools: {q: {command: cat}}")
	s.wantCode(s.try("restart", "--fleet"), 2, "name: shop")
	s.configure("schedules: {tick: {every: 1s, one_host: true, tube: q}}")
	s.wantCode(s.try("check"), 2, "one_host", "name: shop")
	s.configure("name: default")
	s.wantCode(s.try("restart", "--fleet"), 1, "no host answered")
	s.server.Kill()
	s.wantCode(s.try("restart", "--fleet"), 1, "cannot give the order", s.addr)
}

func TestScheduleFiresOnOneHostAndOutlivesIt(t *testing.T) {
	onEachShared(t, sharedQueues, func(s *shared) {
		const script = `echo "$(date +%s) $HOST" >> "$SITE/runs"`
		const schedule = "name: shop\nschedules: {tick: {every: 1s, one_host: true, command: sh w.sh}}"
		if strings.Contains(s.queue, "listen") {
			s.join("", "pools: {idle: {command: 'true'}}")
		}
		var hosts []*instance
		for range 3 {
			hosts = append(hosts, s.join(script, "log: {level: debug}\n"+schedule))
		}
		s.await("hosts have yielded to others", func() bool {
			return strings.Count(hosts[0].log()+hosts[1].log()+hosts[2].log(), "another host has fired it") >= 6
		})
		hosts[0].stop()
		hosts[1].stop()
		if len(s.servers) == 2 && strings.Contains(s.queue, "beanstalkd") {
			s.servers[0].Kill()
		}
		s.awaitLines("runs", len(s.lines("runs"))+2)
		hosts[2].stop()

		// A run may start late, but there cannot be more of them than seconds.
		runs := s.lines("runs")
		second := func(line string) int {
			n, _ := strconv.Atoi(strings.Fields(line)[0])
			return n
		}
		if seconds := second(runs[len(runs)-1]) - second(runs[0]) + 2; len(runs) > seconds {
			s.Fatalf("runs %q", runs)
		}
	})
}

func TestSharedScheduleDoesNotOverlapAcrossHosts(t *testing.T) {
	onEachShared(t, []string{"beanstalkd", "redis"}, func(s *shared) {
		const script = `echo "$HOST" >> "$SITE/runs"; until [ -e "$SITE/end" ]; do sleep 0.02; done`
		const schedules = `name: shop
schedules:
  slow: {every: 1s, one_host: true, command: sh w.sh}
  unworked: {every: 1s, one_host: true, tube: unworked}`
		a := s.join(script, schedules)
		s.awaitLines("runs", 1)
		s.await("the job is put", func() bool { return !a.status().Schedules[1].Last.IsZero() })
		a.signal(syscall.SIGTERM) // it fires no more, and waits for its command
		b := s.join(script, schedules)
		s.await("the other host has skipped both", func() bool {
			schedules := b.status().Schedules
			return schedules[0].Skipped > 0 && schedules[1].Skipped > 0
		})
		s.wantLines("runs", "1")
		if jobs := b.site.must("export", "unworked"); strings.Count(jobs, "\n") != 1 {
			s.Fatalf("the tube has:\n%s", jobs)
		}
		s.write("end", "")
	})
}

func TestHostsWithOnlyLaravelPoolsMeetOnTheAppsQueue(t *testing.T) {
	onEach(t, externalQueues, func(s *site) {
		l := installLaravel(s, ".")
		s.queue = "name: shop\n"
		a := l.work("")
		twin := *s // the same app, under another supervisor
		twin.dir = s.path("twin")
		twin.env = append(slices.Clone(s.env), "BEANROW_STATE_DIR="+twin.path("state"))
		twin.configure("pools: {q: {mode: laravel, command: php artisan queue:work, directory: ..}}")
		b := twin.run()
		s.awaitHosts(2)
		s.wantText(s.must("restart", "--fleet"), "2 of 2 hosts restarted")
		if first, second := a.pool("q").Generation, b.pool("q").Generation; first != 2 || second != 2 {
			s.Fatalf("generations %d and %d", first, second)
		}
	})
}

func TestSharedScheduleWaitsUntilALaravelPoolNamesTheQueue(t *testing.T) {
	s := newSite(t)
	s.configure(`name: shop
pools: {q: {mode: laravel, command: php artisan queue:work}}
schedules: {tick: {every: 1s, one_host: true, tube: ticks}}`)
	s.run().awaitLog("pool q has not booted")
	s.wantCode(s.try("export", "ticks"), 0, "exported 0 jobs")
}
