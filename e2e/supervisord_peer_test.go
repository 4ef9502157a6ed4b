package e2e

import (
	"strings"
	"syscall"
	"testing"

	"github.com/beanrow/beanrow/internal/testenv"
)

const (
	witness = `printf '[%s]' "$@"; pwd; umask
env | grep -E '^(A|B|SUPERVISOR_(ENABLED|GROUP_NAME|PROCESS_NAME))=' | sort
trap 'echo interrupted; exit' INT
echo ready >&2
while :; do sleep 0.1; done`
	witnessed = `[supervisord]
nodaemon=true
environment=B="b b"
[program:w]
command=sh "%(here)s/witness.sh" 'a b' %(process_num)02d 50%%
numprocs=2
numprocs_start=3
process_name=w_%(process_num)d
directory=/
umask=027
environment=A="x,%(process_num)d"
stopsignal=INT
redirect_stderr=true
stdout_logfile=%(process_num)d.log
[group:g]
programs=w`
)

func TestProgramsSeeTheSameUnderBothSupervisors(t *testing.T) {
	s := newSite(t)
	s.write("supervisord.conf", witnessed)
	s.write("witness.sh", witness)
	logsUnder := func(folder, program string, args ...string) string {
		s.write(folder+"/.keep", "")
		command := s.command(program, append(args, "-c", s.path("supervisord.conf"))...)
		command.Dir = s.path(folder)
		logs := func() string { return s.read(folder+"/3.log") + s.read(folder+"/4.log") }
		running := s.spawn(command)
		s.await("both programs are ready", func() bool { return strings.Count(logs(), "ready") == 2 })
		running.signal(syscall.SIGTERM)
		running.wait(0)
		return logs()
	}
	want := logsUnder("theirs", testenv.Need(t, "supervisord"))
	s.wantText(want, "[a b][04][50%]/\n0027\nA=x,4\n", "interrupted")
	if got := logsUnder("ours", binary, "run"); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}
