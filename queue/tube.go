package queue

import (
	"errors"
	"fmt"
	"path"
	"strings"
)

// MaxTubeName is the longest tube name, in bytes.
const MaxTubeName = 200

const tubePunctuation = "-+/;.$_()"

// CheckTube reports why name is not a tube name under the beanstalkd protocol.
func CheckTube(name string) error {
	return checkName(name, tubePunctuation)
}

// CheckPattern is CheckTube for a name that may contain "*".
func CheckPattern(pattern string) error {
	return checkName(pattern, tubePunctuation+"*")
}

// CheckPatterns is CheckPattern for a list. It returns the first error.
func CheckPatterns(patterns []string) error {
	for _, pattern := range patterns {
		if err := CheckPattern(pattern); err != nil {
			return err
		}
	}
	return nil
}

func checkName(name, punctuation string) error {
	switch {
	case name == "":
		return errors.New("a tube name cannot be empty")
	case len(name) > MaxTubeName:
		return fmt.Errorf("tube name %.20q... has %d bytes; the limit is %d", name, len(name), MaxTubeName)
	case name[0] == '-':
		return fmt.Errorf("tube name %q cannot start with a hyphen", name)
	}
	for _, r := range name {
		alphanumeric := r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' || r >= '0' && r <= '9'
		if !alphanumeric && !strings.ContainsRune(punctuation, r) {
			return fmt.Errorf("tube name %q cannot contain %q; use ASCII letters, digits and %s", name, r, tubePunctuation)
		}
	}
	return nil
}

// IsPattern reports whether an entry in a list of tubes stands for many tubes.
func IsPattern(entry string) bool {
	return strings.Contains(entry, "*")
}

// Match reports whether a tube matches an entry in a list of tubes, where "*" stands for any run of characters.
func Match(entry, tube string) bool {
	// A slash is an ordinary character in a tube name, but path.Match stops a star there.
	matched, _ := path.Match(strings.ReplaceAll(entry, "/", "\x00"), strings.ReplaceAll(tube, "/", "\x00"))
	return matched
}
