package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/shirou/gopsutil/v3/process"
)

const supervisord = "supervisord"

// supervisorRows run one supervisord file under both.
func supervisorRows() []row {
	both := func(r row, measure func(t *trial, program string) float64) row {
		r.name, r.peer = "supervisor/"+r.name, supervisord
		r.ours = func(t *trial) float64 { return measure(t, t.beanrow) }
		r.theirs = func(t *trial) float64 { return measure(t, supervisord) }
		return r
	}
	return []row{
		both(row{name: "respawn", unit: "ms", cost: true, ratio: 20}, respawn),
		both(row{name: "status/100", unit: "ms", cost: true, ratio: 10}, statusTime),
		both(row{name: "rss/100", unit: "MB", cost: true, ratio: 1}, idleMemory("Rss:")),
		both(row{name: "pss/100", unit: "MB", cost: true, ratio: 1}, idleMemory("Pss:")),
		both(row{name: "idle-cpu/100", unit: "% of a core", cost: true, under: 0.5}, idleCPU),
		both(row{name: "log-capture", unit: "MB/s", ratio: 1}, logCapture),
	}
}

// supervised is supervisord or beanrow, with one program.
type supervised struct {
	t   *trial
	cmd *exec.Cmd
	ctl []string // the command line of its control program
}

// supervise returns when all the workers count as running.
func (t *trial) supervise(program string, workers int, options string) supervised {
	t.write("supervisord.conf", fmt.Sprintf(`[supervisord]
nodaemon=true
childlogdir=%%(here)s
[unix_http_server]
file=%%(here)s/socket
[supervisorctl]
serverurl=unix://%%(here)s/socket
[rpcinterface:supervisor]
supervisor.rpcinterface_factory=supervisor.rpcinterface:make_main_rpcinterface
[program:w]
process_name=w_%%(process_num)d
autorestart=true
numprocs=%d
%s`, workers, options))
	s := supervised{t: t, ctl: []string{"supervisorctl", "-c", "supervisord.conf"}}
	args := []string{"-c", "supervisord.conf"}
	if program != supervisord {
		s.ctl = []string{program, "--state-dir", t.path("state")}
		args = append(args, "run", "--state-dir", t.path("state"))
	}
	s.cmd = t.start(program, args...)
	t.Cleanup(func() { // a kill would leave supervisord's workers running
		_ = s.cmd.Process.Signal(syscall.SIGTERM)
		_ = s.cmd.Wait()
	})
	t.await("the workers run", func() bool {
		status, _ := t.command(append(s.ctl, "status")...).Output()
		return running(status) >= workers && !bytes.Contains(status, []byte("starting"))
	})
	return s
}

func running(status []byte) int { return bytes.Count(bytes.ToLower(status), []byte(" running ")) }

// command prepares a program that runs to its end in the trial's folder.
func (t *trial) command(argv ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.ctx, argv[0], argv[1:]...)
	cmd.Dir = t.dir
	return cmd
}

func (t *trial) output(argv ...string) []byte {
	output, err := t.command(argv...).CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v: %s", argv, err, output)
	}
	return output
}

func (t *trial) number(text string) int {
	n, err := strconv.Atoi(text)
	t.check(err)
	return n
}

// respawn measures from a kill to the moment at which the replacement reads the clock.
func respawn(t *trial, program string) float64 {
	const workers = 5
	t.write("w.sh", `echo $$ $(date +%s%N) >> starts; exec sleep 600`)
	t.supervise(program, workers, "command=sh w.sh")
	starts := func() []string { return strings.Fields(string(t.read("starts"))) }
	var waits samples
	for i := range workers {
		pid, killed := t.number(starts()[2*i]), time.Now()
		t.check(syscall.Kill(pid, syscall.SIGKILL))
		t.await("a replacement starts", func() bool { return len(starts()) > 2*(workers+i) })
		started := time.Unix(0, int64(t.number(starts()[2*(workers+i)+1])))
		waits = append(waits, started.Sub(killed).Seconds()*1e3)
	}
	return waits.median()
}

const idleWorkers = 100

func (t *trial) superviseIdle(program string) supervised {
	return t.supervise(program, idleWorkers, "command=sleep 600")
}

func statusTime(t *trial, program string) float64 {
	s := t.superviseIdle(program)
	var times samples
	for range 5 {
		began := time.Now()
		status := t.output(append(s.ctl, "status")...)
		if times = append(times, time.Since(began).Seconds()*1e3); running(status) < idleWorkers {
			t.Fatalf("the status lacks workers:\n%s", status)
		}
	}
	return times.median()
}

// own returns a supervisor's own processes: for beanrow, the guardian and its child.
func (t *trial) own(cmd *exec.Cmd) []*process.Process {
	own := []*process.Process{{Pid: int32(cmd.Process.Pid)}}
	pids, err := process.Pids()
	t.check(err)
	for _, pid := range pids {
		child := &process.Process{Pid: pid}
		if parent, _ := child.Ppid(); parent == own[0].Pid && cmd.Path == t.beanrow {
			own = append(own, child)
		}
	}
	return own
}

func (t *trial) cpuSeconds(processes []*process.Process) (total float64) {
	for _, p := range processes {
		times, err := p.Times()
		t.check(err)
		total += times.User + times.System
	}
	return total
}

// idleMemory adds up a measure of memory. RSS counts twice the pages of the binary that beanrow's two processes share,
// and PSS counts them once.
func idleMemory(measure string) func(*trial, string) float64 {
	return func(t *trial, program string) (megabytes float64) {
		own := t.own(t.superviseIdle(program).cmd)
		time.Sleep(3 * time.Second)
		for _, p := range own {
			rollup, err := os.ReadFile(fmt.Sprintf("/proc/%d/smaps_rollup", p.Pid))
			t.check(err)
			_, rest, _ := strings.Cut(string(rollup), measure)
			megabytes += float64(t.number(strings.Fields(rest)[0])) / 1024
		}
		return megabytes
	}
}

func idleCPU(t *trial, program string) float64 {
	own, period := t.own(t.superviseIdle(program).cmd), time.Duration(t.size(20))*time.Second
	before := t.cpuSeconds(own)
	time.Sleep(period)
	return 100 * (t.cpuSeconds(own) - before) / period.Seconds()
}

// logCapture has supervisord write the lines as they are, and beanrow tag each one in its main log.
func logCapture(t *trial, program string) float64 {
	lines, line := t.size(2_000_000), strings.Repeat("x", 99)+"\n"
	t.write("lines", strings.Repeat(line, lines)+"the end\n")
	t.write("w.sh", `until [ -e go ]; do sleep 0.01; done; cat lines; exec sleep 600`)
	options, file := "command=sh w.sh\n", logName
	if program == supervisord {
		options, file = options+"stdout_logfile=captured\nstdout_logfile_maxbytes=0", "captured"
	}
	t.supervise(program, 1, options)
	log, err := os.Open(t.path(file))
	t.check(err)
	defer log.Close()
	began := time.Now()
	t.write("go", "")
	t.await("the last line is logged", func() bool {
		info, err := log.Stat()
		t.check(err)
		end := make([]byte, 100)
		_, _ = log.ReadAt(end, max(0, info.Size()-100))
		return bytes.Contains(end, []byte("the end\n"))
	})
	took := time.Since(began)
	if logged := bytes.Count(t.read(file), []byte(line)); logged != lines {
		t.Fatalf("%d of %d lines were logged", logged, lines)
	}
	return float64(lines*len(line)) / 1e6 / took.Seconds()
}
