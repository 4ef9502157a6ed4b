package supervisor

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/tidwall/gjson"

	"github.com/beanrow/beanrow/queue"
	"github.com/beanrow/beanrow/supervisor/policy"
)

// laravelRun is a job's time with one Laravel worker. The job's header goes on with its attempt, its tube and, for a
// worker that is to report a death, that death as JSON. Besides a stream worker's verdicts, the bridge says:
//
//	release SECONDS   the job has released itself, which spends an attempt but is no failure
//	failed ID REASON  the job is in failed_jobs, where queue:retry knows it by ID, or by "-" if the bridge cannot tell
//	pass              the job has not run, because the worker is paused or about to end
//	take              it runs after all: the bridge says "pass" before it checks
//	timeout           Laravel's own timeout is about to kill the worker
//	fatal MESSAGE     PHP is ending with this error
//
// A job can go on after its verdict and give another, so the last one counts, and only "done" takes effect before
// the job has ended, at the next tick.
type laravelRun struct {
	*run
	limit       time.Duration // the job's timeout; 0 for none
	killAt      time.Time
	said        *policy.Verdict
	lastWords   string
	interrupted bool
}

// failedID matches an id that is safe in a line which people paste into a shell. A producer chooses a job's uuid, and
// could choose "all".
var failedID = regexp.MustCompile(`^[0-9a-fA-F][0-9a-fA-F-]{0,63}$`)

// death is how a job ended its worker. It is kept until another worker has told Laravel.
type death struct {
	Reason   string `json:"reason"`
	Stderr   string `json:"stderr"`
	TimedOut bool   `json:"timedOut"`
}

func (laravelMode) run(r *run) {
	info, held := r.describe()
	if !held {
		r.decide(policy.Failed("the job was lost before it ran"))
		return
	}
	fields := strconv.AppendInt(append(make([]byte, 0, 64), ' '), int64(info.Attempt), 10)
	fields = append(append(fields, ' '), url.PathEscape(info.Tube)...)
	if r.death != nil {
		report, _ := json.Marshal(r.death)
		fields = append(append(fields, ' '), report...)
	}
	l := &laravelRun{run: r}
	l.prepare()
	if idle := r.converse(l, fields); idle {
		l.catchUp()
		l.conclude()
	}
}

// readPayload returns a job's class, and its timeout or else the given one. An app may have put any type in any field,
// and whether the body is a payload at all is for the bridge to say. Laravel puts these fields before the job's data,
// which may be large, and a search ends at its field.
func readPayload(body []byte, otherwise float64) (class string, timeout time.Duration) {
	if class = gjson.GetBytes(body, "displayName").Str; class == "" {
		class = gjson.GetBytes(body, "job").Str
	}
	if own := gjson.GetBytes(body, "timeout"); own.Type == gjson.Number || own.Type == gjson.String {
		otherwise = own.Float()
	}
	if otherwise > 0 {
		timeout = seconds(otherwise)
	}
	return policy.OneLine(class), timeout
}

// prepare names the job and sets its limit. Laravel's alarm cannot break into a blocking call, so kill_after later
// comes a KILL. No other signal would do: Laravel takes TERM to mean that the job may go on.
func (l *laravelRun) prepare() {
	p := l.slot.pool
	p.mu.Lock()
	settings := l.worker.bridge.settings
	p.mu.Unlock()
	class, limit := readPayload(l.job.Body, settings.Timeout)
	p.mu.Lock()
	l.class, l.limit = class, limit
	p.mu.Unlock()

	allowed := l.limit + l.cfg.KillAfter
	if l.timeout > 0 && (l.limit == 0 || l.timeout < allowed) {
		l.limit, allowed = l.timeout, l.timeout
	}
	l.killAt, l.timeout = l.began.Add(allowed), 0
	l.rest = seconds(settings.Rest)
}

