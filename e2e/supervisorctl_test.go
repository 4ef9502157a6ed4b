package e2e

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/beanrow/beanrow/internal/testenv"
)

// twins run one file under supervisord and under beanrow.
type twins struct {
	*site
	theirs, ours *background
	original     func(line string) result // the real supervisorctl
}

func newTwins(t *testing.T, programs string) twins {
	testenv.Need(t, "supervisord")
	w := twins{site: newSite(t)}
	w.check(os.Symlink(binary, w.path("supervisorctl")))
	w.write("talk.sh", `trap 'echo hup' HUP; echo "out of $SUPERVISOR_PROCESS_NAME"; echo err >&2
		while :; do sleep 0.2; done`)
	w.program(programs)
	w.theirs = w.spawn(w.command("supervisord", "-c", "supervisord.conf"))
	w.Cleanup(func() { // a kill would leave its programs running
		_ = w.theirs.cmd.Process.Signal(syscall.SIGTERM)
		<-w.theirs.done
	})
	w.ours = w.run("-c", "supervisord.conf").background
	w.original = w.startOriginal()
	w.settle()
	return w
}

//go:embed testdata/supervisorctl.py
var supervisorctlDriver string

func (w twins) startOriginal() func(line string) result {
	driver := w.command("/usr/bin/python3", "-c", supervisorctlDriver) // the Python that has Debian's packages
	lines, err := driver.StdinPipe()
	w.check(err)
	answers, err := driver.StdoutPipe()
	w.check(err)
	w.spawn(driver)
	decoder := json.NewDecoder(answers)
	return func(line string) result {
		var answer struct {
			Stdout string
			Code   int
		}
		fmt.Fprintln(lines, line)
		w.check(decoder.Decode(&answer))
		return result{stdout: answer.Stdout, code: answer.Code}
	}
}

func (w twins) program(programs string) {
	w.write("supervisord.conf", `[supervisord]
nodaemon=true
logfile=%(here)s/supervisord.log
childlogdir=%(here)s
[unix_http_server]
file=%(here)s/s
[supervisorctl]
serverurl=unix://%(here)s/s
[rpcinterface:supervisor]
supervisor.rpcinterface_factory=supervisor.rpcinterface:make_main_rpcinterface
`+programs)
}

func (w twins) beanrow(line string) result {
	return finish(w.command(w.path("supervisorctl"), strings.Fields("-c supervisord.conf "+line)...))
}

// settle waits until no process of either is between two states.
func (w twins) settle() {
	w.Helper()
	unsettled := regexp.MustCompile(`STARTING|BACKOFF|STOPPING|no such file|refused|error:`)
	for _, ctl := range []func(string) result{w.original, w.beanrow} {
		w.await("the processes have settled", func() bool {
			status := ctl("status").stdout
			return strings.Contains(status, "RUNNING") && !unsettled.MatchString(status)
		})
	}
}

var varying = regexp.MustCompile(
	`(?m)pid \d+, uptime 0:\d\d:\d\d$|^[1-9]\d*$|[A-Z][a-z]{2} \d\d \d\d:\d\d [AP]M$|(FATAL     ).+`)

// same runs command lines against both, and wants the same output and exit code.
func (w twins) same(lines ...string) {
	w.Helper()
	for _, line := range lines {
		answer := make(chan result)
		go func() { answer <- w.beanrow(line) }()
		want, got := w.original(line), <-answer
		shape := func(r result) string {
			text := varying.ReplaceAllString(r.stdout, "$1...")
			lines := strings.Split(text, "\n")
			if strings.HasPrefix(text, "Error: ") {
				lines = lines[:1] // supervisorctl goes on with its help
			} else if strings.Contains(line, "start") || strings.HasPrefix(line, "stop") {
				slices.Sort(lines) // supervisord reports them as they finish
			}
			return fmt.Sprintf("%s\nexit %d", strings.Join(lines, "\n"), r.code)
		}
		if shape(got) != shape(want) {
			w.Errorf("%s: got exit %d and\n%s%s\nwant exit %d and\n%s",
				line, got.code, got.stdout, got.stderr, want.code, want.stdout)
		}
	}
}

const talkers = `[program:solo]
command=sh talk.sh
startsecs=0
[program:many]
command=sh talk.sh
numprocs=2
process_name=%(program_name)s_%(process_num)02d
startsecs=0
[program:a-program-with-a-long-name]
command=sh talk.sh
autostart=false
startsecs=0
[program:b]
command=sh talk.sh
startsecs=0
[group:both]
programs=a-program-with-a-long-name,b
`

