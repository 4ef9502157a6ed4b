package supervisorctl

import (
	"slices"
	"unicode/utf8"
)

func (c *call) status(args []string) error {
	shown, err := c.processes()
	if err != nil {
		return err
	}
	if len(args) > 0 && !slices.Contains(args, "all") {
		selections := shown.resolve(args)
		shown = nil
		for _, s := range selections {
			if shown = append(shown, s.processes...); len(s.processes) == 0 {
				c.fail(exitUnknown, "%s", s.missing())
			}
		}
	}
	width := 30
	for _, p := range shown {
		width = max(width, utf8.RuneCountInString(p.String()))
	}
	for _, p := range shown {
		if c.say("%-*s%-10s%s", width+3, p, p.state(), p.description()); p.down() {
			c.code = exitSomeDown
		}
	}
	return nil
}

func (c *call) pid(args []string) error {
	if len(args) == 0 {
		c.say("%d", c.client.Instance.Pid)
		return nil
	}
	list, err := c.processes()
	if err != nil {
		return err
	}
	for i, s := range list.resolve(args) {
		if len(s.processes) == 0 && s.label != "all" {
			c.fail(exitFailed, "No such process %s", args[i])
		}
		for _, p := range s.processes {
			if c.say("%d", p.Pid); p.Pid == 0 && s.label != "all" && p.state() != running {
				c.code = exitNotRunning
			}
		}
	}
	return nil
}
