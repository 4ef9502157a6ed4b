// Package text holds what the readers of workers.yaml and of supervisord files have in common: reading a file of
// bounded size, splitting a command into words, and guessing what a misspelt word meant.
package text

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/agnivade/levenshtein"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Limits on what one configuration may read.
const (
	MaxFileSize     = 1 << 20
	MaxFiles        = 1000    // that are included
	MaxTotalSize    = 8 << 20 // of those together
	MaxIncludeDepth = 8
)

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// ReadFile returns the text of a file without its byte order mark, and with "\n" at the end of each line.
func ReadFile(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), MaxFileSize+1))
	if err != nil {
		return "", err
	}
	if len(data) > MaxFileSize {
		return "", fmt.Errorf("%s is larger than the limit of %dMB", path, MaxFileSize>>20)
	}
	return lineEnds.Replace(string(data)), nil
}

// Includes reads the files that one configuration includes.
type Includes struct {
	files, size int
}

// ReadFile is the function of that name, within the limits on all included files together.
func (in *Includes) ReadFile(path string) (string, error) {
	content, err := ReadFile(path)
	in.files, in.size = in.files+1, in.size+len(content)
	if in.Full() {
		return "", fmt.Errorf("includes are beyond the limit of %d files or %dMB in all", MaxFiles, MaxTotalSize>>20)
	}
	return content, err
}

// Full reports whether a limit has been passed, so that no more should be read.
func (in *Includes) Full() bool {
	return in.files > MaxFiles || in.size > MaxTotalSize
}

var globEscapes = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`)

// Glob returns the files that match a pattern, in sorted order. A relative pattern starts at dir. As in a shell, a
// star does not match a leading dot, which keeps editors' hidden copies out. Folders are left out too.
func Glob(dir, pattern string) ([]string, error) {
	if !filepath.IsAbs(pattern) {
		pattern = filepath.Join(globEscapes.Replace(dir), pattern)
	}
	matches, err := filepath.Glob(pattern)
	var files []string
	for _, match := range matches {
		hidden := filepath.Base(match)[0] == '.' && filepath.Base(pattern)[0] != '.'
		if info, err := os.Stat(match); !hidden && (err != nil || !info.IsDir()) {
			files = append(files, match)
		}
	}
	return files, err
}

// Nearest returns the known word that is closest to a misspelt one, or "" where none is close.
func Nearest(word string, known []string) string {
	const longest = 64
	if len(word) > longest {
		return ""
	}
	word = strings.ToLower(word)
	nearest, least := "", len(word)/3+2
	for _, candidate := range known {
		if distance := levenshtein.ComputeDistance(word, candidate); distance < least {
			nearest, least = candidate, distance
		}
	}
	return nearest
}
