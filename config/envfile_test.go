package config

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
)

func readEnv(t *testing.T, content string) (map[string]string, error) {
	return Process{EnvFiles: []string{write(t, t.TempDir()+"/my app/.env", content)}}.ReadEnvFiles()
}

func envOf(t *testing.T, content string) map[string]string {
	t.Helper()
	env, err := readEnv(t, content)
	equal(t, err, nil)
	return env
}

func TestEnvFileValues(t *testing.T) {
	t.Setenv("OUTER", "outside")
	for written, value := range map[string]string{
		` a b  `: "a b", `a=b==`: "a=b==", `a # note`: "a", ` # note`: "", `#fff`: "#fff", `it's`: "it's", `a\n`: `a\n`,
		`"a # b" # note`: "a # b", `"\"\\\$\n\t"`: "\"\\$\n\t", `"App\Jobs"`: `App\Jobs`, "\"a\nb\"": "a\nb",
		`'a\n"$b'`: `a\n"$b`, "'a\n# b'": "a\n# b", `""`: "", "é": "é",
		`${FIRST}/${OUTER}`: "1/outside", `"${FIRST} ${NOT_SET:-2}"`: "1 2", `$FIRST`: "$FIRST",
		`'${FIRST} $${ ${'`: "${FIRST} $${ ${", `"\${FIRST}"`: "${FIRST}", `$${FIRST}`: "${FIRST}",
	} {
		equal(t, envOf(t, "FIRST=1\nexport A ="+written+"\nLAST=2"), map[string]string{"FIRST": "1", "A": value, "LAST": "2"})
	}
}

func TestEnvFileRefersToWhatTheWorkerGets(t *testing.T) {
	t.Setenv("A", "outside")
	dir := t.TempDir()
	env, err := Process{
		Env:      map[string]Template{"B": "key"},
		EnvFiles: []string{write(t, dir+"/1", "A=first\nB=first\nC=first"), write(t, dir+"/2", "C=${A} ${B}")},
	}.ReadEnvFiles()
	equal(t, []any{env["C"], err}, []any{"first key", nil})
}

func TestEnvFileAsPeopleSaveItMeansTheSame(t *testing.T) {
	for _, content := range resaved(t, "A=1\n# Clé\nB=\"é b\"\n  C='c' # note\nD=\n") {
		equal(t, envOf(t, content), map[string]string{"A": "1", "B": "é b", "C": "c", "D": ""})
	}
}

func TestEnvFileMistakesNameTheLineAndNoSecret(t *testing.T) {
	_, err := readEnv(t, "A='1\n2'\ns3cret\nB=\"s3cret\"x\nC=s3cret${\nD=${NOT_SET}\nE=s3cret\x00\nF='s3cret\n")
	got := fmt.Sprint(err)
	contains(t, got, ".env:3: expected NAME=value", ".env:4: the value's quote", `.env:5: "${" must start`,
		".env:6: variable NOT_SET is not set", ".env:7: the value holds a NUL", ".env:8: the value's quote")
	equal(t, strings.Contains(got, "s3cret"), false)

	_, err = Process{EnvFiles: []string{"absent.env"}}.ReadEnvFiles()
	contains(t, fmt.Sprint(err), "env_file: open absent.env: no such file")
}

func TestEnvSampleInTheReference(t *testing.T) {
	sample := regexp.MustCompile("(?s)```dotenv\n(.*?)```").FindStringSubmatch(read(t, "../docs/configuration.md"))
	equal(t, envOf(t, sample[1]), map[string]string{
		"APP_NAME": "Shop", "DB_PASSWORD": "pa$$word", "MAIL_FROM_NAME": "Shop support", "PATTERN": `${stays} as \typed`,
	})
}

// Whatever is read comes back the same once it is written out in double quotes.
func FuzzEnvFile(f *testing.F) {
	f.Add("A=1 # c\nexport B=\"${A}\\n\\$\"\nC='x\n${y}'\nD=pa$$word$${")
	quote := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "$", `\$`)
	parse := func(content string) (map[string]string, Problems) {
		r := &envReader{read: map[string]string{}}
		return r.read, r.parse(os.DevNull, content)
	}
	f.Fuzz(func(t *testing.T, content string) {
		env, problems := parse(content)
		if problems != nil {
			return
		}
		var written strings.Builder
		for name, value := range env {
			fmt.Fprintf(&written, "%s=\"%s\"\n", name, quote.Replace(value))
		}
		again, problems := parse(written.String())
		equal(t, problems, nil)
		equal(t, again, env)
	})
}
