package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/beanrow/beanrow/internal/testenv"
)

const (
	backlogTube = "backlog"
	fewJobs     = 100
	firstPage   = 200 // ms, the bound on a look at the bundled queue whatever its size
)

// jobCommand is one command on a tube of buried jobs. In args, ID is the id of one; in want, COUNT is how many it has.
type jobCommand struct {
	name, args, want string
	look             bool // its time must not depend on the size of the tube
}

var jobCommands = []jobCommand{
	{"tubes", "tubes", backlogTube, true},
	{"jobs", "jobs backlog", "the first 50", true},
	{"show", "show ID", "exit code 65", true},
	{"buried", "buried", "exit code 65", true},
	{"kick-one", "kick backlog --id ID", "kicked 1 job", true},
	{"delete", "delete ID", "deleted 1 job", true},
	{"grep", "jobs backlog --grep needle", "needle", false},
	{"export", "export backlog", "exported COUNT jobs", false},
	{"kick", "kick backlog", "kicked COUNT jobs", false},
	{"purge", "purge backlog --state buried --yes", "deleted COUNT jobs", false},
}

// commandRows time the job commands on a full tube. Their peer is the same command on a tube of 100 jobs.
func commandRows() (rows []row) {
	add := func(name, unit string, jobs int, under float64, side func(*trial, int) float64) {
		rows = append(rows, row{
			name: fmt.Sprintf("commands/%s/%d", name, jobs), peer: fmt.Sprint(fewJobs, " jobs"), unit: unit, cost: true,
			under:  under,
			ours:   func(t *trial) float64 { return side(t, t.size(jobs)) },
			theirs: func(t *trial) float64 { return side(t, fewJobs) },
		})
	}
	for _, queue := range []string{bundled, external, onRedis} {
		jobs, bound := 100_000, 0.0
		if queue == bundled {
			jobs, bound = 1_000_000, firstPage
		}
		add(queue+"/put", "ms", jobs, 0, func(t *trial, jobs int) float64 { return t.openDesk(queue).fill(jobs) })
		for _, c := range jobCommands {
			add(queue+"/"+c.name, "ms", jobs, map[bool]float64{true: bound}[c.look], func(t *trial, jobs int) float64 {
				d := t.openDesk(queue)
				d.fill(jobs)
				return d.time(c, jobs)
			})
		}
	}
	add("bundled/stall", "ms, the longest pickup", 1_000_000, firstPage, stall)
	return rows
}

// desk runs job commands, with the flags that lead to its queue.
type desk struct {
	*trial
	flags []string
}

func (t *trial) openDesk(queue string) desk {
	d := desk{t, []string{"--state-dir", t.path("state")}}
	switch queue {
	case external:
		t.check(os.Mkdir(t.path("state"), 0o700)) // for the reasons, which the server does not keep
		d.flags = append(d.flags, "--queue", "beanstalkd://"+t.startBeanstalkd())
	case onRedis:
		d.flags = append(d.flags, "--queue", "redis://"+testenv.Redis(t).Addr)
	default:
		t.startBeanrow(bundled, "command: cat")
		t.await("beanrow answers", func() bool { return d.command("health").Run() == nil })
	}
	return d
}

func (d desk) command(args string) *exec.Cmd {
	cmd := exec.CommandContext(d.ctx, d.beanrow, append(strings.Fields(args), d.flags...)...)
	cmd.Dir = d.dir
	return cmd
}

// tail keeps the end of what is written to it.
type tail struct{ text []byte }

func (t *tail) Write(text []byte) (int, error) {
	t.text = append(t.text[max(0, len(t.text)-4096):], text...)
	return len(text), nil
}

// run returns the milliseconds that a command took.
func (d desk) run(cmd *exec.Cmd, want string) float64 {
	var output tail
	cmd.Stdout, cmd.Stderr = &output, &output
	began := time.Now()
	err := cmd.Run()
	took := time.Since(began)
	if err != nil || !bytes.Contains(output.text, []byte(want)) {
		d.Fatalf("%q gave %v, and should say %q:\n%s", cmd.Args[1:], err, want, output.text)
	}
	return took.Seconds() * 1e3
}

// fill buries jobs in the tube, of which only the last has a needle.
func (d desk) fill(jobs int) float64 {
	var lines bytes.Buffer
	for number := range jobs {
		text := body(number)
		if number == jobs-1 {
			copy(text, "needle")
		}
		fmt.Fprintf(&lines, `{"state":"buried","reason":"exit code 65","body":"%s"}`+"\n", text)
	}
	cmd := d.command("put --jsonl " + backlogTube)
	cmd.Stdin = &lines
	return d.run(cmd, "put "+humanize.Comma(int64(jobs)))
}

func (d desk) time(c jobCommand, jobs int) float64 {
	if strings.Contains(c.args, "ID") {
		var found []struct{ ID string }
		listing, err := d.command("jobs backlog --json --grep needle").Output()
		d.check(err)
		d.check(json.Unmarshal(listing, &found))
		c.args = strings.Replace(c.args, "ID", found[0].ID, 1)
	}
	return d.run(d.command(c.args), strings.Replace(c.want, "COUNT", humanize.Comma(int64(jobs)), 1))
}

// stall gives a worker on another tube one job after another, while the commands go through the whole backlog.
func stall(t *trial, jobs int) float64 {
	workers := t.startStreamPool(bundled, 1)
	d := desk{t, []string{"--state-dir", t.path("state")}}
	d.fill(jobs)
	done := make(chan error, 1)
	go func() {
		var err error
		for _, args := range []string{
			"jobs backlog --grep needle", "export backlog", "kick backlog", "purge backlog --state ready --yes",
		} {
			if err == nil {
				err = d.command(args).Run()
			}
		}
		done <- err
	}()
	var puts []time.Time
	for len(done) == 0 || len(puts) == 0 {
		puts = append(puts, time.Now())
		workers.put(body(len(puts) - 1))
		time.Sleep(3 * time.Millisecond)
	}
	t.check(<-done)
	workers.awaitEmpty()
	return slices.Max(workers.waits(puts))
}
