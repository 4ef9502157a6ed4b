package config

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"

	"github.com/beanrow/beanrow/config/internal/text"
	"github.com/beanrow/beanrow/queue"
)

// maxEnvAssignments bounds the env files of one process together.
const maxEnvAssignments = 10_000

// maxVariable is what Linux passes on of one NAME=value, with the NUL that ends it.
const maxVariable = 128 << 10

var (
	envAssignment = regexp.MustCompile(`^(?:export[ \t]+)?([A-Za-z_][\w.-]*)[ \t]*=`)
	// envValue is a value in double, single or no quotes, and the rest of its line. Only quotes span lines.
	envValue = regexp.MustCompile(`^(?:[ \t]*(?:"((?:[^"\\]|\\(?s:.))*)"|'([^']*)')[ \t]*(?:#.*)?` +
		`|[ \t]+#.*|[ \t]*(|[^"'\s].*?)(?:[ \t]+#.*)?[ \t]*)(?:\n|$)`)
	envEscapes = strings.NewReplacer(`\"`, `"`, `\\`, `\`, `\${`, `$${`, `\$`, `$`, `\n`, "\n", `\r`, "\r", `\t`, "\t")
)

// ReadEnvFiles returns the variables in the process's env files, later files winning. Outside single quotes, ${NAME}
// expands as in workers.yaml: a stock Laravel .env relies on it. The dotenv libraries are no use here: they rewrite a
// value such as pa$$word, and quote secrets in their errors.
func (p Process) ReadEnvFiles() (map[string]string, error) {
	r := &envReader{own: p.Env, read: map[string]string{}}
	size := 0
	for _, path := range p.EnvFiles {
		content, err := text.ReadFile(path)
		if err != nil {
			return nil, fmt.Errorf("env_file: %w", err)
		}
		if size += len(content); size > text.MaxFileSize {
			return nil, fmt.Errorf("env_file: with %s, the files are larger than the limit of %s together",
				path, queue.FormatSize(text.MaxFileSize))
		}
		if problems := r.parse(path, content); problems != nil {
			return nil, problems
		}
	}
	return r.read, nil
}

type envReader struct {
	own      map[string]Template // the env key
	read     map[string]string
	expanded int
	assigned int
}

func (r *envReader) parse(path, content string) (problems Problems) {
	for line := 1; content != "" && len(problems) < maxProblems && r.expanded <= maxFromVariables; {
		used, err := r.parseEntry(content)
		if r.assigned > maxEnvAssignments {
			return append(problems, Problem{path, line,
				fmt.Sprintf("there are more variables than the limit of %d", maxEnvAssignments)})
		}
		if err != nil {
			first, _, _ := strings.Cut(err.Error(), "\n")
			problems = append(problems, Problem{File: path, Line: line, Message: first})
		}
		line += strings.Count(content[:used], "\n")
		content = content[used:]
	}
	return problems
}

// parseEntry reads one assignment, comment or blank line, and returns how many bytes it took.
func (r *envReader) parseEntry(content string) (used int, err error) {
	first, afterFirst, _ := strings.Cut(content, "\n")
	used = len(content) - len(afterFirst)
	if first = strings.TrimSpace(first); first == "" || first[0] == '#' {
		return used, nil
	}
	name := envAssignment.FindStringSubmatch(first)
	if name == nil {
		return used, errors.New("expected NAME=value; start a comment with #, and put quotes around a value of several lines")
	}
	r.assigned++
	_, rest, _ := strings.Cut(content, "=")
	match := envValue.FindStringSubmatch(rest)
	if match == nil {
		return used, errors.New("the value's quote is not closed, or text follows the closing quote")
	}
	double, single, bare := envEscapes.Replace(match[1]), strings.ReplaceAll(match[2], "${", "$${"), match[3]
	r.read[name[1]], err = expand(double+single+bare, nil, r.lookUp)
	if r.expanded > maxFromVariables {
		err = fmt.Errorf("variables expand beyond the limit of %s", queue.FormatSize(maxFromVariables))
	} else if err == nil {
		err = checkVariable(name[1], r.read[name[1]])
	}
	return len(content) - len(rest) + len(match[0]), err
}

func checkVariable(name, value string) error {
	if len(name)+len("=")+len(value) >= maxVariable {
		return fmt.Errorf("%.60s and its value reach the limit of %s, so Linux would start no process; "+
			"put the value in a file and pass its path", name, queue.FormatSize(maxVariable))
	}
	return nil
}

// lookUp returns the value that a worker would get if the files ended here.
func (r *envReader) lookUp(name string) (string, bool) {
	value, set := r.read[name]
	if own, found := r.own[name]; found && !own.PerSlot() {
		value, set = string(own), true
	} else if !set {
		value, set = os.LookupEnv(name)
	}
	if r.expanded += len(value); r.expanded > maxFromVariables {
		return "", true
	}
	return value, set
}
