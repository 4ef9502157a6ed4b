package supervisorctl

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/beanrow/beanrow/internal/logs"
)

func (c *call) tail(args []string) error {
	extent, args := cutExtent(args)
	filter := logs.Filter{Stream: logs.Stdout}
	if len(args) == 2 {
		filter.Stream = logs.Stream(strings.ToLower(args[1]))
	}
	switch {
	case len(args) == 0:
		c.fail(exitFailed, "Error: tail requires process name")
	case len(args) > 2:
		c.fail(exitFailed, "Error: too many arguments")
	case filter.Stream != logs.Stdout && filter.Stream != logs.Stderr:
		c.fail(exitFailed, "Error: bad channel '%s'", filter.Stream)
	default:
		return c.tailProcess(args[0], extent, filter)
	}
	return nil
}

func (c *call) tailProcess(name, extent string, filter logs.Filter) error {
	list, err := c.processes()
	if err != nil {
		return err
	}
	named := list.resolve([]string{name})[0]
	if len(named.processes) == 0 || named.several {
		c.fail(exitFailed, "%s: ERROR (no such process name)", name)
		return nil
	}
	first := named.processes[0]
	if filter.Pools = []string{first.pool.Name}; len(named.processes) == 1 && first.Slot != noSlot {
		filter.Slot = &first.Slot
	}
	return c.print(filter, extent, func(e logs.Entry) string {
		if e.Continues {
			return logs.Escape(e.Message)
		}
		return logs.Escape(e.Message) + "\n"
	})
}

func (c *call) maintail(args []string) error {
	extent, args := cutExtent(args)
	if len(args) > 0 {
		c.fail(exitFailed, "Error: bad argument %s", args[0])
		return nil
	}
	return c.print(logs.Filter{}, extent, func(e logs.Entry) string {
		if e.Level == "" {
			return ""
		}
		return e.String() + "\n"
	})
}

// cutExtent takes -f or -BYTES off the arguments.
func cutExtent(args []string) (extent string, rest []string) {
	if len(args) > 0 && strings.HasPrefix(args[0], "-") {
		return args[0][1:], args[1:]
	}
	return "1600", args
}

func (c *call) print(filter logs.Filter, extent string, format func(logs.Entry) string) error {
	if extent == "f" {
		c.say("==> Press Ctrl-C to exit <==")
		filter.Follow, filter.Lines = true, 20
		return c.client.Logs(c.ctx, filter, func(e logs.Entry) error {
			_, err := fmt.Fprint(c.Stdout, format(e))
			return err
		})
	}
	size, err := strconv.Atoi(extent)
	if err != nil || size < 0 {
		c.fail(exitFailed, "Error: bad argument -%s", extent)
		return nil
	}
	var text []byte
	filter.Lines = -1
	err = c.client.Logs(c.ctx, filter, func(e logs.Entry) error {
		text = append(text, format(e)...)
		return nil
	})
	fmt.Fprintf(c.Stdout, "%s\n", text[max(0, len(text)-size):])
	return err
}
