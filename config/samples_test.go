package config

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
)

// fence matches a sample of workers.yaml. Another tool's file says so after the language, as in "```yaml compose".
var fence = regexp.MustCompile("(?ms)^ *```yaml\n(.*?)^ *```")

func glob(t *testing.T, patterns ...string) (paths []string) {
	t.Helper()
	for _, pattern := range patterns {
		matches, err := filepath.Glob(filepath.Join("..", pattern))
		equal(t, err, nil)
		paths = append(paths, matches...)
	}
	return paths
}

// asFile completes a sample. One that starts with a key that only a pool has is the inside of a pool, and one that
// leaves out commands gets a default.
func asFile(sample string) string {
	var root yaml.Node
	if yaml.Unmarshal([]byte(sample), &root) != nil || len(root.Content) == 0 || len(root.Content[0].Content) == 0 {
		return sample
	}
	top := root.Content[0]
	node := func(content string) *yaml.Node {
		parsed, _ := parseDocument("", content, new(int))
		return parsed
	}
	first := top.Content[0].Value
	if find(topKeys(new(Config), new(parts)), first) == nil && find(poolKeys(newPoolDraft()), first) != nil {
		keys := top
		top = node("pools: {sample: }")
		top.Content[1].Content[1] = keys
	}
	if !slices.ContainsFunc(top.Content, func(n *yaml.Node) bool { return n.Value == "defaults" }) {
		top.Content = append(top.Content, node("defaults: {command: worker}").Content...)
	}
	whole, _ := yaml.Marshal(top)
	return string(whole)
}

// faults returns what the loader and the schema have against a file, other than variables that are not set here.
func faults(path, content string, validate func(string) error) error {
	root, problem := parseDocument(path, content, new(int))
	if problem != nil {
		return problem
	}
	_, l := decode(path, root, nil)
	problems := l.problems()
	if len(problems) == 0 { // warnings are sound only where each value was read
		problems = l.warnings
	}
	problems = slices.DeleteFunc(problems, func(p Problem) bool {
		return strings.Contains(p.Message, "is not set; set it")
	})
	if len(problems) > 0 {
		return problems
	}
	return validate(content)
}

func TestEachSampleInTheDocsLoads(t *testing.T) {
	validate, count := validator(t), 0
	for _, page := range glob(t, "*.md", "docs/*.md", "examples/*.md", "examples/*/*.md") {
		content := read(t, page)
		for _, at := range fence.FindAllStringSubmatchIndex(content, -1) {
			count++
			whole := asFile(content[at[2]:at[3]])
			if err := faults(filepath.Join(t.TempDir(), "workers.yaml"), whole, validate); err != nil {
				t.Errorf("%s:%d: %v\nin\n%s\nIf this is another tool's file, name that after the language: ```yaml compose",
					page, 1+strings.Count(content[:at[0]], "\n"), err, whole)
			}
		}
	}
	if count == 0 {
		t.Error("no sample was found")
	}
}

func TestEachShippedFileLoads(t *testing.T) {
	validate := validator(t)
	for _, path := range append(glob(t, "*/workers.yaml", "examples/*/workers.yaml"), "../workers.yaml") {
		equal(t, faults(path, read(t, path), validate), nil)
	}
}

func TestWrongSampleIsNoticed(t *testing.T) {
	for sample, want := range map[string]string{
		"rate_limit: 10/s":                   "<nil>",
		"pools: {a: {numprocs: '${UNSET}'}}": "<nil>",
		"rate_limit: fast":                   "is not a rate",
		"mode: daemon\nretry: {attempts: 2}": "no effect",
		"pools: {a: {numproc: 2}}":           "unknown key",
		"services: {web: {image: a}}":        "unknown key",
		"a: [":                               "not valid YAML",
	} {
		contains(t, fmt.Sprint(faults("sample", asFile(sample), validator(t))), want)
	}
}
