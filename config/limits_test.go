package config

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"go.yaml.in/yaml/v3"
)

func repeat(count int, format string) string {
	var out strings.Builder
	for i := range count {
		fmt.Fprintf(&out, format, i, i+1)
	}
	return out.String()
}

// aliases returns a document that doubles in size with each level.
func aliases(levels int) string {
	return "x-0: &a0 x\n" + repeat(levels, "x-%[2]d: &a%[2]d [*a%[1]d, *a%[1]d]\n")
}

// padded returns a comment of so many bytes. The parser takes its time by the character, so they are wide ones.
func padded(size int) string {
	return strings.Repeat("#", 4+size%4) + strings.Repeat("\U0001F331", size/4-1)
}

func TestFileAtALimitLoadsAndOneBeyondIsRefused(t *testing.T) {
	t.Parallel()
	shards := func(count int) string {
		return "queue:\n  url:\n" + repeat(count, "  - beanstalkd://127.0.0.1:%[2]d\n")
	}
	words := func(count int) string {
		return "x-a: &a " + strings.Repeat("a ", count) + "\nx-b: [" + strings.Repeat("*a, ", 99) + "]"
	}
	pools := func(count int) string { return "defaults: {command: a}\npools:\n" + repeat(count, "  p%[1]d:\n") }
	for message, files := range map[string][2]string{
		"larger than the limit of 1MB":           {padded(1 << 20), padded(1<<20 + 1)},
		"aliases expand beyond the limit of 8MB": {aliases(14), aliases(60)},
		"or one refers to itself":                {"x-a: &a [b]", "x-a: &a [*a]"},
		"more pools than the limit of 1000":      {pools(1000), pools(1001)},
		"more servers than the limit of 100":     {shards(100), shards(101)},
		"values and aliases expand":              {words(2000), words(3000)},
		"from 0 to 1000":                         {pool("numprocs: 1000"), pool("numprocs: 1001")},
		"a name must have 1 to 100 bytes":        {"name: " + strings.Repeat("a", 100), "name: " + strings.Repeat("a", 101)},
		"copied into each pool, these expand": {
			strings.Replace(pools(2), "a}", strings.Repeat("a", 100_000)+"}", 1),
			strings.Replace(pools(100), "a}", strings.Repeat("a", 100_000)+"}", 1),
		},
	} {
		load(t, files[0])
		contains(t, refusal(t, files[1]), message)
	}
	_, err := Load("/dev/zero", nil)
	contains(t, fmt.Sprint(err), "larger than the limit")
}

func TestIncludesAreBounded(t *testing.T) {
	patterns := func(count int) map[string]string {
		return map[string]string{"workers.yaml": "include:\n" + repeat(count, "- %[1]d/*\n")}
	}
	many := func(count int, content string) map[string]string {
		files := map[string]string{"workers.yaml": "include: d/*"}
		for i := range count {
			files[fmt.Sprint("d/", i)] = content
		}
		return files
	}
	nested := func(depth int) map[string]string {
		files := map[string]string{"workers.yaml": "include: 1", fmt.Sprint(depth): ""}
		for i := 1; i < depth; i++ {
			files[fmt.Sprint(i)] = fmt.Sprint("include: ", i+1)
		}
		return files
	}
	large := padded(1 << 20)
	for message, files := range map[string][2]map[string]string{
		"limit of 1000 files":   {many(1000, ""), many(1005, "")},
		"or 8MB in all":         {many(2, large), many(10, large)},
		"or of 100 patterns":    {patterns(100), patterns(105)},
		"aliases expand":        {many(2, aliases(12)), many(20, aliases(12))},
		"deeper than the limit": {nested(8), nested(9)},
	} {
		_, err := tree(t, files[0])
		equal(t, err, nil)
		_, err = tree(t, files[1])
		contains(t, fmt.Sprint(err), message)
		equal(t, strings.Count(fmt.Sprint(err), "\n"), 0)
	}
}

func TestEnvFileIsBounded(t *testing.T) {
	t.Parallel()
	_, err := readEnv(t, "A="+strings.Repeat("a", 1<<20))
	contains(t, fmt.Sprint(err), "larger than the limit of 1MB")
	_, err = readEnv(t, "A0=x\n"+repeat(60, "A%[2]d=${A%[1]d}${A%[1]d}\n"))
	contains(t, fmt.Sprint(err), ".env:24: variables expand beyond the limit of 8MB")
	_, err = readEnv(t, strings.Repeat("A=\n", 10_001))
	contains(t, fmt.Sprint(err), ".env:10001: there are more variables than the limit of 10000")
	half := write(t, t.TempDir()+"/half", strings.Repeat("#", 1<<19))
	_, err = Process{EnvFiles: []string{half, half}}.ReadEnvFiles()
	equal(t, err, nil)
	_, err = Process{EnvFiles: []string{half, half, half}}.ReadEnvFiles()
	contains(t, fmt.Sprint(err), "larger than the limit of 1MB together")
}

