// Package supervisord reads supervisord's files. It converts one into the workers.yaml that means the same, and either
// prints that or hands it to package config, so running a file and importing it cannot disagree.
package supervisord

import (
	"bytes"
	"cmp"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/pflag"
	"go.yaml.in/yaml/v3"

	"github.com/beanrow/beanrow/config"
	"github.com/beanrow/beanrow/config/internal/text"
)

// Is reports whether a path names a supervisord file, by its extension.
func Is(path string) bool {
	extension := strings.ToLower(filepath.Ext(path))
	return extension == ".conf" || extension == ".ini"
}

// Load is config.Load for a supervisord file.
func Load(path string, flags *pflag.FlagSet) (*config.Config, error) {
	c, err := convert(path)
	if err != nil {
		return nil, err
	}
	c.mistakes = append(c.mistakes, c.unset...)
	return c.decode(path, flags)
}

// Globals is config.Globals for a supervisord file.
func Globals(path string, flags *pflag.FlagSet) (*config.Config, error) {
	c, err := convert(path)
	if err != nil {
		return nil, err
	}
	loaded, err := config.DecodeGlobals(path, c.root, flags)
	if problems, ok := errors.AsType[config.Problems](err); ok {
		return nil, c.sorted(c.relocate(problems))
	}
	return loaded, err
}

// Import returns the workers.yaml that means the same as a supervisord file, and what its reader should know. The
// variables that the file uses need not be set.
func Import(path string) (document []byte, warnings []config.Problem, err error) {
	c, err := convert(path)
	if err != nil {
		return nil, nil, err
	}
	if _, err := c.decode(path, nil); err != nil {
		return nil, nil, err
	}
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	if err := errors.Join(encoder.Encode(c.root), encoder.Close()); err != nil {
		return nil, nil, err
	}
	return out.Bytes(), c.sorted(slices.Concat(c.warnings, c.importNotes)), nil
}

// decode runs the converted document through the loader of workers.yaml. Where all that the loader objects to is unset
// variables, and those are no mistake, it returns neither a configuration nor an error.
func (c *converter) decode(path string, flags *pflag.FlagSet) (*config.Config, error) {
	loaded, err := config.Decode(path, c.root, flags)
	problems, _ := errors.AsType[config.Problems](err)
	problems = slices.DeleteFunc(c.relocate(problems), func(p config.Problem) bool {
		return c.unreadable[place{p.File, p.Line}]
	})
	if problems = append(problems, c.mistakes...); len(problems) > 0 {
		return nil, c.sorted(problems)
	}
	if loaded != nil {
		loaded.Warnings = c.sorted(append(c.relocate(loaded.Warnings), c.warnings...))
	}
	return loaded, nil
}

// relocate gives the loader's problems their place in the supervisord files.
func (c *converter) relocate(problems []config.Problem) []config.Problem {
	for i, p := range problems {
		if p.Line > 0 {
			problems[i] = c.places[p.Line-1].problem("%s", p.Message)
		}
	}
	return problems
}

func (c *converter) sorted(problems []config.Problem) config.Problems {
	byFile := text.FileOrder(c.files)
	slices.SortStableFunc(problems, func(a, b config.Problem) int {
		return cmp.Or(byFile(a.File, b.File), a.Line-b.Line)
	})
	return config.Problems(slices.Compact(problems)).Shorten()
}
