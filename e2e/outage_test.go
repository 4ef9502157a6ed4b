package e2e

import (
	"strings"
	"syscall"
	"testing"

	"github.com/beanrow/beanrow/internal/testenv"
	"github.com/beanrow/beanrow/supervisor"
)

var externalQueues = []string{"beanstalkd", "redis"}

func TestQueueThatIsDownAtStartOrLaterIsWaitedFor(t *testing.T) {
	onEach(t, externalQueues, func(s *site) {
		s.write("w.sh", shellLoop(`echo "$body" >> runs`))
		s.configure("pools: {q: {command: sh w.sh, mode: stream, numprocs: 3}}")
		s.server.Kill()
		i := s.run()
		before := pids(i.awaitPool("q", "has booted", func(p supervisor.PoolStatus) bool {
			return len(inState(p, "idle")) == 3
		}))
		for n, body := range []string{"first", "second"} {
			s.wantText(i.awaitState("q", supervisor.Degraded).Reason, "the queue is unavailable")
			s.wantCode(s.try("health"), 1)
			s.wantCode(s.try("put", "q", "refused"), 1, s.addr)
			s.server.Start()
			i.awaitState("q", supervisor.Running)
			s.put("q", body)
			s.awaitLines("runs", n+1)
			if after := pids(i.awaitDrained("q")); after[0] != before[0] {
				s.Fatalf("workers %v, were %v", after, before)
			}
			s.server.Kill()
		}
		i.stop()
		s.wantLines("runs", "first", "second")
	})
}

func TestFrozenQueueIsNoticedAndShutdownStillWorks(t *testing.T) {
	onEach(t, externalQueues, func(s *site) {
		s.write("w.sh", heldLoop)
		s.configure("pools: {q: {command: sh w.sh, mode: stream, numprocs: 2}}")
		i := s.run()
		s.put("q", "a")
		s.awaitLines("runs", 1)
		s.server.Signal(syscall.SIGSTOP)
		s.write("end-a", "")
		i.awaitState("q", supervisor.Degraded)
		i.stop()
		i.awaitLog("it may run again")
	})
}

func TestJobIsTakenBackWhenTheQueueRestartsUnderIt(t *testing.T) {
	onEach(t, externalQueues, func(s *site) {
		s.write("w.sh", heldLoop)
		s.configure("pools: {q: {command: sh w.sh, mode: stream, numprocs: 3}}")
		i := s.run()
		s.put("q", "a")
		s.awaitLines("runs", 1)
		s.server.Kill()
		i.awaitState("q", supervisor.Degraded)
		s.server.Start()
		i.awaitState("q", supervisor.Running)
		s.write("end-b", "")
		s.put("q", "b")
		s.awaitLines("runs", 2)
		s.write("end-a", "")
		if pool := i.awaitDrained("q"); pool.Counts.Done != 2 || pool.Counts.LostLeases != 0 {
			s.Fatalf("counts %+v", pool.Counts)
		}
		s.wantLines("runs", "a", "b")
	})
}

func TestQueueThatRestartsEmptyLosesNoOtherJob(t *testing.T) {
	onEach(t, []string{"volatile beanstalkd", "volatile redis"}, func(s *site) {
		s.write("w.sh", heldLoop)
		s.configure("pools: {q: {command: sh w.sh, mode: stream}}")
		i := s.run()
		s.put("q", "a")
		s.awaitLines("runs", 1)
		s.server.Kill()
		s.server.Start()
		s.write("end-b", "")
		s.await("a new job is put", func() bool { return s.try("put", "q", "b").code == 0 }) // on beanstalkd, with a's id
		s.write("end-a", "")
		s.awaitLines("runs", 2)
		if pool := i.awaitDrained("q"); pool.Counts.LostLeases != 1 {
			s.Fatalf("counts %+v", pool.Counts)
		}
		s.wantLines("runs", "a", "b")
	})
}

func TestScheduleDoesNotPileUpJobsOnAFrozenQueue(t *testing.T) {
	onEach(t, externalQueues, func(s *site) {
		s.configure("schedules: {tick: {every: 1s, tube: unworked}}")
		i := s.run()
		s.await("the job is put", func() bool { return !i.status().Schedules[0].Last.IsZero() })
		s.server.Signal(syscall.SIGSTOP)
		i.awaitLog("cannot put its job yet")
		s.server.Signal(syscall.SIGCONT)
		s.await("the firing is over", func() bool { return !i.status().Schedules[0].Running })
		if jobs := s.jobs("unworked"); len(jobs) != 1 {
			s.Fatalf("the tube has %d jobs", len(jobs))
		}
	})
}

func TestScheduleThatCannotSeeItsLastJobPutsNoOther(t *testing.T) {
	s := newSite(t).on("beanstalkd")
	link := testenv.NewLink(s, s.addr)
	s.queue = strings.Replace(s.queue, s.addr, link.Addr, 1)
	s.configure("schedules: {tick: {every: 1s, tube: unworked}}")
	link.CutInsteadOf("peek 1\r\n")
	i := s.run()
	s.await("a firing is skipped", func() bool { return i.status().Schedules[0].Skipped > 0 })
	if jobs := s.jobs("unworked"); len(jobs) != 1 {
		s.Fatalf("the tube has %d jobs", len(jobs))
	}
	i.awaitLog("cannot put its job yet")
}