func TestVariableThatLinuxWouldNotPassOnIsRefused(t *testing.T) {
	longest := strings.Repeat("x", 128<<10-len("A=\x00"))
	t.Setenv("LONGEST", longest)
	load(t, pool("env: {A: '${LONGEST}'}"))
	contains(t, refusal(t, pool("env: {A: '${LONGEST}x'}")), ":4:", "A and its value reach the limit of 128KB")
	_, err := readEnv(t, "A=${LONGEST}")
	equal(t, err, nil)
	_, err = readEnv(t, "\nA=${LONGEST}x")
	contains(t, fmt.Sprint(err), ".env:2: A and its value reach the limit of 128KB")
}

func TestWhatVariablesBringInIsBounded(t *testing.T) {
	t.Setenv("LARGE", strings.Repeat("x", 1<<20))
	contains(t, refusal(t, pool("process_name: "+strings.Repeat("${LARGE}", 9))),
		"variables expand beyond the limit of 8MB")
}

func TestOneValueListsOnlyItsFirstMistakes(t *testing.T) {
	unset := repeat(500, "${UNSET_%[1]d} ")
	for _, line := range []string{"check: " + unset, "user: " + unset, "tubes:" + repeat(500, "\n    - ${UNSET_%[1]d}")} {
		equal(t, strings.Count(refusal(t, pool(line)), "is not set"), 10)
	}
}

func TestEachOfVeryManyUnknownKeysCountsOnce(t *testing.T) {
	t.Parallel()
	lines := strings.Split(refusal(t, pool("numproc: 1")+"\n"+repeat(1500, "    k%[1]d: v\n")), "\n")
	contains(t, lines[0], `did you mean "numprocs"?`)
	contains(t, lines[100], "and 1401 more")
}

func TestLongListOfMistakesIsCutShort(t *testing.T) {
	lines := strings.Split(refusal(t, repeat(500, "k%[1]d: v\n")), "\n")
	equal(t, len(lines), 101)
	contains(t, lines[100], "and 400 more")
}

// A file is either refused with a line that it has, or gives pools that can run.
func FuzzLoad(f *testing.F) {
	f.Add(pool("numprocs: {min: 0, max: 2}", "env: {A: '${B:-c}'}", "retry: {backoff: 1h30m}", "max_memory: 1.5GB"))
	f.Add("x-a: &a {command: \"a 'b c'\", tubes: [a, b*]}\npools: {p: {<<: *a, rate_limit: 5/s, log: '${BEANROW_SLOT}'}}")
	f.Add("queue: beanstalkd://a:1\ndefaults: {mode: daemon}\nschedules: {s: {cron: 0 1-5/2 * jan 7, tube: t}}")
	f.Fuzz(func(t *testing.T, content string) {
		root, problem := parseDocument("f", content, new(int))
		if problem != nil {
			return
		}
		if written, _ := yaml.Marshal(root); strings.Contains(string(written), "include") {
			t.Skip("it would read files outside the test")
		}
		config, err := Decode("f", root, nil)
		if problems, refused := errors.AsType[Problems](err); refused {
			equal(t, problems[0].Line > 0, true)
			return
		}
		for _, p := range config.Pools {
			equal(t, []bool{p.Command[0] != "", p.Numprocs.Min <= p.Numprocs.Max, p.Retry.Attempts > 0, p.Timeout >= 0},
				[]bool{true, true, true, true})
		}
	})
}

func FuzzCron(f *testing.F) {
	f.Add("*/5 1-3,7 29 feb 1-7", int64(1743296400))
	f.Add("@weekly", int64(0))
	zone, err := parseZone("America/Havana")
	equal(f, err, nil)
	f.Fuzz(func(t *testing.T, expression string, seconds int64) {
		if spec, err := parseCron(expression); err == nil {
			after := time.Unix(seconds&(1<<33-1), 0)
			equal(t, nextCron(spec, zone, after).After(after), true)
		}
	})
}