func TestSupervisorctlShowsWhatTheRealOneShows(t *testing.T) {
	w := newTwins(t, talkers)
	w.await("both have printed", func() bool {
		return strings.Contains(w.original("tail many:many_01 stderr").stdout, "err") &&
			strings.Contains(w.beanrow("tail many:many_01 stderr").stdout, "err")
	})
	w.same("status", "status solo many:*", "status both: many:many_01", "status many b nope:* solo", "pid", "pid all",
		"pid solo both:a-program-with-a-long-name", "pid nope", "tail many:many_01", "tail -5 many:many_01",
		"tail many:many_01 stderr", "tail nope", "tail solo sideways", "tail -x solo", "frobnicate now", "start", "stop",
		"reread now")
	w.wantCode(w.beanrow("pid"), 0, fmt.Sprintln(w.ours.cmd.Process.Pid))
	w.wantCode(w.beanrow("maintail -100000"), 0, "beanrow is starting")

	follower := w.start("supervisorctl", "tail", "-f", "solo")
	follower.awaitLog("==> Press Ctrl-C to exit <==\nout of solo\n")
	w.same("signal HUP solo both:*", "signal NOPE solo", "signal 1 both:a-program-with-a-long-name", "signal hup nope:*")
	follower.awaitLog("hup\n")

	w.same("shutdown")
	w.theirs.wait(0)
	w.ours.wait(0)
	for _, line := range []string{"status", "restart all", "update", "shutdown"} {
		w.wantCode(w.beanrow(line), w.original(line).code, "not running")
	}
}

func TestSupervisorctlStartsAndStopsAsTheRealOneDoes(t *testing.T) {
	w := newTwins(t, talkers)
	w.same("stop solo many:many_00", "stop solo nope", "status", "start solo many:*", "start solo", "start nope:*",
		"stop nope:*", "restart both:*", "restart many:many_01 nope", "stop all", "status", "restart solo", "start all")
	before := strings.Fields(w.beanrow("pid all").stdout)
	w.same("restart all", "status")
	for pid := range strings.FieldsSeq(w.beanrow("pid all").stdout) {
		if slices.Contains(before, pid) {
			t.Errorf("pid %s has survived the restart", pid)
		}
	}
}

func TestSupervisorctlReportsFailuresAsTheRealOneDoes(t *testing.T) {
	w := newTwins(t, `[program:fine]
command=sleep 600
startsecs=0
[program:once]
command=true
startsecs=0
[program:crash]
command=sh -c "echo out of luck >&2; exit 3"
startsecs=30
startretries=0
[program:missing]
command=/no/such/program
startretries=0
[program:plain]
command=%(here)s/talk.sh
startretries=0
`)
	w.await("once has exited", func() bool { return strings.Contains(w.original("status once").stdout, "EXITED") })
	w.same("status", "start missing", "start plain", "start crash")
	w.wantCode(w.beanrow("start crash"), 7, "out of luck")
	w.settle()
	w.same("restart crash")
	w.settle()
	w.same("stop crash")
	w.wantCode(w.beanrow("status crash"), 3, "STOPPED")
}

func TestSupervisorctlUpdatesAsTheRealOneDoes(t *testing.T) {
	w := newTwins(t, talkers)
	untouched := w.beanrow("pid both:b").stdout
	w.same("reread", "update", "stop many:*")
	extra := "[program:%s]\ncommand=sleep 600\nstartsecs=0\n"
	w.program(strings.NewReplacer("program:solo", "program:duo", "numprocs=2", "numprocs=3").Replace(talkers) +
		fmt.Sprintf(extra+extra, "x", "y"))
	w.same("reread", "update x nope", "add y", "add y", "add nope", "reread", "update")
	w.settle()
	w.same("status", "reread")
	w.wantCode(w.beanrow("pid both:b"), 0, untouched)

	w.same("stop duo", "start both:*", "reload")
	w.await("supervisord is back", func() bool { return strings.Contains(w.original("status duo").stdout, "RUNNING") })
	w.settle()
	for _, name := range []string{"duo", "many:*", "both:b"} {
		w.same("status " + name)
	}
	w.wantCode(w.beanrow("status both:*"), 3, "STOPPED")
	if w.beanrow("pid both:b").stdout == untouched {
		t.Error("reload did not restart both:b")
	}

	w.program("[program:x]\nnumprocs=many")
	for _, line := range []string{"reread", "update"} {
		w.wantCode(w.beanrow(line), w.original(line).code, "supervisord.conf:")
	}
}

