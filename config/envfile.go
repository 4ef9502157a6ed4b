package config

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/beanrow/beanrow/config/internal/text"
)

var (
	envAssignment = regexp.MustCompile(`^(?:export[ \t]+)?([A-Za-z_][\w.-]*)[ \t]*=`)
	// envValue is a value in double, single or no quotes, and the rest of its line. Only quotes span lines.
	envValue = regexp.MustCompile(`^(?:[ \t]*(?:"((?:[^"\\]|\\(?s:.))*)"|'([^']*)')[ \t]*(?:#.*)?` +
		`|[ \t]+#.*|[ \t]*(|[^"'\s].*?)(?:[ \t]+#.*)?[ \t]*)(?:\n|$)`)
	envEscapes = strings.NewReplacer(`\"`, `"`, `\\`, `\`, `\$`, `$`, `\n`, "\n")
)

// ReadEnvFiles returns the variables in the process's env files, later files winning. Nothing in a value expands. The
// dotenv libraries are no use here: they rewrite a value such as pa$$word, and quote secrets in their errors.
func (p Process) ReadEnvFiles() (map[string]string, error) {
	env := map[string]string{}
	for _, path := range p.EnvFiles {
		content, err := text.ReadFile(path)
		if err != nil {
			return nil, fmt.Errorf("env_file: %w", err)
		}
		if problems := parseEnv(path, content, env); problems != nil {
			return nil, problems
		}
	}
	return env, nil
}

func parseEnv(path, content string, env map[string]string) (problems Problems) {
	for line := 1; content != "" && len(problems) < maxProblems; {
		used, mistake := parseEnvEntry(content, env)
		if mistake != "" {
			problems = append(problems, Problem{File: path, Line: line, Message: mistake})
		}
		line += strings.Count(content[:used], "\n")
		content = content[used:]
	}
	return problems
}

// parseEnvEntry reads one assignment, comment or blank line, and returns how many bytes it took.
func parseEnvEntry(content string, env map[string]string) (used int, mistake string) {
	first, afterFirst, _ := strings.Cut(content, "\n")
	used = len(content) - len(afterFirst)
	if first = strings.TrimSpace(first); first == "" || first[0] == '#' {
		return used, ""
	}
	name := envAssignment.FindStringSubmatch(first)
	if name == nil {
		return used, "expected NAME=value; start a comment with #, and put quotes around a value of several lines"
	}
	_, rest, _ := strings.Cut(content, "=")
	value := envValue.FindStringSubmatch(rest)
	if value == nil {
		return used, "the value's quote is not closed, or text follows the closing quote"
	}
	if strings.Contains(value[0], "\x00") {
		return used, "the value holds a NUL character; remove it"
	}
	env[name[1]] = envEscapes.Replace(value[1]) + value[2] + value[3]
	return len(content) - len(rest) + len(value[0]), ""
}
