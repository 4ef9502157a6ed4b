package supervisord

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/beanrow/beanrow/config"
	"github.com/beanrow/beanrow/config/internal/text"
)

// convertCommand adds the command, and returns its words as they are now.
func (c *converter) convertCommand(p *program, pool *yaml.Node) []string {
	o := c.option(p.section, "command")
	if o == nil {
		return nil // the loader says that it is missing
	}
	line := c.expand(o, p.vars)
	if c.expanded > text.MaxExpanded {
		return nil
	}
	words, operator, err := text.Shlex.Split(strings.ReplaceAll(c.dissolved(line), "\n", "\n "))
	if err != nil {
		c.fail(o, `%s; a ";" or "#" after a space starts a comment, even between quotes`, err)
	}
	if operator == text.NoBreakSpace {
		c.warn(o.place, "command: a no-break space separates no words, in supervisord or here; replace it with a plain one")
	} else if operator != "" {
		c.warn(o.place, "command: no shell is used, in supervisord or here, so %q is passed to the program as text", operator)
	}
	// A variable can stay one unless its value changes how the line splits.
	kept, _, _ := text.Shlex.Split(line)
	if slices.EqualFunc(kept, words, func(k, w string) bool { return c.dissolved(k) == w }) {
		words = kept
	} else {
		c.noteWrittenOut(o)
	}
	if c.hasUnset(line) {
		c.note(o.place, "command: a variable stays one word in workers.yaml, even if its value has spaces")
	}

	quoted, now := make([]string, len(words)), make([]string, len(words))
	for i, word := range words {
		quoted[i], now[i] = c.quote(word), c.resolved(word)
	}
	c.add(pool, "command", c.scalar(o.place, strings.Join(quoted, " ")))
	return now
}

var plainWord = regexp.MustCompile(`^(?:[\pL\pM\w@%+=:,./-]|\$\{[\w:]+\})+$`)

// quote returns a word as a command line in workers.yaml writes it.
func (c *converter) quote(word string) string {
	if plainWord.MatchString(c.spelled(word)) {
		return word
	}
	return config.Quote(c.literal(word))
}

func (c *converter) proposeLaravel(p *program, words []string, mode *yaml.Node) {
	artisan := slices.IndexFunc(words, func(word string) bool { return strings.HasSuffix(word, "artisan") })
	if artisan >= 0 && slices.Contains(words[artisan:], "queue:work") {
		mode.LineComment = `on beanstalkd or Redis, "mode: laravel" runs this command with restarts that need no pause`
		c.note(p.place, `[%s] runs queue:work; if its queue is beanstalkd or Redis, change it to "mode: laravel", `+
			`which needs no autorestart, startsecs or stop_timeout`, p.header)
	}
}

// convertStopTimeout converts stopwaitsecs, and raises it where a stop would kill a job that is within its time.
func (c *converter) convertStopTimeout(p *program, words []string, pool *yaml.Node) {
	const supervisordDefault = "10"
	at, written := p.place, supervisordDefault
	o := c.option(p.section, "stopwaitsecs")
	if o != nil {
		at, written = o.place, c.expand(o, p.vars)
	}
	wait, err := config.ParseDuration(c.resolved(written))
	if timeout, covering := config.StopTimeoutFor(words); err == nil && wait < timeout {
		raised := strconv.Itoa(int(covering.Seconds())) + "s"
		c.add(pool, "stop_timeout", c.scalar(at, raised)).LineComment = "covers the job timeout"
		c.warn(at, "[%s] would be killed %gs into a stop, but a job may run for %gs; the stop timeout is raised to %s",
			p.header, wait.Seconds(), timeout.Seconds(), raised)
	} else if o != nil {
		c.add(pool, "stop_timeout", c.scalar(at, written))
	}
}
