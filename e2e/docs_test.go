package e2e

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/beanrow/beanrow/internal/cli"
)

// repository returns the text of each file whose name has one of the endings, by its path.
func repository(t *testing.T, endings ...string) map[string]string {
	files := map[string]string{}
	err := filepath.WalkDir("..", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
		case slices.Contains([]string{".git", ".tools", "node_modules", "dist"}, entry.Name()) && entry.IsDir():
			return fs.SkipDir
		case slices.ContainsFunc(endings, func(ending string) bool { return strings.HasSuffix(path, ending) }):
			var text []byte
			text, err = os.ReadFile(path)
			files[path] = string(text)
		}
		return err
	})
	if err != nil || len(files) == 0 {
		t.Fatalf("found no %q: %v", endings, err)
	}
	return files
}

func TestEachLinkInTheDocsLeadsSomewhere(t *testing.T) {
	pages := repository(t, ".md")
	link, punctuation := regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`), regexp.MustCompile(`[^\w -]`)
	for page, text := range pages {
		for _, match := range link.FindAllStringSubmatch(text, -1) {
			target, anchor := page, match[2]
			if match[1] != "" {
				target = filepath.Join(filepath.Dir(page), match[1])
			}
			_, err := os.Stat(target)
			hasAnchor := slices.ContainsFunc(strings.Split(pages[target], "\n"), func(line string) bool {
				title := strings.ToLower(strings.TrimSpace(punctuation.ReplaceAllString(line, "")))
				return strings.HasPrefix(line, "#") && strings.ReplaceAll(title, " ", "-") == anchor
			})
			if err != nil || anchor != "" && !hasAnchor {
				t.Errorf("%s: %s leads nowhere", page, match[0])
			}
		}
	}
}

func TestEachTestThatTheDocsNameExists(t *testing.T) {
	var code strings.Builder
	for _, text := range repository(t, "_test.go") {
		code.WriteString(text)
	}
	for page, text := range repository(t, ".md") {
		for _, match := range regexp.MustCompile("`((?:Test|Fuzz)[A-Z]\\w+)`").FindAllStringSubmatch(text, -1) {
			if !strings.Contains(code.String(), "func "+match[1]+"(") {
				t.Errorf("%s: there is no %s", page, match[1])
			}
		}
	}
}

var (
	shellSample = regexp.MustCompile("(?ms)^ *```(sh|console)\n(.*?)^ *```")
	shellCall   = regexp.MustCompile(`(?m)(?:^ *|\$ |[|&] +)beanrow ((?:'[^']*'|"[^"]*"|[^|&<>#\n])+)`)
	shellWord   = regexp.MustCompile(`'[^']*'|"[^"]*"|\S+`)
	inlineCall  = regexp.MustCompile("`beanrow ([^`|]+)`")
)

// A sample must be a whole, valid command line. In running text, a command and its flags must exist.
func TestEachCommandInTheDocsIsUnderstood(t *testing.T) {
	samples := 0
	for page, text := range repository(t, ".md") {
		for _, sample := range shellSample.FindAllStringSubmatch(text, -1) {
			for _, call := range shellCall.FindAllStringSubmatch(sample[2], -1) {
				if samples++; sample[1] == "sh" || strings.HasPrefix(call[0], "$") {
					understand(t, page, call[1], true)
				}
			}
		}
		for _, call := range inlineCall.FindAllStringSubmatch(text, -1) {
			if !strings.HasPrefix(call[1], "COMMAND") {
				understand(t, page, call[1], false)
			}
		}
	}
	if samples < 20 {
		t.Errorf("found only %d samples", samples)
	}
}

func understand(t *testing.T, page, line string, whole bool) {
	words := shellWord.FindAllString(line, -1)
	for i, word := range words {
		words[i] = strings.Trim(word, `'"[]`)
	}
	root := cli.Root()
	root.InitDefaultCompletionCmd()
	command, args, err := root.Find(words)
	switch {
	case err != nil:
	case whole:
		if err = command.ParseFlags(args); err == nil && !command.DisableFlagParsing {
			err = command.ValidateArgs(command.Flags().Args())
		}
	case !command.DisableFlagParsing:
		for _, arg := range args {
			if name, long := strings.CutPrefix(arg, "--"); long && command.Flag(name) == nil {
				t.Errorf("%s: beanrow %s: there is no %s", page, line, arg)
			}
		}
	}
	if err != nil {
		t.Errorf("%s: beanrow %s: %v", page, line, err)
	}
}