func TestSupervisorctlRestartThatCannotBootKeepsTheOldWorkers(t *testing.T) {
	s := newSite(t)
	s.write("w.sh", shellLoop(":"))
	s.configure(`pools:
  q: {command: sh w.sh, mode: stream, numprocs: 2}
  lazy: {command: cat, numprocs: {min: 0, max: 3}}`)
	i := s.run()
	s.wantCode(s.try("supervisorctl", "restart", "q"), 0, "q:q_01: stopped\nq:q_00: started\n")
	s.wantCode(s.try("supervisorctl", "restart", "lazy:*"), 0, "started")
	s.wantCode(s.feed("status q:q_01\nquit\n", "supervisorctl"), 0, "supervisor> q:q_01  ")
	before := pids(i.pool("q"))
	s.write("w.sh", "echo no such class; exit 1")
	s.wantCode(s.try("supervisorctl", "restart", "q:*"), 7, "q:q_00: ERROR (spawn error)", "no such class")
	s.configure("pools: {q: {command: sh w.sh again, mode: stream, numprocs: 2}}")
	s.wantCode(s.try("supervisorctl", "update"), 1, "lazy: removed process group", "q: ERROR", "no such class")
	if after := pids(i.pool("q")); !slices.Equal(after, before) {
		t.Fatalf("pids %v, want %v", after, before)
	}
	s.wantCode(s.try("supervisorctl", "-s", "unix:///unused", "-u", "a", "-p", "b",
		"--configuration", "workers.yaml", "status"), 0)
	s.wantCode(s.try("supervisorctl", "-s", "http://elsewhere.invalid:9001", "stop", "all"), 2, "this host")
}

// isolated runs a shell script as root of new namespaces, in which the site's passwd, group and lib stand in for the
// host's /etc/passwd, /etc/group and /var/lib. Everything in it ends with the script.
func (s *site) isolated(script string) *background {
	s.Helper()
	unshare := []string{"--mount", "--pid", "--fork", "--mount-proc", "--kill-child"}
	if r := finish(s.command("unshare", append(unshare, "true")...)); r.code != 0 {
		s.Skip("this test needs root and namespaces: ", r.stderr)
	}
	s.write("passwd", "root:x:0:0::"+s.path("root")+":/bin/sh\ndeploy:x:1500:1500::"+s.path("deploy")+":/bin/sh\n")
	s.write("group", "root:x:0:\ndeploy:x:1500:\nuploads:x:1600:deploy\n")
	s.write("lib/.keep", "")
	s.check(os.Chmod(s.dir+"/..", 0o755))
	return s.spawn(s.command("unshare", append(unshare, "sh", "-ec",
		"mount --bind passwd /etc/passwd; mount --bind group /etc/group; mount --bind lib /var/lib\n"+script)...))
}

func TestSupervisorctlFindsTheInstanceAsDeployScriptsCallIt(t *testing.T) {
	s := newSite(t)
	s.check(os.Symlink(binary, s.path("supervisorctl")))
	s.write("app/supervisord.conf", "[program:system]\ncommand=sleep 600\nstartsecs=0\n")
	s.write("own.yaml", "name: own\npools: {personal: {command: sleep 600, mode: daemon, startsecs: 0}}")
	s.write("release/workers.yaml", "name: unused\npools: {q: {command: cat}}")
	s.isolated(`unset BEANROW_STATE_DIR XDG_STATE_HOME; export HOME=$SITE/root
		ctl() { (cd "$1"; shift; env -i HOME=$HOME "$@" $SITE/supervisorctl status); }
		`+binary+` run -c own.yaml --state-dir deploy/.local/state/beanrow/own 2>/dev/null &
		until ctl / SUDO_USER=deploy | grep 'personal  *RUNNING'; do sleep 0.05; done
		ctl / || echo "without sudo: $?"
		`+binary+` run -c app/supervisord.conf 2>/dev/null &
		until ctl / | grep 'system  *RUNNING'; do sleep 0.05; done
		./supervisorctl -c /etc/supervisord.conf status | grep system
		ctl release STATE_DIRECTORY=/var/lib/agent | grep system
		ctl app SUDO_USER=deploy | grep system
		ctl / SUDO_USER=deploy || echo "with two: $?"`).wait(0, "without sudo: 4", "several instances", "with two: 1")
}
