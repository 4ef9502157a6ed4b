// Package text holds what the readers of workers.yaml and of supervisord files have in common: reading a file of
// bounded size, splitting a command into words, and guessing what a misspelt word meant.
package text

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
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
	MaxPatterns     = 100     // each of which lists a folder
	MaxIncludeDepth = 8
	MaxExpanded     = 8 << 20 // the Weight of all values, each as often as it is used
)

// Weight is the size of a value, plus a charge for it and for each word, item and variable in it, because those are
// what takes time to read.
func Weight(value string) int {
	const perItem = 32
	items := 1
	for _, separator := range []string{" ", "\t", "\n", ",", "${", "%"} {
		items += strings.Count(value, separator)
	}
	return len(value) + perItem*items
}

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
	return strings.ReplaceAll(strings.ReplaceAll(string(data), "\r\n", "\n"), "\r", "\n"), nil
}

// Includes finds and reads the files that one configuration includes, within the limits on all of them together.
type Includes struct {
	patterns, files, size int
}

// ErrIncludes is the refusal of more than the limits allow.
var ErrIncludes = fmt.Errorf("includes are beyond the limit of %d files or %dMB in all, or of %d patterns",
	MaxFiles, MaxTotalSize>>20, MaxPatterns)

// ReadFile is the function of that name, within the limits.
func (in *Includes) ReadFile(path string) (string, error) {
	content, err := ReadFile(path)
	if in.size += len(content); in.Full() {
		return "", ErrIncludes
	}
	return content, err
}

// Full reports whether a limit has been passed, so that no more should be read.
func (in *Includes) Full() bool {
	return in.patterns > MaxPatterns || in.files > MaxFiles || in.size > MaxTotalSize
}

// IsPattern reports whether a path has a wildcard.
func IsPattern(path string) bool {
	return strings.ContainsAny(path, "*?[")
}

var globEscapes = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`)

// Glob returns the files that match a pattern, in sorted order. A relative pattern starts at dir. As in a shell, a
// star does not match a leading dot, which keeps editors' hidden copies out. Folders are left out too.
// A malformed pattern matches nothing, and the only error is ErrIncludes.
func (in *Includes) Glob(dir, pattern string) ([]string, error) {
	if IsPattern(pattern) {
		in.patterns++
	}
	if !filepath.IsAbs(pattern) {
		pattern = filepath.Join(globEscapes.Replace(dir), pattern)
	}
	matches, _ := filepath.Glob(pattern)
	var files []string
	for _, match := range matches {
		hidden := filepath.Base(match)[0] == '.' && filepath.Base(pattern)[0] != '.'
		if info, err := os.Stat(match); !hidden && (err != nil || !info.IsDir()) {
			files = append(files, match)
		}
	}
	if in.files += max(len(files), 1); in.Full() {
		return nil, ErrIncludes
	}
	return files, nil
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

// FileOrder returns a comparison of paths by their first place in a list.
func FileOrder(files []string) func(a, b string) int {
	rank := map[string]int{}
	for i, file := range slices.Backward(files) {
		rank[file] = i + 1
	}
	return func(a, b string) int { return rank[a] - rank[b] }
}
