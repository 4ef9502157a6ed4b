package config

import (
	"regexp"
	"strings"
)

var plainWord = regexp.MustCompile(`^[\pL\pM\w@%+=:,./-]+$`)

// Quote writes a word so that a shell, or a command in workers.yaml, reads it as one word and as it is.
func Quote(word string) string {
	if plainWord.MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
