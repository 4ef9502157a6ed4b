package config

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
)

// tree loads the workers.yaml among some files.
func tree(t *testing.T, files map[string]string) (*Config, error) {
	dir := t.TempDir()
	for name, content := range files {
		write(t, filepath.Join(dir, name), content)
	}
	t.Chdir(dir)
	return Load("workers.yaml", nil)
}

func TestIncludedPoolsGetTheDefaultsAndTheirOwnFolder(t *testing.T) {
	config, err := tree(t, map[string]string{
		"workers.yaml":    "include: [d/*, absent/*.yaml]\ndefaults: {command: w, env_file: .env}\npools: {main: }",
		"d/2.yaml":        "pools: {two: }\ninclude: deeper/3.yaml",
		"d/1.yaml":        "pools: {one: {directory: app}}\nschedules: {s: {every: 1m, tube: t}}",
		"d/.1.yaml.swp":   "\x00",
		"d/empty.yaml":    "# nothing yet",
		"d/deeper/3.yaml": "pools: {three: }",
	})
	if err != nil {
		t.Fatal(err)
	}
	root, _ := filepath.Abs(".")
	var got []string
	for _, p := range config.Pools {
		got = append(got, p.Name+":"+strings.TrimPrefix(p.Directory, root))
		equal(t, p.EnvFiles, []string{root + "/.env"})
	}
	equal(t, got, []string{"main:", "one:/d/app", "two:/d", "three:/d/deeper"})
	equal(t, len(config.Schedules), 1)
}

func TestIncludeMistakesNameTheirFile(t *testing.T) {
	for included, message := range map[string]string{
		"include: workers.yaml":    "a.yaml:1: included file: include: workers.yaml is already part of this configuration",
		"include: a.yaml":          "a.yaml is already part of this configuration",
		"include: absent.yaml":     `no file matches "absent.yaml"`,
		"pools: {p: {command: b}}": `a.yaml:1: pool "p": already defined at workers.yaml:2`,
		"\npools: {q: {a: [}":      "a.yaml:2: not valid YAML",
		"\npools: {q: }":           `a.yaml:2: pool "q": "command" is missing`,
		"name: other":              `a.yaml:1: included file: unknown key "name"`,
	} {
		_, err := tree(t, map[string]string{"workers.yaml": pool() + "include: a.yaml", "a.yaml": included})
		contains(t, fmt.Sprint(err), message)
	}
}
