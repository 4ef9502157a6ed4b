package text

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestShellDialectSplitsAsShDoes(t *testing.T) {
	pieces := rapid.SampledFrom([]string{
		"a", "é", " ", "\t", `'b "c'`, `"d 'e"`, `\ `, `\\`, `\"`, `"\a\\\""`, "''", "\\\n",
	})
	for seed := range 100 {
		line := "x " + strings.Join(rapid.SliceOfN(pieces, 0, 8).Example(seed), "")
		output, err := exec.CommandContext(t.Context(), "sh", "-c", `printf '%s\0' `+line).Output()
		if err != nil {
			t.Fatal(line, err)
		}
		want := strings.Split(strings.TrimSuffix(string(output), "\x00"), "\x00")
		if got, operator, err := Shell.Split(line); !slices.Equal(got, want) || operator != "" || err != nil {
			t.Errorf("%s gives %q, %q, %v; sh gives %q", line, got, operator, err, want)
		}
	}
}

// Words come back the same once each is written out in single quotes.
func FuzzSplit(f *testing.F) {
	f.Add(`a 'b c' "d\"\$" e\ f | g`)
	f.Fuzz(func(t *testing.T, line string) {
		for _, dialect := range []Dialect{Shell, Shlex} {
			words, _, _ := dialect.Split(line)
			var quoted strings.Builder
			for _, word := range words {
				quoted.WriteString(" '" + strings.ReplaceAll(word, "'", `'\''`) + "'")
			}
			if again, operator, err := dialect.Split(quoted.String()); !slices.Equal(again, words) || operator != "" {
				t.Errorf("%q gives %q, and then %q, %q, %v", line, words, again, operator, err)
			}
		}
	})
}
