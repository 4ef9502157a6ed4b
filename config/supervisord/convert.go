package supervisord

import (
	"os"
	"path/filepath"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"

	"github.com/beanrow/beanrow/config"
	"github.com/beanrow/beanrow/config/internal/text"
)

// converter turns supervisord files into one YAML document.
type converter struct {
	ini
	files    []string
	includes text.Includes
	root     *yaml.Node
	// A node's Line counts into places, because the options of one section can come from several files.
	places []place

	base     string            // where supervisord would stand: relative paths start here
	vars     map[string]string // the expansions that every section has
	pieces   []piece
	expanded int

	mistakes    []config.Problem
	unset       []config.Problem // mistakes only for a file that is to run now
	unreadable  map[place]bool   // the lines behind those two, on which the loader has nothing to add
	warnings    []config.Problem
	importNotes []config.Problem
}

func convert(path string) (*converter, error) {
	base, err := os.Getwd()
	if err != nil {
		return nil, err
	}
	c := &converter{
		ini:  ini{byHeader: map[string]*section{}},
		root: &yaml.Node{Kind: yaml.MappingNode}, base: base, vars: map[string]string{}, unreadable: map[place]bool{},
	}
	if err := c.read(path); err != nil {
		return nil, err
	}
	c.convertDaemon(c.section("supervisord", place{file: path}))
	c.convertSocket()
	c.convertPrograms()
	if c.expanded > text.MaxExpanded {
		return nil, c.sorted(c.mistakes)
	}
	c.warnUnused()
	return c, nil
}

// option returns an option of a section, or of [DEFAULT], or nil. Whatever nobody asks for gets a warning.
func (c *converter) option(s *section, name string) *option {
	o := s.options[name]
	if shared := c.byHeader["DEFAULT"]; shared != nil && shared.options[name] != nil {
		if shared.options[name].used = true; o == nil {
			o = shared.options[name]
		}
	}
	if o != nil {
		o.used = true
	}
	return o
}

// enabled reads a switch that has no key in workers.yaml.
func (c *converter) enabled(o *option, vars map[string]string) bool {
	if o == nil {
		return false
	}
	on, err := config.ParseBool(c.now(o, vars))
	if err != nil && !c.unreadable[o.place] {
		c.fail(o, "%s", err)
	}
	return on
}

// now returns the present value of an option that workers.yaml cannot take from a variable.
func (c *converter) now(o *option, vars map[string]string) string {
	value := c.expand(o, vars)
	if c.hasUnset(value) {
		c.fail(o, "%s must be set, because workers.yaml has no variable for this", c.resolved(value))
	} else if c.dissolved(value) != value {
		c.noteWrittenOut(o)
	}
	return c.resolved(value)
}

func (c *converter) fail(o *option, format string, args ...any) {
	if !c.failed(o.place) {
		problem := o.problem(format, args...)
		problem.Message = o.name + ": " + problem.Message
		c.mistakes, c.unreadable[o.place] = append(c.mistakes, problem), true
	}
}

// failed reports whether a line has just been refused. Its first mistake usually causes the others.
func (c *converter) failed(at place) bool {
	if len(c.mistakes) == 0 {
		return false
	}
	last := c.mistakes[len(c.mistakes)-1]
	return at == place{last.File, last.Line}
}

func (c *converter) warn(at place, format string, args ...any) {
	c.warnings = append(c.warnings, at.problem(format, args...))
}

func (c *converter) note(at place, format string, args ...any) {
	c.importNotes = append(c.importNotes, at.problem(format, args...))
}

func (c *converter) noteWrittenOut(o *option) {
	c.note(o.place, "%s: a variable cannot stay one here, so its present value is written out", o.name)
}

// path makes a path absolute the way supervisord would find it.
func (c *converter) path(path string) string {
	if rest, inHome := strings.CutPrefix(path, "~/"); inHome {
		return c.hold(piece{variable: "${HOME}", value: os.Getenv("HOME"), known: true}) + "/" + rest
	}
	if now := c.resolved(path); filepath.IsAbs(now) || strings.HasPrefix(now, "${") && c.hasUnset(path) {
		return path
	}
	return filepath.Join(c.base, path)
}

// scalar returns the node of a text that may hold pieces.
func (c *converter) scalar(at place, s string) *yaml.Node {
	if c.hasUnset(s) {
		c.unreadable[at] = true
	}
	node := c.node(at, yaml.ScalarNode)
	if node.Value = c.spelled(s); node.ShortTag() == "!!null" || strings.ContainsFunc(node.Value, unicode.IsControl) {
		node.Style = yaml.DoubleQuotedStyle
	}
	return node
}

func (c *converter) node(at place, kind yaml.Kind) *yaml.Node {
	c.places = append(c.places, at)
	return &yaml.Node{Kind: kind, Line: len(c.places)}
}

// add appends an entry to a map, and returns its value.
func (c *converter) add(parent *yaml.Node, key string, value *yaml.Node) *yaml.Node {
	name := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: key, Line: value.Line}
	parent.Content = append(parent.Content, name, value)
	return value
}

// addMap adds a map that fill puts entries in, unless it stays empty.
func (c *converter) addMap(parent *yaml.Node, key string, at place, fill func(*yaml.Node)) {
	child := c.node(at, yaml.MappingNode)
	if fill(child); len(child.Content) > 0 {
		c.add(parent, key, child)
	}
}

// copy adds an option under another name, where the section has it.
func (c *converter) copy(parent *yaml.Node, key string, o *option, vars map[string]string) {
	if o != nil {
		c.add(parent, key, c.scalar(o.place, c.expand(o, vars)))
	}
}
