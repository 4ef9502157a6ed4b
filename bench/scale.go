package main

import (
	"bytes"
	"fmt"
	"os"
	"strings"
)

// scaleRows measure beanrow's own CPU time for a job with 1,000 workers or tubes. The peer is beanrow with 10.
func scaleRows() []row {
	var rows []row
	for _, c := range []struct {
		name string
		cost func(t *trial, size int) float64
	}{
		{"workers", func(t *trial, size int) float64 { return costPerJob(t, size, 1, "t0") }},
		{"tubes", func(t *trial, size int) float64 { return costPerJob(t, 4, size, listTubes(size)) }},
		{"tubes-by-pattern", func(t *trial, size int) float64 { return costPerJob(t, 4, size, `"t*"`) }},
	} {
		rows = append(rows, row{
			name: "scale/" + c.name + "/1000", peer: "beanrow with 10", unit: "µs of CPU a job", cost: true, ratio: 0.5,
			ours:   func(t *trial) float64 { return c.cost(t, 1000) },
			theirs: func(t *trial) float64 { return c.cost(t, 10) },
		})
	}
	return rows
}

func listTubes(count int) string {
	names := make([]string, count)
	for i := range names {
		names[i] = fmt.Sprint("t", i)
	}
	return strings.Join(names, ", ")
}

// costPerJob uses shell workers, because a thousand of them fit in memory.
func costPerJob(t *trial, workers, tubes int, watched string) float64 {
	t.write("w.sh", `exec 4>>done; echo next >&3
		while read -r _ && read -r body; do echo "$body" >&4; printf 'done\nnext\n' >&3; done`)
	cmd, addr := t.startBeanrow(bundled,
		fmt.Sprintf("command: sh w.sh, mode: stream, numprocs: %d, tubes: [%s]", workers, watched))
	beanrow := func(command string) []string { return []string{t.beanrow, "--state-dir", t.path("state"), command} }
	t.await("the workers have booted", func() bool { return t.command(beanrow("health")...).Run() == nil })
	t.output(beanrow("pause")...)

	const width = len("00000000\n")
	jobs, p := t.size(100_000), t.connect(addr)
	for first := 0; first < jobs; first += 1000 {
		var commands []byte
		for number := first; number < first+1000; number++ {
			commands = fmt.Appendf(commands, "use t%d\r\nput 1024 0 60 8\r\n%08d\r\n", number%tubes, number)
		}
		p.exchange(commands, 2000, "") // a job that was refused is missed below
	}
	own := t.own(cmd)
	before := t.cpuSeconds(own)
	t.output(beanrow("resume")...)
	t.await("each job has run", func() bool {
		info, err := os.Stat(t.path("done"))
		return err == nil && int(info.Size()) >= jobs*width
	})
	spent := t.cpuSeconds(own) - before
	t.stop(cmd)
	var numbers []int
	for field := range bytes.FieldsSeq(t.read("done")) {
		numbers = append(numbers, t.number(string(field)))
	}
	t.mustBeEachOnce(numbers, jobs)
	return spent * 1e6 / float64(jobs)
}
