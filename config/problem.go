package config

import (
	"fmt"
	"strings"
)

// Problem is a mistake in a file, or a warning about it.
type Problem struct {
	File    string // or the flag or variable that is to blame
	Line    int    // 0 where no line is to blame
	Message string
}

func (p Problem) Error() string {
	if p.Line == 0 {
		return fmt.Sprintf("%s: %s", p.File, p.Message)
	}
	return fmt.Sprintf("%s:%d: %s", p.File, p.Line, p.Message)
}

// Problems is all the mistakes of a configuration. It prints one a line.
type Problems []Problem

func (ps Problems) Error() string {
	lines := make([]string, len(ps))
	for i, p := range ps {
		lines[i] = p.Error()
	}
	return strings.Join(lines, "\n")
}

// maxProblems is how many problems are listed before the rest are only counted.
const maxProblems = 100

// Shorten replaces the end of a list that nobody would read with its length.
func (ps Problems) Shorten() Problems {
	if len(ps) <= maxProblems+1 {
		return ps
	}
	more := Problem{File: ps[maxProblems].File, Message: fmt.Sprintf("and %d more", len(ps)-maxProblems)}
	return append(ps[:maxProblems], more)
}

// fewErrors gathers the first mistakes in one value. More would say nothing new, and a value can hold very many.
type fewErrors []error

func (e *fewErrors) add(err error) {
	if err != nil {
		*e = append(*e, err)
	}
}

func (e fewErrors) enough() bool { return len(e) >= 10 }
