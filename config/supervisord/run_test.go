package supervisord

import (
	"os"
	"os/exec"
	"path/filepath"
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
	supervisord, beanrow := testenv.Need(t, "supervisord"), filepath.Join(t.TempDir(), "beanrow")
	build := exec.CommandContext(t.Context(), "go", "build", "-o", beanrow, "../../cmd/beanrow")
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	path := file(t, witnessed)
	write(t, filepath.Join(filepath.Dir(path), "witness.sh"), witness)

	logsUnder := func(program string, args ...string) string {
		command := exec.CommandContext(t.Context(), program, append(args, "-c", path)...)
		command.Dir, command.Stderr = t.TempDir(), t.Output()
		command.Cancel = func() error { return command.Process.Signal(syscall.SIGTERM) }
		logs := func() string {
			first, _ := os.ReadFile(filepath.Join(command.Dir, "3.log"))
			second, _ := os.ReadFile(filepath.Join(command.Dir, "4.log"))
			return string(first) + string(second)
		}
		if err := command.Start(); err != nil {
			t.Fatal(err)
		}
		testenv.Eventually(t, "both programs are ready", func() bool { return strings.Count(logs(), "ready") == 2 })
		equal(t, command.Cancel(), nil)
		equal(t, command.Wait(), nil)
		return logs()
	}
	want := logsUnder(supervisord)
	contains(t, want, "[a b][04][50%]/\n0027\nA=x,4\n", "interrupted")
	got := logsUnder(beanrow, "run", "--state-dir", "state")
	equal(t, got, want)
}
