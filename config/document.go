package config

import (
	"errors"
	"io"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/beanrow/beanrow/config/internal/text"
	"github.com/beanrow/beanrow/queue"
)

// parseDocument reads the one YAML document of a file. An empty file gives an empty map. Its size, with the aliases
// written out, is added to expanded.
func parseDocument(file, content string, expanded *int) (*yaml.Node, *Problem) {
	root := &yaml.Node{Kind: yaml.MappingNode}
	for decoder, found := yaml.NewDecoder(strings.NewReader(content)), false; ; {
		var document yaml.Node
		err := decoder.Decode(&document)
		switch {
		case errors.Is(err, io.EOF):
			if *expanded = text.MaxExpanded - spend(root, text.MaxExpanded-*expanded); *expanded > text.MaxExpanded {
				return nil, &Problem{File: file, Message: "values and aliases expand beyond the limit of " +
					queue.FormatSize(text.MaxExpanded) + ", or one refers to itself"}
			}
			return root, nil
		case err != nil:
			return nil, syntaxProblem(file, content, err)
		case isEmpty(document.Content[0]):
		case found:
			return nil, &Problem{file, document.Line, `"---" starts a second document; remove it, or use include`}
		default:
			root, found = document.Content[0], true
		}
	}
}

// spend takes the expanded size of a node from a budget, and stops once that is negative.
func spend(node *yaml.Node, budget int) int {
	budget -= text.Weight(node.Value)
	if node.Alias != nil && budget >= 0 {
		return spend(node.Alias, budget)
	}
	for _, child := range node.Content {
		if budget < 0 {
			break
		}
		budget = spend(child, budget)
	}
	return budget
}

// isEmpty reports whether a value is left out, null or ~. Only an env value or an item of a list reads those as text.
func isEmpty(node *yaml.Node) bool {
	return node.Kind == yaml.ScalarNode && node.Tag == "!!null"
}

var syntaxError = regexp.MustCompile(`^yaml: (?:line (\d+): )?(.*)`)

// A sample that was copied from a web page has these.
const noBreakHint = "this line has no-break spaces; replace them with plain ones"

var crampedKey = regexp.MustCompile(`^\s*[\w-]+:[^\s/]`)

// syntaxHints name the usual causes of a syntax error, by the look of the line.
var syntaxHints = []struct {
	line *regexp.Regexp
	hint string
}{
	{regexp.MustCompile(`^ *\t`), "this line is indented with a tab; YAML needs spaces"},
	{regexp.MustCompile(`^[^:]*:?\x{a0}`), noBreakHint},
	{regexp.MustCompile("^```"), "remove the Markdown fence around the text"},
	{regexp.MustCompile(`: +[\[{].*\$\{`), `inside [ ] or { }, put quotes around a value that holds ${...}`},
	{regexp.MustCompile("(: +|- +|[\\[,] *)[*@%`]"), "put quotes around a value that starts with *, @, % or `"},
	{regexp.MustCompile(`: +[^"'\[{\s].*: `), `put quotes around a value that holds ": "`},
	{regexp.MustCompile(`: +".*\\`), "a backslash is special in double quotes; use single quotes"},
	{regexp.MustCompile(`: +("[^"]*"|'[^']*') +[^#\s]`), "a value that starts with a quote must end with it; use a list"},
	{crampedKey, "put a space after the colon"},
}

func syntaxProblem(file, content string, err error) *Problem {
	line, message := firstBadLine(content, err)
	lines := strings.Split(content, "\n")
	// "a:b" is valid text, so the parser stumbles only on the key after it.
	if line > 1 && strings.HasPrefix(message, "mapping values") && crampedKey.MatchString(lines[line-2]) {
		line--
	}
	hint := "check the indentation and the quotes"
	for _, h := range syntaxHints {
		if h.line.MatchString(lines[line-1]) {
			hint = h.hint
			break
		}
	}
	if strings.Contains(message, "UTF-8") {
		hint = "save the file as UTF-8"
	}
	return &Problem{File: file, Line: line, Message: "not valid YAML (" + message + "): " + hint}
}

// firstBadLine finds the line that is to blame for a syntax error. The parser often names the start of the enclosing
// block, or no line at all, so this looks for the shortest start of the file that fails in the same way.
func firstBadLine(content string, err error) (line int, message string) {
	lines := strings.SplitAfter(content, "\n")
	match := syntaxError.FindStringSubmatch(err.Error())
	if match == nil {
		return 1, err.Error()
	}
	named, _ := strconv.Atoi(match[1])
	high := linesUntilError(lines)
	low := min(max(named-1, 1), high)
	// Each try parses the file again, and the line is seldom far from where the parser gave up.
	for step := 1; low < high; step = min(2*step, high) {
		middle := max((low+high)/2, high-step)
		shorter := yaml.Unmarshal([]byte(strings.Join(lines[:middle], "")), new(yaml.Node))
		if shorter != nil && shorter.Error() == err.Error() {
			high = middle
		} else {
			low = middle + 1
		}
	}
	if strings.HasPrefix(match[2], "unknown anchor") {
		return low, "unknown anchor" // its name may be a password that starts with a star
	}
	return low, match[2]
}

// linesUntilError counts the lines that the parser takes in before it fails.
func linesUntilError(lines []string) int {
	input := &lineReader{lines: lines}
	var err error
	for decoder := yaml.NewDecoder(input); err == nil; {
		err = decoder.Decode(new(yaml.Node))
	}
	return input.begun
}

// lineReader gives at most one line to each Read.
type lineReader struct {
	lines []string
	begun int
	rest  string
}

func (r *lineReader) Read(into []byte) (int, error) {
	if r.rest == "" {
		if r.begun == len(r.lines) {
			return 0, io.EOF
		}
		r.rest = r.lines[r.begun]
		r.begun++
	}
	n := copy(into, r.rest)
	r.rest = r.rest[n:]
	return n, nil
}
