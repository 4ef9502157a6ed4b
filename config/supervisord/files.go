package supervisord

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/beanrow/beanrow/config"
	"github.com/beanrow/beanrow/config/internal/text"
)

// read parses a file and those that it includes.
func (c *converter) read(path string) error {
	content, err := text.ReadFile(path)
	if err != nil {
		return err
	}
	c.files = []string{path}
	problems := c.parse(path, content)
	if include := c.byHeader["include"]; include != nil && problems == nil {
		files := c.option(include, "files")
		if files == nil {
			return config.Problems{include.problem(`[include] needs a line such as files=conf.d/*.conf`)}
		}
		for pattern := range strings.FieldsSeq(files.value()) {
			if problems = append(problems, c.include(include, files, pattern)...); c.includes.Full() {
				break
			}
		}
	}
	if problems != nil {
		return c.sorted(problems)
	}
	return nil
}

func (c *converter) include(from *section, files *option, pattern string) (problems config.Problems) {
	pattern = c.resolved(c.expandText(files, pattern, nil))
	matches, err := c.includes.Glob(filepath.Dir(c.files[0]), strings.ReplaceAll(pattern, "[!", "[^"))
	if err != nil {
		return config.Problems{files.problem("%s", err)}
	}
	if len(matches) == 0 && !c.unreadable[files.place] {
		c.warn(files.place, "no file matches %q", pattern)
	}
	main, _ := os.Stat(c.files[0])
	for _, path := range matches {
		if info, _ := os.Stat(path); os.SameFile(info, main) || c.includes.Full() {
			continue
		}
		content, err := c.includes.ReadFile(path)
		if err != nil {
			problems = append(problems, files.problem("%s", err))
			continue
		}
		c.files = append(c.files, path)
		problems = append(problems, c.parse(path, content)...)
		if nested := from.options["files"]; !nested.used {
			nested.used = true
			c.warn(nested.place, "an included file cannot include others, in supervisord or here; this is ignored")
		}
	}
	return problems
}
