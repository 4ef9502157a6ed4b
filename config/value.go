package config

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/beanrow/beanrow/config/internal/text"
)

// value is a YAML node, with what is needed to read it and to say where it stands.
type value struct {
	*loader
	node  *yaml.Node
	file  string // or the flag or variable that it came from
	dir   string // where its relative paths start
	line  int
	name  string // its key
	owner string // such as `pool "emails"`; empty at the top level
	path  string // the keys from the owner down, such as "retry.backoff"

	verbatim bool             // from a flag or variable, so nothing in it expands
	pool     *poolFacts       // nil outside a pool
	given    map[string]value // collects the keys that the owner sets, by path
}

// poolFacts is what the values of a pool need to know about it.
type poolFacts struct {
	name      string
	firstSlot int
}

func (v value) problem(message string) Problem {
	for _, prefix := range []string{v.path, v.owner} {
		if prefix != "" {
			message = prefix + ": " + message
		}
	}
	return Problem{File: v.file, Line: v.line, Message: message}
}

// fail records a mistake in the value, one for each line of the error.
func (v value) fail(err error) {
	if err == nil {
		return
	}
	for message := range strings.SplitSeq(err.Error(), "\n") {
		v.record(mistake{v.problem(message), v.owner, v.path})
	}
}

func (v value) failf(format string, args ...any) {
	v.fail(fmt.Errorf(format, args...))
}

func (v value) warnf(format string, args ...any) {
	v.warnings = append(v.warnings, v.problem(fmt.Sprintf(format, args...)))
}

// at returns the value of another node in the same place.
func (v value) at(node *yaml.Node, line int) value {
	v.node, v.line = cmp.Or(node.Alias, node), line
	return v
}

// below returns an entry of a map with its key added to the path.
func (v value) below() value {
	v.path = strings.TrimPrefix(v.path+"."+v.name, ".")
	return v
}

// entries returns the entries of a map in file order, followed by those that "<<" merges in.
func (v value) entries() []value {
	return v.appendEntries(make([]value, 0, len(v.node.Content)/2), map[string]bool{})
}

// appendEntries passes over the names that are taken, by a map that merges this one or by an earlier merge.
func (v value) appendEntries(list []value, taken map[string]bool) []value {
	if v.node.Kind != yaml.MappingNode {
		if !isEmpty(v.node) {
			v.failf(`expected lines of the form "key: value" here`)
		}
		return list
	}
	var merged []value
	lines := map[string]int{}
	for pair := range slices.Chunk(v.node.Content, 2) {
		entry := v.at(pair[1], pair[0].Line)
		entry.name = v.at(pair[0], 0).node.Value
		if first, repeated := lines[entry.name]; repeated {
			entry.failf("%.60q is already set on line %d; remove one of them", entry.name, first)
		} else if pair[0].Tag == "!!merge" {
			merged = append(merged, entry.items()...)
		} else if lines[entry.name] = entry.line; !taken[entry.name] {
			list, taken[entry.name] = append(list, entry), true
		}
	}
	for _, source := range merged {
		list = source.appendEntries(list, taken)
	}
	return list
}

// items returns the items of a list. Any other value counts as a list of one.
func (v value) items() []value {
	if v.node.Kind != yaml.SequenceNode {
		return []value{v}
	}
	items := make([]value, len(v.node.Content))
	for i, node := range v.node.Content {
		items[i] = v.at(node, node.Line)
	}
	return items
}

// raw returns a scalar as it was typed: 0755, 1.10 and null are text like any other.
func (v value) raw() (string, error) {
	switch {
	case v.node.Kind != yaml.ScalarNode:
		return "", errors.New(`expected one value, not a list or a map; put quotes around text that holds [, { or ": "`)
	case v.node.Style&yaml.TaggedStyle != 0 && v.node.Tag != "!!str", isEmpty(v.node) && v.node.Anchor != "":
		return "", errors.New("put quotes around a value that starts with ! or &")
	}
	return v.node.Value, nil
}

// text returns a scalar with its variables expanded.
func (v value) text() (string, error) {
	v.pool = nil
	expanded, err := v.template()
	return string(expanded), err
}

// template is text for a value that may speak of its pool and slot.
func (v value) template() (Template, error) {
	raw, err := v.raw()
	if err == nil && !v.verbatim {
		raw, err = v.expand(raw)
	}
	return Template(raw), err
}

// absolute resolves a path without following symlinks.
func (v value) absolute(path string) (string, error) {
	switch {
	case path == "":
		return "", errors.New("the path is empty")
	case path == "~" || strings.HasPrefix(path, "~/"):
		return "", errors.New("~ does not expand; write ${HOME} or the full path")
	case filepath.IsAbs(path):
		return filepath.Clean(path), nil
	}
	return filepath.Join(v.dir, path), nil
}

// decode stores the value as a kind says.
func (v value) decode(k kind) {
	switch {
	case k.keys == nil && isEmpty(v.node) && !k.mayBeEmpty:
		v.failf("the value is missing; give one, or remove the key")
	case k.keys == nil:
		v.fail(k.set(v))
	case k.short != nil && v.node.Kind != yaml.MappingNode && !isEmpty(v.node):
		for _, name := range k.short {
			v.decodeKey(*find(k.keys, name))
		}
	default:
		v.decodeKeys(k.keys)
	}
}

// decodeKeys stores a map's entries in the order of the table, so that the order in the file never matters.
func (v value) decodeKeys(keys []key) {
	entries := map[string]value{}
	for _, entry := range v.entries() {
		if find(keys, entry.name) != nil {
			entries[entry.name] = entry.below()
		} else if !strings.HasPrefix(entry.name, anchorPrefix) {
			entry.failUnknown(keys)
		}
	}
	for _, k := range keys {
		if entry, found := entries[k.name]; found {
			entry.given[entry.path] = entry
			entry.decodeKey(k)
		}
	}
}

func (v value) decodeKey(k key) {
	if k.flag != "" {
		v.layers.SetDefault(k.flag, v) // stored later, unless a flag or a variable overrides it
		return
	}
	v.decode(k.kind)
}

func (v value) failUnknown(keys []key) {
	plain := v.problem(fmt.Sprintf("unknown key %.60q", v.name))
	if v.unknown[plain] { // a pool is read twice
		return
	}
	v.unknown[plain] = true
	if len(v.unknown) > 10*maxProblems { // a suggestion takes time, and this one would only be counted
		v.record(mistake{plain, v.owner, v.below().path})
		return
	}
	problem := v.problem(fmt.Sprintf("unknown key %.60q; %s", v.name, suggest(v.name, keys)))
	// The mistake counts against the key that was probably meant, which then is not also reported as missing.
	v.name = cmp.Or(text.Nearest(v.name, names(keys)), v.name)
	v.record(mistake{problem, v.owner, v.below().path})
}
