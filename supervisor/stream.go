package supervisor

import (
	"bytes"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/beanrow/beanrow/config"
	"github.com/beanrow/beanrow/queue"
	"github.com/beanrow/beanrow/runner"
	"github.com/beanrow/beanrow/supervisor/policy"
)

// streamMode speaks the line protocol to a long-lived worker.
type streamMode struct{}

const protocolHint = `a stream worker writes the line "next" to descriptor 3 and then reads a job from stdin; ` +
	`a program that takes one body on stdin needs "mode: exec", and one that fetches its own jobs "mode: daemon"`

var errNoInput = errors.New(`the worker said "next" and exited without waiting for a job; ` +
	`a wrapper must pass stdin on, and must not put the worker in the background`)

func (streamMode) traits() traits        { return traits{resident: true} }
func (streamMode) start(w *worker) error { return w.spawn(runner.Converse) }

func (streamMode) after(exit runner.Exit, _ *config.Pool) (clean, again bool) {
	return exit.Code == 0, true
}

func (streamMode) boot(w *worker) error {
	line, err := w.firstLine(protocolHint)
	if word, _ := policy.CutWord(line); err == nil && string(word) != "next" {
		err = fmt.Errorf(`the worker wrote %.60q before it said "next"; %s`, line, protocolHint)
	}
	return err
}

// firstLine waits for a worker to speak, within the boot timeout.
func (w *worker) firstLine(hint string) ([]byte, error) {
	process := w.process.Load()
	watch := bootWatch{worker: w, hint: hint}
	line, err := process.Channel.ReadLine(&watch)
	switch {
	case watch.expired:
		err = fmt.Errorf(`the worker did not say "next" within %s (boot_timeout); %s`, w.cfg.BootTimeout, hint)
	case err == nil:
		return line, nil
	case process.Exit().Code == 0:
		err = fmt.Errorf(`the worker exited with code 0 before it said "next"; %s`, hint)
	default:
		err = fmt.Errorf("the worker ended with %s while it was booting", process.Exit())
	}
	return nil, withOutput(err, w.output)
}

type bootWatch struct {
	worker          *worker
	hint            string
	warned, expired bool
}

func (b *bootWatch) Tick() time.Duration {
	const suspicious = 5 * time.Second
	w, age := b.worker, time.Since(b.worker.started)
	switch {
	case age >= w.cfg.BootTimeout && !b.expired:
		b.expired = true
		w.process.Load().Stop(w.cfg.StopSignal, w.cfg.KillAfter)
	case age >= suspicious && !b.warned && w.slot.index == 0:
		b.warned = true
		w.slot.pool.log.Warn(`the worker has not said "next" yet`, "slot", w.cfg.FirstSlot, "hint", b.hint)
	}
	return 50 * time.Millisecond // short, because the first job inherits this deadline
}

// retire answers the worker's "next" with end of file. A signal comes only if it does not take the hint.
func (streamMode) retire(w *worker, process *runner.Process) {
	p := w.slot.pool
	cfg := p.config()
	process.Channel.CloseInput()
	select {
	case <-process.Done():
		return
	case <-p.supervisor.forced.Done():
	case <-time.After(cfg.KillAfter):
		p.log.Warn("the worker did not exit at the end of its input; signalling it", "slot", cfg.FirstSlot+w.slot.index)
	}
	<-process.Stop(cfg.StopSignal, cfg.KillAfter)
}

func (streamMode) run(r *run) {
	r.converse(r, nil)
}

// listener is what differs between the modes that speak this protocol.
type listener interface {
	runner.Ticker
	hear(line []byte) (idle bool)
	mourn(heard bool)
}

// converse sends the job, with any further fields in its header, and listens until the worker is idle or gone.
func (r *run) converse(l listener, fields []byte) (idle bool) {
	r.process, r.output = r.worker.process.Load(), r.worker.output
	r.output.tag(r.job.ID)
	heard, err := false, r.sendJob(l, fields)
	for err == nil && !idle {
		var line []byte
		if line, err = r.process.Channel.ReadLine(l); err == nil {
			heard, idle = true, l.hear(line)
		}
	}
	if err != nil {
		l.mourn(heard)
	}
	r.process.SyncOutput()
	r.output.tag("")
	return idle
}

func (r *run) sendJob(ticker runner.Ticker, fields []byte) error {
	header := append(append(append(r.slot.scratch[:0], "job "...), r.job.ID...), ' ')
	r.slot.scratch = append(strconv.AppendInt(header, int64(len(r.job.Body)), 10), fields...)
	body := r.job.Body
	if body == nil {
		body = []byte{}
	}
	return r.process.Channel.Send(ticker, r.slot.scratch, body)
}

// hear acts on one line from the worker, and reports whether the worker is now idle.
func (r *run) hear(line []byte) (idle bool) {
	channel := r.process.Channel
	switch word, _ := policy.CutWord(line); {
	case r.gone != nil, len(word) == 0:
	case string(word) == "next":
		if extra := bytes.TrimSpace(channel.Buffered()); len(extra) > 0 {
			r.breach(fmt.Errorf(`it wrote %.60q after "next", before it had a job`, extra))
			return false
		}
		r.decide(policy.Failed(`the worker said "next" without a verdict`))
		return true
	case string(word) == "info":
		info, _ := r.describe()
		answer := fmt.Appendf(nil, "info %s %d %d %d", info.Tube, info.Attempt, info.Priority, int64(info.Age.Seconds()))
		_ = channel.Send(r, answer, nil) // the next read finds out that the worker has gone
	case r.decided:
		r.breach(fmt.Errorf(`it wrote %.60q after its verdict, where "next" belongs`, line))
	default:
		verdict, err := policy.ParseVerdict(line)
		if err != nil {
			r.breach(err)
			return false
		}
		r.decide(verdict)
		// With "next" at hand, the delete can share a write with the next reserve.
		if verdict.Action != queue.Delete || string(channel.Buffered()) != "next\n" {
			r.settle()
		}
	}
	return false
}

func (r *run) breach(err error) {
	verdict := policy.Failed("the worker broke the protocol: %s", err)
	r.cut("protocol", r.cfg.StopSignal, verdict)
	r.decide(verdict)
}

// unread reports whether a worker that has ended never saw its job, which then goes to another.
func (r *run) unread(heard bool) bool {
	r.untaken = !heard && r.process.Channel.Unread()
	if r.untaken && r.fatal != "" && r.fatal != "stop" {
		r.fault = errors.New(`the worker said "next" but did not read its job from stdin`)
	}
	return r.untaken
}

// mourn deals with a worker that ended before it was idle again.
func (r *run) mourn(heard bool) {
	exit := r.awaitEnd()
	switch {
	case r.unread(heard):
	case !r.decided:
		r.fatal = "crash"
		r.decide(r.byExit(exit, true))
	case r.fatal == "" && r.verdict.Action != queue.Delete:
		r.fatal = "crash" // it gave its verdict with its last breath
	}
}
