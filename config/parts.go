package config

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/beanrow/beanrow/config/internal/text"
	"github.com/beanrow/beanrow/queue"
)

// parts holds the sections that are decoded last, once every included file has been read.
type parts struct {
	defaults, pools, schedules, alerts []value

	includes text.Includes
	read     []os.FileInfo // the included files so far
	expanded int           // their size with aliases written out
	depth    int
}

// collect is the kind of a section that is only set aside.
func collect(f form, sections *[]value) kind {
	return kind{form: f, mayBeEmpty: true, set: func(v value) error {
		*sections = append(*sections, v)
		return nil
	}}
}

func (p *parts) include(v value) error {
	for _, item := range v.items() {
		if p.includes.Full() {
			break // what passed the limit has been reported
		}
		pattern, err := item.text()
		if err != nil {
			item.fail(err)
			continue
		}
		files, err := p.includes.Glob(filepath.Dir(v.file), pattern)
		if err != nil {
			item.fail(err)
		} else if _, err := filepath.Match(pattern, ""); err != nil || len(files) == 0 && !text.IsPattern(pattern) {
			item.failf("no file matches %q", pattern)
		}
		for _, file := range files {
			item.fail(p.includeFile(item, file))
		}
	}
	return nil
}

func (p *parts) includeFile(from value, path string) error {
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	main, _ := os.Stat(from.files[0])
	switch {
	case p.includes.Full() || p.expanded > text.MaxExpanded:
		return nil // the file that passed the limit has been reported
	case os.SameFile(info, main) || slices.ContainsFunc(p.read, func(i os.FileInfo) bool { return os.SameFile(i, info) }):
		return fmt.Errorf("%s is already part of this configuration; include each file once", path)
	case p.depth == text.MaxIncludeDepth:
		return fmt.Errorf("includes are nested deeper than the limit of %d", text.MaxIncludeDepth)
	}
	p.read = append(p.read, info)

	content, err := p.includes.ReadFile(path)
	if err != nil {
		return err
	}
	root, problem := parseDocument(path, content, &p.expanded)
	if problem != nil {
		from.files = append(from.files, path)
		from.record(mistake{Problem: *problem})
		return nil
	}
	top := from.open(path, root)
	top.owner = "included file"
	p.depth++
	top.decodeKeys(includedKeys(p))
	p.depth--
	return nil
}

// checkDefaults reports the mistakes in "defaults" once, and returns its keys for some number of heirs.
func (p *parts) checkDefaults(heirs int) map[string]value {
	if p.defaults == nil {
		return nil
	}
	v := p.defaults[0]
	if spend(v.node, text.MaxExpanded/max(heirs, 1)) < 0 {
		v.failf("copied into each pool, these expand beyond the limit of %s", queue.FormatSize(text.MaxExpanded))
		v.faulty[[2]string{"defaults", "command"}] = true // so that no pool is said to lack one
		return nil
	}
	v.owner, v.path, v.given, v.pool = "defaults", "", map[string]value{}, &poolFacts{name: "pool"}
	v.decodeKeys(poolKeys(newPoolDraft()))
	return v.given
}

func label(noun, name string) string {
	return fmt.Sprintf("%s %.100q", noun, name)
}

// named returns the entries of the "pools" or "schedules" sections of all files.
func named(noun string, sections []value) (list []value) {
	first := map[string]value{}
	for _, section := range sections {
		for _, entry := range section.entries() {
			_, err := parseName(entry.name)
			entry.fail(err)
			entry.owner, entry.path, entry.given = label(noun, entry.name), "", map[string]value{}
			switch other, repeated := first[entry.name]; {
			case repeated:
				entry.failf("already defined at %s:%d; rename one of them", other.file, other.line)
			case entry.node.Kind != yaml.MappingNode && !isEmpty(entry.node):
				entry.failf(`expected the keys of a %s, indented under its name, such as "command: x" with its space`, noun)
			case len(list) == maxPools:
				entry.failf("there are more %ss than the limit of %d", noun, maxPools)
				return nil
			default:
				list, first[entry.name] = append(list, entry), entry
			}
		}
	}
	return list
}

// inherit stores those of the "defaults" that a table has keys for, as if the owner of v had set them.
func (v value) inherit(defaults map[string]value, keys []key) map[string]value {
	given := map[string]value{}
	for _, k := range keys {
		if entry, found := defaults[k.name]; found && !v.failed(entry.owner, k.name) {
			entry.pool, entry.given, given[k.name] = v.pool, given, entry
			entry.decode(k.kind)
		}
	}
	return given
}
