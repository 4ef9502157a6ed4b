package config

import (
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/beanrow/beanrow/queue"
)

// resaved returns a file as other editors and systems would have saved it.
func resaved(t *testing.T, clean string) []string {
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	equal(t, err, nil)
	return []string{
		"\ufeff" + clean, wide, strings.TrimSpace(clean), "\n\n" + clean + "\n \n",
		strings.ReplaceAll(clean, "\n", "\r\n"), strings.ReplaceAll(clean, "\n", "  \r\n\r\n"),
		strings.ReplaceAll(clean, "\n", "\t\n"),
	}
}

func TestFileAsPeopleSaveItMeansTheSame(t *testing.T) {
	const clean = `# Tâches de fond
include: "*.pools"
pools:
  größe:
    command: php 'mon script.php'
    tubes: a
    env: {SALUT: こんにちは}
    directory: my app
`
	dir := filepath.Join(t.TempDir(), "mes tâches [1]")
	write(t, dir+"/more.pools", "\ufeffpools:\r\n  b:\r\n    command: b\r\n")
	want, err := Load(write(t, dir+"/workers.yaml", clean), nil)
	equal(t, err, nil)
	equal(t, []any{len(want.Pools), want.Pools[0].Directory, want.Pools[0].Env["SALUT"]},
		[]any{2, dir + "/my app", Template("こんにちは")})
	for _, content := range append(resaved(t, clean), "---\n"+clean+"...\n", "---\n"+clean+"---\n") {
		got, err := Load(write(t, dir+"/workers.yaml", content), nil)
		equal(t, err, nil)
		equal(t, got, want)
	}
}

func TestSpellingsOfOneValue(t *testing.T) {
	for key, spellings := range map[string][]string{
		"kill_memory": {"128MB", "128M", "128mb", "128MiB", "128 MB", "131072k", "0.125GB", "'128m'"},
		"timeout":     {"86400", "1d", "24h", "1D", "1 day", "23h60m", "23h 60m", "1440 minutes", "86400.0"},
		"autostart":   {"false", "no", "off", "False", "NO", "0"},
		"tubes":       {"[a, b]", "a,b", "a, b", "[a, b, a]", "\n      - a\n      - b"},
		"numprocs":    {"10", "010", "'10'", "{min: 10, max: 10}", "${NOT_SET:-10}"},
		"stop_signal": {"INT", "int", "SIGINT", "2"},
		"rate_limit":  {"600/m", "600/min", "600 / minute", "600/60s", "600/60"},
		"umask":       {"022", "22", "0022", "0o22"},
		"mode":        {"stream", "Stream"},
	} {
		want := loadPool(t, "directory: /", key+": "+spellings[0])
		for _, spelling := range spellings[1:] {
			equal(t, loadPool(t, "directory: /", key+": "+spelling), want)
		}
	}
	p := loadPool(t, "kill_memory: 128MB", "timeout: 86400", "autostart: yes", "tubes: solo", "numprocs: 010")
	equal(t, []any{p.KillMemory, p.Timeout, p.Autostart, p.Tubes, p.Numprocs.Max},
		[]any{int64(128 << 20), 24 * time.Hour, true, []string{"solo"}, 10})
}

func TestEnvValuesStayAsTyped(t *testing.T) {
	for _, value := range []string{
		"0755", "1.10", "pa$$word", "true", "off", "null", "~", "1e3", "0x1F", "12:30", "2024-01-01", "a#b", "$HOME", "",
	} {
		equal(t, loadPool(t, "env:", "  Mixed_Case.x: "+value).Env, map[string]Template{"Mixed_Case.x": Template(value)})
		equal(t, envOf(t, "Mixed_Case.x="+value), map[string]string{"Mixed_Case.x": value})
	}
}

func TestSizesPrintAsTheFileSpellsThem(t *testing.T) {
	for size, text := range map[int64]string{0: "0B", 1023: "1023B", 1<<20 - 1: "1MB", 3 << 29: "1.5GB"} {
		equal(t, queue.FormatSize(size), text)
	}
}

func TestNoBreakSpaceInACommandIsNamedUnlessQuoted(t *testing.T) {
	contains(t, refusal(t, pool("check: php\u00a0check.php")), "no-break spaces")
	equal(t, loadPool(t, "check: cat 'a\u00a0b'").Check, []Template{"cat", "a\u00a0b"})
}
