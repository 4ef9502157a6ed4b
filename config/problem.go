package config

import "fmt"

// Problem is a mistake in a file, or a warning about it.
type Problem struct {
	File    string
	Line    int // 0 where no line is to blame
	Message string
}

func (p Problem) Error() string {
	if p.Line == 0 {
		return fmt.Sprintf("%s: %s", p.File, p.Message)
	}
	return fmt.Sprintf("%s:%d: %s", p.File, p.Line, p.Message)
}
