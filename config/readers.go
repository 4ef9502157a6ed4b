package config

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/beanrow/beanrow/config/internal/text"
	"github.com/beanrow/beanrow/queue"
)

var leadingAssignment = regexp.MustCompile(`^\s*([A-Za-z_]\w*)=`)

// readCommand reads a list of words, or splits a line as a shell would. Variables expand after the split, so a value
// with spaces stays one word.
func readCommand(v value) ([]Template, error) {
	read := readCommandLine
	if v.node.Kind == yaml.SequenceNode {
		read = each(value.template)
	}
	words, err := read(v)
	if err == nil && (len(words) == 0 || words[0] == "") {
		err = errors.New("the command is empty")
	}
	return words, err
}

func readCommandLine(v value) ([]Template, error) {
	line, err := v.raw()
	if err != nil {
		return nil, err
	}
	if match := leadingAssignment.FindStringSubmatch(line); match != nil {
		return nil, fmt.Errorf("%s=... needs a shell, and none is used; write env: {%[1]s: ...} instead", match[1])
	}
	words, operator, err := text.Shell.Split(strings.TrimSpace(line))
	if operator == text.NoBreakSpace {
		return nil, errors.New(noBreakHint + ", or quote them to pass them as text")
	}
	if operator != "" {
		return nil, fmt.Errorf("%q needs a shell, and none is used; write sh -c '...' around the command, "+
			"or quote it to pass it as text", operator)
	}
	command := make([]Template, len(words))
	var failures fewErrors
	failures.add(err)
	for i := 0; i < len(words) && !failures.enough(); i++ {
		expanded, err := v.expand(words[i])
		command[i] = Template(expanded)
		failures.add(err)
	}
	return command, errors.Join(failures...)
}

// readHook is readCommand for a command that can be switched off.
func readHook(v value) ([]Template, error) {
	if strings.EqualFold(v.node.Value, "off") {
		return nil, nil
	}
	return readCommand(v)
}

func readPath(v value) (string, error) {
	return parsed(v.absolute)(v)
}

func readLogPath(v value) (Template, error) {
	path, err := v.template()
	if err != nil || isOff(string(path)) {
		return "", err
	}
	absolute, err := v.absolute(string(path))
	return Template(absolute), err
}

func readQueueListen(v value) (string, error) {
	return parsed(func(address string) (string, error) {
		if path, isSocket := strings.CutPrefix(address, "unix:"); isSocket {
			path, err := v.absolute(path)
			return "unix:" + path, err
		}
		return parseListen(address)
	})(v)
}

func readSource(v value) (Source, error) {
	entries, err := each(value.text)(v)
	if err != nil {
		return Source{}, err
	}
	return parseSource(entries)
}

// readTubes also splits at commas, which no tube name has, so that one variable can hold several tubes.
func (s *Source) readTubes(v value) (tubes []string, err error) {
	entries, err := each(value.text)(v)
	if err != nil || len(entries) == 0 {
		return nil, err
	}
	seen := map[string]bool{}
	for tube := range strings.SplitSeq(strings.Join(entries, ","), ",") {
		if tube = strings.TrimSpace(tube); !seen[tube] {
			tubes, seen[tube] = append(tubes, tube), true
			if err := s.checkPattern(tube); err != nil {
				return nil, err
			}
		}
	}
	return tubes, nil
}

func parseTube(name string) (string, error) {
	return name, queue.CheckTube(name)
}

// environment adds to the variables that are there, so that a pool's merge with those of "defaults".
func environment(field *map[string]Template) kind {
	return kind{form: textForm.also(schema{"type": "null"}).byName(), mayBeEmpty: true, set: func(v value) error {
		for _, entry := range v.entries() {
			if name, _, found := strings.Cut(entry.name, "="); found {
				entry.failf(`write "%.60s: value", with a colon in place of "="`, name)
				continue
			}
			if entry.name == "" || strings.ContainsAny(entry.name, "\x00\n") {
				entry.failf("%.60q is not the name of a variable", entry.name)
				continue
			}
			content, err := entry.template()
			if err == nil {
				err = checkVariable(entry.name, content.For(MaxNumprocs-1))
			}
			entry.below().fail(err)
			if *field == nil {
				*field = map[string]Template{}
			}
			(*field)[entry.name] = content
		}
		return nil
	}}
}

var (
	parseExitCode = between(0, 255)
	actions       = map[string]queue.Action{
		"delete": queue.Delete, "retry": queue.Retry, "release": queue.Retry, "defer": queue.Defer, "bury": queue.Bury,
	}
)

func exitCodes(field *map[int]queue.Action) kind {
	return kind{form: choiceForm(actions).byName(), mayBeEmpty: true, set: func(v value) error {
		for _, entry := range v.entries() {
			code, codeErr := parseExitCode(entry.name)
			action, actionErr := parsed(oneOf(actions))(entry)
			entry.fail(errors.Join(codeErr, actionErr))
			(*field)[code] = action
		}
		return nil
	}}
}

func parseAutorestart(text string) (Autorestart, error) {
	if on, err := ParseBool(text); err == nil && on {
		return RestartAlways, nil
	} else if err == nil {
		return RestartNever, nil
	}
	if when := Autorestart(strings.ToLower(text)); slices.Contains(
		[]Autorestart{RestartAlways, RestartUnexpected, RestartNever}, when) {
		return when, nil
	}
	return "", fmt.Errorf("%.40q is not one of always, never, unexpected", text)
}

func parseJobSize(text string) (int64, error) {
	size, err := positive(ParseSize)(text)
	if size > maxJobSize {
		return 0, fmt.Errorf("%s is above the limit of %s", text, queue.FormatSize(maxJobSize))
	}
	return size, err
}
