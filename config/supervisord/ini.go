package supervisord

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/beanrow/beanrow/config"
)

// place is a line of a file.
type place struct {
	file string
	line int
}

func (p place) problem(format string, args ...any) config.Problem {
	return config.Problem{File: p.file, Line: p.line, Message: fmt.Sprintf(format, args...)}
}

// option is one "name=value" of a section.
type option struct {
	place
	name  string
	lines []string
	used  bool
}

func (o *option) value() string {
	return strings.TrimSpace(strings.Join(o.lines, "\n"))
}

type section struct {
	place
	header  string // such as "program:mail"
	options map[string]*option
	kept    string // what is used of a section that is otherwise ignored
}

// kind returns "program" for [program:mail].
func (s *section) kind() string {
	kind, _, _ := strings.Cut(s.header, ":")
	return kind
}

// name returns "mail" for [program:mail].
func (s *section) name() string {
	_, name, _ := strings.Cut(s.header, ":")
	return strings.TrimSpace(name)
}

// ini is the sections of one or more files. A repeated section adds to the first, and a repeated option replaces it.
type ini struct {
	sections []*section
	byHeader map[string]*section
}

func (f *ini) section(header string, at place) *section {
	if f.byHeader[header] == nil {
		f.byHeader[header] = &section{place: at, header: header, options: map[string]*option{}}
		f.sections = append(f.sections, f.byHeader[header])
	}
	return f.byHeader[header]
}

var (
	comment    = regexp.MustCompile(`(^|\s)[;#]`)
	header     = regexp.MustCompile(`^\[(.+)\]`)
	assignment = regexp.MustCompile(`^([^=:]+?)\s*[=:]\s*(.*)`)
)

// parse adds a file under the rules of Python's configparser, as supervisord sets it up. The INI libraries for Go
// differ from it on comments and continued lines, and keep no line numbers.
func (f *ini) parse(file, content string) (problems config.Problems) {
	var current *section
	var open *option // the option that a deeper line continues
	depth := 0
	for i, line := range strings.Split(content, "\n") {
		at := place{file, i + 1}
		if start := comment.FindStringIndex(line); start != nil {
			line = line[:start[0]]
		}
		body := strings.TrimSpace(line)
		indent := len(line) - len(strings.TrimLeftFunc(line, unicode.IsSpace))
		switch {
		case body == "":
			continue
		case !utf8.ValidString(body) || strings.Contains(body, mark):
			problems = append(problems, at.problem("this line is not text in UTF-8; save the file in that encoding"))
			continue
		case open != nil && indent > depth:
			open.lines = append(open.lines, body)
			continue
		}
		depth, open = indent, nil
		if match := header.FindStringSubmatch(body); match != nil {
			current = f.section(match[1], at)
		} else if current == nil {
			return append(problems, at.problem("expected a section such as [program:NAME] before this line"))
		} else if match := assignment.FindStringSubmatch(body); match != nil {
			open = &option{place: at, name: strings.ToLower(match[1]), lines: match[2:]}
			current.options[open.name] = open
		} else {
			problems = append(problems, at.problem(
				`expected name=value or a [section]; remove this line, start it with ";", or indent it to continue a value`))
		}
	}
	return problems
}
