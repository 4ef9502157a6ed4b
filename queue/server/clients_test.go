package server

import (
	"net"
	"os/exec"
	"testing"
	"time"

	"github.com/beanstalkd/go-beanstalk"

	"github.com/beanrow/beanrow/internal/testenv"
	"github.com/beanrow/beanrow/queue/bundled"
)

func TestPheanstalkAndBeaneaterWork(t *testing.T) {
	t.Parallel()
	for program, script := range map[string]string{"php": "testdata/client.php", "ruby": "testdata/client.rb"} {
		t.Run(program, func(t *testing.T) {
			t.Parallel()
			_, port, _ := net.SplitHostPort(start(t, bundled.Options{}).addr.String())
			const want = `[true,1,"mail.high",2,1,1,["default","mail.high"]]`
			if got, err := exec.Command(testenv.Need(t, program), script, port).CombinedOutput(); string(got) != want {
				t.Fatalf("got %s, %v; want %s", got, err, want)
			}
		})
	}
}

func TestGoBeanstalkWorks(t *testing.T) {
	t.Parallel()
	conn := beanstalk.NewConn(start(t, bundled.Options{}).dial())
	tube := beanstalk.NewTube(conn, "mail.high")
	put, err := tube.Put([]byte("żółw\r\n"), 5, 0, time.Minute)
	must(t, err)
	id, body, err := beanstalk.NewTubeSet(conn, "mail.high").Reserve(time.Minute)
	if err != nil || id != put || string(body) != "żółw\r\n" {
		t.Fatalf("got %d, %q, %v", id, body, err)
	}
	must(t, conn.Bury(id, 7))
	must(t, conn.KickJob(id))
	if stats, err := conn.StatsJob(id); err != nil || stats["tube"] != "mail.high" || stats["kicks"] != "1" {
		t.Fatalf("got %v, %v", stats, err)
	}
	must(t, conn.Delete(id))
}