// Tick adds to what each run needs.
func (l *laravelRun) Tick() time.Duration {
	if l.catchUp(); l.decided && l.verdict.Action == queue.Delete {
		l.settle() // the job has deleted itself and goes on
	}
	if l.cfg.Interrupt && !l.interrupted && l.unwanted() {
		l.interrupted = true
		l.process.Signal(l.cfg.StopSignal)
	}
	left := time.Until(l.killAt)
	if l.limit > 0 && left <= 0 {
		l.cut("timeout", syscall.SIGKILL, policy.Failed("timed out after %s", l.limit))
	} else if l.limit > 0 {
		return min(left, l.run.Tick())
	}
	return l.run.Tick()
}

// unwanted reports whether a stop or a restart waits for this job. It takes the lock itself.
func (l *laravelRun) unwanted() bool {
	p := l.slot.pool
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.stopped || p.closing || l.worker.spent == "restart"
}

func (l *laravelRun) hear(line []byte) (idle bool) {
	if string(line) == "next" {
		return l.gone == nil
	}
	l.process.SyncOutput()
	l.catchUp() // a verdict that came first stands
	l.breach(fmt.Errorf(`it wrote %.60q, where "next" belongs`, line))
	return false
}

// catchUp acts on the words that have arrived. After a sync, that is all of them.
func (l *laravelRun) catchUp() {
	for line := range bytes.Lines(l.worker.takeWords()) {
		l.heed(line)
	}
}

func (l *laravelRun) heed(line []byte) {
	word, rest := policy.CutWord(line)
	var verdict policy.Verdict
	var err error
	switch string(word) {
	case "pass", "take":
		l.untaken = string(word) == "pass"
		return
	case "timeout":
		l.fatal = cmp.Or(l.fatal, "timeout")
		return
	case "fatal":
		l.lastWords = string(rest)
		return
	case "release":
		verdict, err = policy.ParseVerdict(append([]byte("defer "), rest...))
		verdict.Spent = true
	case "failed":
		id, reason := policy.CutWord(rest)
		verdict = policy.Verdict{Action: queue.Bury, Reason: string(reason), Filed: "php artisan queue:failed"}
		if failedID.Match(id) {
			verdict.Filed = "php artisan queue:retry " + string(id)
		}
	default:
		verdict, err = policy.ParseVerdict(line)
	}
	if err != nil {
		verdict = policy.Failed("%s", err)
	}
	if l.said = &verdict; verdict.Action == queue.Delete {
		l.decide(verdict)
	}
}

// conclude lets the bridge's last verdict stand. Even after a stop has cut in, a job that Laravel has finished with
// must not run again.
func (l *laravelRun) conclude() {
	switch said := l.said; {
	case l.untaken:
	case said == nil:
		l.decide(policy.Failed(`the worker said "next" without a verdict`))
	case l.fatal != "stop" || said.Action == queue.Delete || said.Filed != "":
		l.verdict, l.decided = *said, true
	}
}

// mourn deals with a worker that has ended. If its job ended it, the job stays held for a fresh worker to report.
func (l *laravelRun) mourn(heard bool) {
	exit := l.awaitEnd()
	if l.catchUp(); l.untaken || l.unread(heard) {
		return
	}
	if l.lastWords != "" || l.said == nil {
		l.fatal = cmp.Or(l.fatal, "crash")
	}
	if l.said != nil || l.fatal == "stop" {
		l.conclude()
		return
	}
	reason := l.verdict.Reason // of a cut
	switch {
	case l.decided:
	case l.lastWords != "":
		reason = l.lastWords
	case exit.Signal != 0:
		reason = "the worker was killed by " + exit.String()
	default:
		reason = "the worker ended in mid-job with " + exit.String()
	}
	if l.death != nil {
		reason = fmt.Sprintf("%s; the worker that was to tell Laravel died too: %s", l.death.Reason, reason)
		l.verdict, l.decided = policy.Verdict{Action: queue.Bury, Reason: reason}, true
		return
	}
	l.death = &death{policy.OneLine(reason), strings.TrimSpace(l.output.text()), l.fatal == "timeout"}
	l.untaken = true
	l.warn("the job has ended its worker; a fresh one will tell Laravel", "reason", l.death.Reason)
}
