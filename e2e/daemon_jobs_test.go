package e2e

import (
	"testing"

	"github.com/beanrow/beanrow/supervisor"
)

// The workers handle no signal, like most hand-written loops. The one that takes the slow job is the first to go.
func TestDaemonPoolShrinksOnlyWhenNoWorkerHoldsAJob(t *testing.T) {
	s := newSite(t).on("beanstalkd")
	s.write("loop.php", `<?php
while (getenv('BEANROW_SLOT') != 2) sleep(60);
$queue = stream_socket_client("tcp://$argv[1]");
function ask($line) { fwrite($GLOBALS['queue'], "$line\r\n"); return explode(' ', fgets($GLOBALS['queue'])); }
while ($id = ask('reserve')[1]) {
	if (fgets($queue) === "slow\r\n") {
		file_put_contents('runs', "began\n", FILE_APPEND);
		sleep(4);
		file_put_contents('runs', "ended\n", FILE_APPEND);
	}
	ask("delete $id");
}`)
	s.daemons("  d: {command: php loop.php " + s.addr + ", tubes: default, numprocs: {min: 1, max: 3}, target_wait: 0.5}")
	i := s.run()
	s.put("default", append(numbers(20), "slow")...)
	s.awaitLines("runs", 1)
	i.awaitPool("d", "has shrunk", func(p supervisor.PoolStatus) bool { return len(p.Workers) == 1 })
	s.wantLines("runs", "began", "ended")
}

func TestStopasgroupReachesAWorkerBehindAWrapper(t *testing.T) {
	s := newSite(t)
	s.write("d.sh", daemon)
	s.write("wrapper.sh", "trap : TERM; sh d.sh; echo cleaned up >> runs")
	s.write("s.conf", "[program:d]\ncommand=sh wrapper.sh\nstartsecs=0\nstopasgroup=true\nstopwaitsecs=3600\n")
	i := s.run("-c", "s.conf")
	s.awaitEvents("started", 1)
	i.stop()
	s.wantText(s.read("runs"), "stopped d/0", "cleaned up")
}

// The listener ends at the signal, and the child that runs its job would too.
func TestStopLetsQueueListenFinishItsJob(t *testing.T) {
	l := newLaravel(t, "redis")
	l.configure("pools: {q: {mode: daemon, command: php artisan queue:listen --sleep=1}}")
	l.probe("j|sleep 2")
	i := l.run()
	l.awaitStory("j", "run 1")
	i.stop()
	l.awaitStory("j", "run 1, slept")
	l.wantText(l.read("journal"), "JobProcessed")
}

func TestScheduledCommandOverlapsOnlyIfAllowed(t *testing.T) {
	s := newSite(t)
	s.write("artisan", `echo >> "$BEANROW_SCHEDULE"; until [ -e go ]; do sleep 0.05; done`)
	s.configure(`name: shop
schedules:
  laravel: {every: 1s, command: sh artisan schedule:run, overlap: true}
  shared: {every: 1s, command: sh artisan schedule:run, overlap: true, one_host: true}
  serial: {every: 1s, command: sh artisan schedule:run}`)
	i := s.run()
	s.await("two have fired again", func() bool {
		return len(s.read("laravel")) > 1 && len(s.read("shared")) > 1 && i.status().Schedules[2].Skipped > 0
	})
	if runs := len(s.read("serial")); runs > 1 {
		t.Fatalf("%d runs overlap", runs)
	}
	s.write("go", "")
}
