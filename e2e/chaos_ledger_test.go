package e2e

import (
	"fmt"
	"iter"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// A chaosLedger is one file to which producers, workers and the source of faults all append, so its lines are in the
// order of the events, with no clock involved:
//
//	limit POOL N                       from here on the pool may run N jobs at once
//	put POOL FIRST COUNT               these job numbers are about to be put
//	acked POOL FIRST COUNT             the queue has acknowledged them
//	start POOL JOB SLOT PID ATTEMPT    ATTEMPT is 0 where the worker did not ask
//	end POOL JOB PID VERDICT           done, retry or bury
//	fault kill PID                     a worker is killed
//	fault crash, fault outage          beanrow dies; or it is cut off from its queue
//	calm                               the fault is over
//	buried POOL JOB                    the queue's own word, after the run
//
// What beanrow must survive without a trace, such as a restart or a frozen worker, has no line, and so excuses nothing.
type chaosLedger struct {
	jobs   map[jobKey]*ledgerJob
	runs   []*ledgerRun
	faults []ledgerFault
	limits map[string][]change
}

type jobKey struct {
	pool   string
	number int
}

type ledgerJob struct {
	put           int // the line
	acked, buried bool
	runs          []*ledgerRun
}

type ledgerRun struct {
	jobKey
	slot, pid, attempt int
	verdict            string
	start, end         int // lines; the same for a run that was killed
	reserved, settled  int // the starts before and after it in its slot, between which beanrow held the job
}

type ledgerFault struct {
	kind     string
	pid      int
	from, to int
}

type change struct{ line, by int }

func readLedger(lines iter.Seq[string]) *chaosLedger {
	l := &chaosLedger{jobs: map[jobKey]*ledgerJob{}, limits: map[string][]change{}}
	lastInSlot, limit, at := map[jobKey]*ledgerRun{}, map[string]int{}, 0
	for line := range lines {
		at++
		words := append(strings.Fields(line), "", "", "")
		number := func(i int) int { n, _ := strconv.Atoi(words[i]); return n }
		key := jobKey{words[1], number(2)}
		switch words[0] {
		case "limit":
			l.limits[key.pool] = append(l.limits[key.pool], change{at, limit[key.pool] - key.number})
			limit[key.pool] = key.number
		case "put", "acked":
			for i := range number(3) {
				if key := (jobKey{key.pool, key.number + i}); words[0] == "put" {
					l.jobs[key] = &ledgerJob{put: at}
				} else {
					l.jobs[key].acked = true
				}
			}
		case "start":
			run := &ledgerRun{jobKey: key, slot: number(3), pid: number(4), attempt: number(5), start: at, end: at}
			slot := jobKey{key.pool, run.slot}
			if last := lastInSlot[slot]; last != nil {
				run.reserved, last.settled = last.start, at
			}
			run.settled, lastInSlot[slot] = math.MaxInt, run
			l.runs, l.jobs[key].runs = append(l.runs, run), append(l.jobs[key].runs, run)
		case "end":
			for _, run := range l.jobs[key].runs {
				if run.pid == number(3) && run.verdict == "" {
					run.end, run.verdict = at, words[4]
				}
			}
		case "fault":
			l.faults = append(l.faults, ledgerFault{words[1], number(2), at, math.MaxInt})
		case "calm":
			l.faults[len(l.faults)-1].to = at
		case "buried":
			l.jobs[key].buried = true
		default:
			panic("the ledger has a strange line: " + line)
		}
	}
	return l
}

func (l *chaosLedger) hasAcked(pool string) bool {
	for key, job := range l.jobs {
		if key.pool == pool && job.acked {
			return true
		}
	}
	return false
}

// struck reports whether a fault of one of the kinds went on between two lines. A kill must have hit the pid, if any.
func (l *chaosLedger) struck(from, to, pid int, kinds ...string) bool {
	return slices.ContainsFunc(l.faults, func(f ledgerFault) bool {
		return f.from < to && f.to > from && slices.Contains(kinds, f.kind) && (f.kind != "kill" || pid == 0 || f.pid == pid)
	})
}

// broken holds the ledger against the promises, and also counts the repeats that a fault explains.
func (l *chaosLedger) broken() (broken []string, repeats int) {
	for key, job := range l.jobs {
		fail := func(format string, args ...any) {
			broken = append(broken, fmt.Sprintf("%s job %d: ", key.pool, key.number)+fmt.Sprintf(format, args...))
		}
		said := func(verdict string) bool {
			return slices.ContainsFunc(job.runs, func(r *ledgerRun) bool { return r.verdict == verdict })
		}
		switch {
		case job.acked && !said("done") && !job.buried:
			fail("lost after %d runs", len(job.runs))
		case job.buried && !said("bury"):
			fail("buried against its worker's word")
		}
		before := &ledgerRun{start: job.put, verdict: "retry"}
		for i, run := range job.runs {
			until := min(before.settled, run.start)
			unheld := l.struck(before.reserved, until, 0, "outage")
			if run.start < before.end && !unheld {
				fail("overlap of the runs at lines %d and %d", before.start, run.start)
			}
			if before.verdict != "retry" {
				if repeats++; !unheld && !l.struck(before.start, until, before.pid, "kill", "crash") {
					fail("repeated at line %d, though no fault hit the run at line %d", run.start, before.start)
				}
			}
			if run.attempt > i+1 && !l.struck(job.put, run.start, 0, "kill", "crash", "outage") {
				fail("attempt %d spent on run %d, at line %d", run.attempt, i+1, run.start)
			}
			if before.verdict == "retry" && run.attempt > 0 && run.attempt <= before.attempt &&
				!l.struck(before.reserved, run.start, before.pid, "kill", "crash", "outage") {
				fail("attempt %d came again at line %d", run.attempt, run.start)
			}
			before = run
		}
	}
	return append(broken, l.crowded()...), repeats
}

// crowded finds the moments at which a pool ran more jobs than it may. No fault excuses that.
func (l *chaosLedger) crowded() (broken []string) {
	changes := map[string][]change{}
	for _, run := range l.runs {
		changes[run.pool] = append(changes[run.pool], change{run.start, 1}, change{run.end, -1})
	}
	for pool, changes := range changes {
		changes = append(changes, l.limits[pool]...)
		slices.SortStableFunc(changes, func(a, b change) int { return a.line - b.line })
		excess := 0
		for _, c := range changes {
			if excess += c.by; excess > 0 && c.by > 0 {
				broken = append(broken, fmt.Sprintf("%s: %d above numprocs at line %d", pool, excess, c.line))
			}
		}
	}
	return broken
}

func TestTheChaosCheckerNoticesEachBrokenPromise(t *testing.T) {
	const head = "limit p 2; put p 1 1; acked p 1 1; start p 1 0 10 1; "
	for events, want := range map[string]string{
		"end p 1 10 done": "",
		"end p 1 10 retry; start p 1 0 10 2; end p 1 10 done":                       "",
		"fault kill 10; calm; start p 1 0 11 2; end p 1 11 done":                    "",
		"end p 1 10 done; fault crash; calm; start p 1 0 11 2; end p 1 11 done":     "",
		"fault outage; start p 1 1 11 2; calm; end p 1 10 done; end p 1 11 done":    "",
		"end p 1 10 bury; buried p 1; put p 2 1":                                    "",
		"fault crash; calm":                                                         "lost",
		"end p 1 10 retry":                                                          "lost",
		"end p 1 10 bury":                                                           "lost",
		"end p 1 10 retry; buried p 1":                                              "against its worker's word",
		"end p 1 10 done; start p 1 0 10 2; end p 1 10 done":                        "repeated",
		"fault kill 12; calm; start p 1 0 11 2; end p 1 11 done":                    "repeated",
		"fault crash; calm; start p 1 1 11 2; end p 1 10 done; end p 1 11 done":     "overlap",
		"end p 1 10 retry; start p 1 0 10 3; end p 1 10 done":                       "attempt 3 spent on run 2",
		"end p 1 10 retry; start p 1 0 10 1; end p 1 10 done":                       "attempt 1 came again",
		"limit p 1; put p 2 1; fault outage; start p 2 1 11 1; end p 1 10 done":     "1 above numprocs",
		"end p 1 10 done; put p 2 1; start p 2 0 10 1; fault crash; start p 1 0 11": "repeated",
	} {
		broken, _ := readLedger(strings.SplitSeq(head+events, "; ")).broken()
		if got := strings.Join(broken, "\n"); !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("%s: the checker says %q, want %q", events, got, want)
		}
	}
}
