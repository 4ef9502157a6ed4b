// Package supervisorctl takes supervisorctl's commands, and answers with its output and exit codes, so that deploy
// scripts keep working. It only calls the control API. Standard output is supervisorctl's; what beanrow has to add goes
// to standard error.
package supervisorctl

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/beanrow/beanrow/internal/control"
	"github.com/beanrow/beanrow/internal/logs"
)

// Help lists the actions. The indent keeps its lines apart in the man page, which is made from it as from Markdown.
const Help = `    status [NAME...]                 Show processes
    start|stop|restart NAME...       NAME is a process, GROUP:* or all
    signal SIGNAL NAME...            Signal processes
    pid [NAME...]                    Print the pid of beanrow, or of processes
    tail [-f|-BYTES] NAME [stderr]   Print the output of a process
    maintail [-f|-BYTES]             Print beanrow's own events
    reread                           Show which groups the file has changed
    update [GROUP...]                Apply those changes
    add|remove GROUP...              Apply the addition or the removal of groups
    reload                           Apply the file and restart everything
    shutdown                         Stop beanrow
    version                          Print the version of beanrow`

// supervisorctl's exit codes, which are those of an init script.
const (
	exitFailed     = 1
	exitUsage      = 2
	exitSomeDown   = 3 // from status
	exitUnknown    = 4 // from status
	exitNotRunning = 7
)

// Shell runs supervisorctl's command lines.
type Shell struct {
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	Connect        func() (*control.Client, error)
}

// Run runs one command line and returns its exit code. Without one, it reads them from Stdin.
func (s Shell) Run(ctx context.Context, args []string) int {
	if words := strings.Fields(strings.Join(args, " ")); len(words) > 0 {
		return s.run(ctx, words[0], words[1:])
	}
	s.run(ctx, "status", nil)
	for lines := bufio.NewScanner(s.Stdin); ; {
		fmt.Fprint(s.Stdout, "supervisor> ")
		more := lines.Scan()
		switch words := strings.Fields(lines.Text()); {
		case more && len(words) == 0:
		case !more || words[0] == "quit" || words[0] == "exit":
			fmt.Fprintln(s.Stdout)
			return 0
		default:
			s.run(ctx, words[0], words[1:])
		}
	}
}

type action struct {
	run     func(c *call, args []string) error
	bare    bool // it takes no arguments
	offline int  // the exit code where beanrow is not running
}

var actions = map[string]action{
	"status":   {run: (*call).status, offline: exitUnknown},
	"pid":      {run: (*call).pid, offline: exitNotRunning},
	"start":    {run: (*call).start, offline: exitNotRunning},
	"stop":     {run: (*call).stop, offline: exitNotRunning},
	"restart":  {run: (*call).restart, offline: exitNotRunning},
	"signal":   {run: (*call).signal, offline: exitNotRunning},
	"tail":     {run: (*call).tail, offline: exitNotRunning},
	"maintail": {run: (*call).maintail, offline: exitNotRunning},
	"version":  {run: (*call).version, offline: exitNotRunning, bare: true},
	"reread":   {run: (*call).reread, offline: exitFailed, bare: true},
	"update":   {run: (*call).update, offline: exitFailed},
	"add":      {run: (*call).add, offline: exitFailed},
	"remove":   {run: (*call).remove, offline: exitFailed},
	"reload":   {run: (*call).reload, offline: exitFailed, bare: true},
	"shutdown": {run: (*call).shutdown, offline: exitFailed, bare: true},
}

// call is one command line on its way.
type call struct {
	Shell
	ctx    context.Context
	client *control.Client
	code   int
}

func (s Shell) run(ctx context.Context, name string, args []string) int {
	c := &call{Shell: s, ctx: ctx}
	action, known := actions[name]
	switch {
	case name == "help":
		fmt.Fprintln(c.Stdout, Help)
	case !known:
		c.fail(exitFailed, "*** Unknown syntax: %s", strings.Join(append([]string{name}, args...), " "))
		c.explain(errors.New(`"supervisorctl help" lists the actions that beanrow has`))
	case action.bare && len(args) > 0:
		c.fail(exitFailed, "Error: %s accepts no arguments", name)
	default:
		c.perform(action, args)
	}
	return c.code
}

func (c *call) perform(action action, args []string) {
	var err error
	if c.client, err = c.Connect(); err != nil {
		c.code = exitFailed
		if errors.Is(err, control.ErrNotRunning) {
			c.code = action.offline
		}
	} else {
		defer c.client.Close()
		if err = action.run(c, args); err != nil {
			c.code = exitFailed
		}
	}
	c.explain(err)
}

func (c *call) say(format string, args ...any) {
	fmt.Fprintln(c.Stdout, logs.Escape(fmt.Sprintf(format, args...)))
}

// fail says something and sets the exit code. As in supervisorctl, the last failure decides.
func (c *call) fail(code int, format string, args ...any) {
	c.code = code
	c.say(format, args...)
}

// explain gives the reason that supervisorctl's output has no room for, if there is one.
func (c *call) explain(err error) {
	if err != nil {
		fmt.Fprintln(c.Stderr, "beanrow:", logs.Escape(err.Error()))
	}
}

// command runs a command of the API on pools or slots. Without any it does nothing, where the API would take all.
func (c *call) command(name string, request control.Request) error {
	if len(request.Pools) == 0 {
		return nil
	}
	return c.client.Command(c.ctx, name, request, func(control.Event) {})
}

func (c *call) version([]string) error {
	c.say("%s", c.client.Instance.Version)
	return nil
}

// shutdown does not wait, because the caller may be one of the workers that the shutdown waits for.
func (c *call) shutdown([]string) error {
	err := c.client.Command(c.ctx, "shutdown", control.Request{Timeout: 0.001}, func(control.Event) {})
	if _, underWay := errors.AsType[*control.Error](err); err != nil && !underWay {
		return err
	}
	c.say("Shut down")
	return nil
}
