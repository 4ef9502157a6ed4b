package e2e

import (
	_ "embed"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/beanrow/beanrow/internal/testenv"
	"github.com/beanrow/beanrow/supervisor"
)

func TestPheanstalkLoopsRunFromTheirSupervisordFile(t *testing.T) {
	s := newSite(t).on("beanstalkd")
	s.example("shop")
	s.php("producer.php")
	i := s.run("-c", "before/supervisord.conf")
	i.awaitLog("Reset your password", "Resized teapot.jpg", "Built the sales report", "no mail server answers")
	s.wantText(s.must("supervisorctl", "restart", "images:*"), "images:images_1: started")
	s.must("put", "images", `{"file": "cup.jpg"}`, "--queue", "beanstalkd://"+s.addr)
	i.awaitLog("Resized cup.jpg")
	if status := i.status(); status.Listen != "" || strings.Count(i.log(), "teapot") != 1 {
		t.Fatalf("the bundled queue listens on %q, or a job ran twice", status.Listen)
	}
	i.stop()
}

//go:embed testdata/console.php
var symfonyConsole string

func TestSymfonyMessengerRunsFromASupervisordFile(t *testing.T) {
	s := newSite(t).on("volatile redis")
	if finish(s.command(testenv.Need(t, "php"), "-r", "require 'Symfony/Component/Messenger/autoload.php';")).code != 0 {
		testenv.Missing(t, "php-symfony-messenger")
	}
	s.env = append(s.env, "MESSENGER_TRANSPORT_DSN=redis://"+s.addr+"/mail", "CONSUMERS=2")
	s.write("console", symfonyConsole)
	s.write("messenger.conf", `[program:messenger-consume]
command=php %(here)s/console messenger:consume mail
    --limit=5 --time-limit=3600 --sleep=0.05
numprocs=%(ENV_CONSUMERS)s
process_name=%(program_name)s_%(process_num)02d
environment=CONSUMER=%(program_name)s_%(process_num)02d
startsecs=1
stopwaitsecs=600
autorestart=true`)
	send := func(bodies ...string) {
		s.wantCode(finish(s.command("php", append([]string{"console", "send"}, bodies...)...)), 0)
	}
	send(numbers(30)...)
	i := s.run("-c", "messenger.conf")
	s.awaitLines("runs", 30) // six times the limit, which supervisord takes for failed starts

	send("long")
	s.await("the long message is being handled", func() bool {
		_, err := os.Stat(s.path("busy"))
		return err == nil
	})
	restart := s.start("supervisorctl", "restart", "messenger-consume:*")
	i.awaitPool("messenger-consume", "has new code beside the old worker", func(p supervisor.PoolStatus) bool {
		return p.Generation == 2 && len(inState(p, supervisor.Stopping)) == 1 && len(inState(p, supervisor.Running)) == 1
	})
	send("meanwhile")
	s.awaitLines("runs", 31)
	s.write("go", "")
	restart.wait(0, "messenger-consume:messenger-consume_01: started")
	s.wantEachOnce(s.lines("runs"), slices.Concat(numbers(30), []string{"long", "meanwhile"}))
	if crashes := i.pool("messenger-consume").Counts.Restarts["crash"]; crashes > 0 {
		t.Fatalf("%d crashes", crashes)
	}
	i.stop()
}
