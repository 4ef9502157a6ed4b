package supervisord

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/beanrow/beanrow/config/internal/text"
)

// supervisord expands %(name)s before it splits a value into words or pairs, while workers.yaml keeps variables until
// later. So an expansion first leaves a piece in the text: its index between two marks, which splitting treats as
// letters.
const mark = "\x00"

type piece struct {
	variable string // how workers.yaml spells it; empty for plain text
	value    string
	known    bool // value is what it stands for now
}

var marked = regexp.MustCompile(`\x00(\d+)\x00`)

func (c *converter) hold(p piece) string {
	c.pieces = append(c.pieces, p)
	return mark + strconv.Itoa(len(c.pieces)-1) + mark
}

func (c *converter) replacePieces(s string, replace func(p piece, held string) string) string {
	if !strings.Contains(s, mark) {
		return s
	}
	return marked.ReplaceAllStringFunc(s, func(held string) string {
		index, _ := strconv.Atoi(strings.Trim(held, mark))
		return replace(c.pieces[index], held)
	})
}

// literal writes out the pieces that are plain text, and leaves the variables held.
func (c *converter) literal(s string) string {
	return c.replacePieces(s, func(p piece, held string) string {
		if p.variable == "" {
			return p.value
		}
		return held
	})
}

// dissolved writes out the environment variables that are set.
func (c *converter) dissolved(s string) string {
	return c.replacePieces(s, func(p piece, held string) string {
		if p.variable != "" && p.known {
			return p.value
		}
		return held
	})
}

// resolved writes out all that is known, for a look at what a value is now. The rest keeps its spelling.
func (c *converter) resolved(s string) string {
	return c.replacePieces(s, func(p piece, _ string) string {
		if p.known {
			return p.value
		}
		return p.variable
	})
}

// A dollar sign right before a variable would read as the escape "$${".
var dollarEscapes = strings.NewReplacer("${", "$${", "$"+mark, "${LITERAL_DOLLAR:-$}"+mark)

// spelled returns a text as workers.yaml writes it.
func (c *converter) spelled(s string) string {
	s = c.literal(s)
	return c.replacePieces(dollarEscapes.Replace(s), func(p piece, _ string) string { return p.variable })
}

// format matches what Python's % operator acts on.
var format = regexp.MustCompile(`%(?:%|\(([^)]*)\)([-+ #0]*\d*(?:\.\d+)?)([a-zA-Z]))?`)

// expand returns an option's value with %(name)s replaced. Names come from vars, and then from the whole file's.
func (c *converter) expand(o *option, vars map[string]string) string {
	return c.expandText(o, o.value(), vars)
}

func (c *converter) expandText(o *option, s string, vars map[string]string) string {
	if s = c.accept(o, s, nil); !strings.Contains(s, "%") {
		return s
	}
	return format.ReplaceAllStringFunc(s, func(directive string) string {
		if c.expanded > text.MaxExpanded {
			return ""
		}
		result, err := c.substitute(o, format.FindStringSubmatch(directive), vars)
		return c.accept(o, result, err)
	})
}

// accept counts a text against the limit. For a mistake it returns a stand-in, so that the conversion can go on.
func (c *converter) accept(o *option, s string, err error) string {
	if c.expanded += text.Weight(s); c.expanded > text.MaxExpanded {
		err = fmt.Errorf("the expanded values add up to more than the limit of %dMB", text.MaxExpanded>>20)
	}
	if err != nil {
		c.fail(o, "%s", err)
		return c.hold(piece{value: "?"})
	}
	return s
}

// expandTwice is for the options that supervisord expands twice, where people write "%%%%" for one percent sign.
func (c *converter) expandTwice(o *option, vars map[string]string) string {
	return format.ReplaceAllStringFunc(c.expand(o, vars), func(directive string) string {
		if directive == "%" {
			return directive
		}
		return c.expandText(o, directive, vars)
	})
}

var slotFormat = regexp.MustCompile(`^(?:0?1?[dius]|[0.]([2-9])[diu])$`)

func (c *converter) substitute(o *option, match []string, vars map[string]string) (string, error) {
	directive, name, flags, verb := match[0], match[1], match[2], match[3]
	value, known := vars[name]
	if !known {
		value, known = c.vars[name]
	}
	switch {
	case directive == "%%":
		return "%", nil
	case verb == "":
		return "", errors.New(`"%" must start an expansion such as %(program_name)s; write %% for the sign itself`)
	case name == "process_num" && known:
		if width := slotFormat.FindStringSubmatch(flags + verb); width != nil && width[1] != "" {
			return c.hold(piece{variable: "${BEANROW_SLOT:0" + width[1] + "}"}), nil
		} else if width != nil {
			return c.hold(piece{variable: "${BEANROW_SLOT}"}), nil
		}
		return "", fmt.Errorf("%.40s is not supported; write %%(process_num)d or %%(process_num)02d", directive)
	case name == "numprocs" && known && flags+verb == "d":
		return value, nil
	case flags+verb != "s":
		return "", fmt.Errorf("%.60s is not supported; write %%(%.40s)s", directive, name)
	case known:
		return value, nil
	}
	return c.lookUp(o, name)
}

// keepable matches the variables that workers.yaml can take from the environment.
var keepable = regexp.MustCompile(`^[A-Za-z_]\w*$`)

func (c *converter) lookUp(o *option, name string) (string, error) {
	variable, fromEnv := strings.CutPrefix(name, "ENV_")
	switch {
	case name == "here":
		dir, err := filepath.Abs(filepath.Dir(o.file))
		return c.hold(piece{value: dir, known: true}), err
	case name == "host_node_name":
		c.note(o.place, "%%(host_node_name)s is written out as the name of this host")
		return os.Hostname()
	case !fromEnv:
		return "", fmt.Errorf("%%(%.40s)s is not known here; a variable of the environment is %%(ENV_%.40[1]s)s", name)
	}
	value, set := os.LookupEnv(variable)
	if set && !keepable.MatchString(variable) {
		return value, nil
	}
	if !set {
		c.unset = append(c.unset, o.problem("%s: variable %.60s is not set", o.name, variable))
		c.unreadable[o.place] = true
	}
	return c.hold(piece{variable: "${" + variable + "}", value: value, known: set}), nil
}

// hasUnset reports whether a text holds a variable that is not set.
func (c *converter) hasUnset(s string) (found bool) {
	c.replacePieces(s, func(p piece, _ string) string {
		found = found || !p.known && !strings.HasPrefix(p.variable, "${BEANROW_SLOT")
		return ""
	})
	return found
}
