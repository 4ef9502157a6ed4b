package main

import (
	"bytes"
	"fmt"
	"strings"
	"time"
)

// poolRows time the commands whose work grows with the file, on 1,000 pools and on 100. Ten times the time is linear.
func poolRows() (rows []row) {
	for _, command := range []string{"check", "import", "run", "reload", "restart", "status"} {
		rows = append(rows, row{
			name: "pools/" + command + "/1000", peer: "beanrow with 100", unit: "ms", cost: true, ratio: 0.1,
			ours:   func(t *trial) float64 { return timePools(t, command, 1000) },
			theirs: func(t *trial) float64 { return timePools(t, command, 100) },
		})
	}
	return rows
}

func timePools(t *trial, command string, pools int) float64 {
	each := func(format string) string {
		var text strings.Builder
		for n := range pools {
			fmt.Fprintf(&text, format, n)
		}
		return text.String()
	}
	head := "state_dir: state\nqueue: {listen: off}\npools:\n"
	t.write("workers.yaml", head+each("  p%d: {command: cat}\n"))
	t.write("supervisord.conf", each("[program:p%d]\ncommand=cat\n"))
	timed := func(want string, args ...string) float64 {
		began := time.Now()
		output := t.output(append([]string{t.beanrow}, args...)...)
		if !bytes.Contains(output, []byte(want)) {
			t.Fatalf("%s printed no %q", args, want)
		}
		return time.Since(began).Seconds() * 1e3
	}
	last := fmt.Sprint("p", pools-1)
	switch command {
	case "check":
		return timed("is valid", command)
	case "import":
		return timed(last, command, "supervisord.conf")
	case "run":
		return timed("the tubes are empty", command, "--until-empty")
	}
	t.start(t.beanrow, "run")
	t.await("the pools run", func() bool { return t.command(t.beanrow, "health").Run() == nil })
	if command == "reload" {
		t.write("workers.yaml", head+each("  p%d: {command: cat -}\n"))
	}
	return timed(last, command)
}
