package config

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
)

func read(t testing.TB, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func code(text string) string {
	if text == "" {
		return ""
	}
	return "`" + text + "`"
}

// rows returns the lines that the reference must have for a table of keys.
func rows(t *testing.T, prefix string, keys []key) (list []string) {
	for _, k := range keys {
		if k.about == "" {
			t.Errorf("the key %s%s needs an about", prefix, k.name)
		}
		about := k.about
		if k.modes != nil {
			about += " Modes: " + strings.ReplaceAll(strings.Trim(fmt.Sprint(k.modes), "[]"), " ", ", ") + "."
		}
		list = append(list, fmt.Sprintf("| `%s%s` | %s | %s | %s |", prefix, k.name, k.kind.form.name, code(k.preset), about))
		list = append(list, rows(t, prefix+k.name+".", k.kind.keys)...)
	}
	return list
}

func referenceRows(t *testing.T) map[string][]string {
	top := topKeys(new(Config), new(parts))
	var flags []string
	eachGlobal(top, "", func(k key, path string) {
		flags = append(flags, fmt.Sprintf("| `%s` | `--%s` | `%s` |", path, k.flag, k.variable()))
	})
	return map[string][]string{
		"Top-level keys":      rows(t, "", top),
		"Pool keys":           rows(t, "", poolKeys(newPoolDraft())),
		"Schedule keys":       rows(t, "", scheduleKeys(new(scheduleDraft))),
		"Alert keys":          rows(t, "", alertKeys(new(Alerts))),
		"Flags and variables": flags,
	}
}

func TestReferenceHasEachKeyAndNoOther(t *testing.T) {
	const page = "../docs/configuration.md"
	for heading, want := range referenceRows(t) {
		_, chapter, _ := strings.Cut(read(t, page), "\n## "+heading+"\n")
		chapter, _, _ = strings.Cut(chapter, "\n## ")
		got := slices.DeleteFunc(strings.Split(chapter, "\n"), func(line string) bool {
			return !strings.HasPrefix(line, "| `")
		})
		for _, row := range want {
			if !slices.Contains(got, row) {
				t.Errorf("%s needs this row under %q:\n%s", page, heading, row)
			}
		}
		for _, row := range got {
			if !slices.Contains(want, row) {
				t.Errorf("%s has an outdated row under %q:\n%s", page, heading, row)
			}
		}
	}
}
