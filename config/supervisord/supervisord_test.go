package supervisord

import (
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/beanrow/beanrow/config"
)

func write(t testing.TB, path, content string) string {
	t.Helper()
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func file(t testing.TB, content string) string {
	t.Helper()
	return write(t, filepath.Join(t.TempDir(), "supervisord.conf"), content)
}

// image returns the largest sample, with its variables set.
func image(t *testing.T) string {
	t.Helper()
	for name, value := range map[string]string{"ZONE": "west", "LIMIT": "50", "CONSUMERS": "2", "FLAGS": "-a -b"} {
		t.Setenv(name, value)
	}
	path, _ := filepath.Abs("testdata/image.conf")
	return path
}

func load(t testing.TB, path string) *config.Config {
	t.Helper()
	loaded, err := Load(path, nil)
	if err != nil {
		t.Fatal(err)
	}
	return loaded
}

// imported loads what Import prints, from another folder.
func imported(t testing.TB, path string) *config.Config {
	t.Helper()
	document, _, err := Import(path)
	if err != nil {
		t.Fatal(err)
	}
	loaded, err := config.Load(write(t, filepath.Join(t.TempDir(), "workers.yaml"), string(document)), nil)
	if err != nil {
		t.Fatalf("%v in\n%s", err, document)
	}
	return loaded
}

func equal[T any](t testing.TB, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func contains(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from\n%s", part, text)
		}
	}
}

func TestFilesAreToldByName(t *testing.T) {
	equal(t, []bool{Is("a/b.conf"), Is("B.INI"), Is("conf.d/workers.yaml")}, []bool{true, true, false})
}

func TestProgramFileLoadsAlone(t *testing.T) {
	loaded := load(t, file(t, "[program:a]\ncommand=php a.php\nnumprocs=3\n[program:b]\ncommand=php b.php\n"))
	cwd, _ := os.Getwd()
	a := loaded.Pools[0]
	equal(t, []any{a.Mode, a.Numprocs.Max, a.Directory, a.Daemon.Autorestart, a.StopTimeout, loaded.Pools[1].Name},
		[]any{config.Daemon, 3, cwd, config.RestartUnexpected, 10 * time.Second, "b"})
	equal(t, loaded.UsesBundled(), false)
	equal(t, loaded.Warnings, nil)
}

func TestNothingIsDroppedSilently(t *testing.T) {
	contains(t, config.Problems(load(t, image(t)).Warnings).Error(),
		"image.conf:6: [rpcinterface:supervisor] is ignored",
		`image.conf:23: unknown option "autorestrat" is ignored; did you mean "autorestart"?`,
		"image.conf:52: [eventlistener:watch] is ignored", "image.conf:57: no file matches")

	for line, warning := range map[string]string{
		"startretries=3":       "startretries is ignored: beanrow never gives up",
		"stdout_syslog=true":   "stdout_syslog is ignored",
		"stopasgroup=false":    "stopasgroup=false is not supported",
		"command=a >/dev/nul":  `command: no shell is used, in supervisord or here, so ">"`,
		"command=sleep\u00a05": "command: a no-break space separates no words",
		"environment=A=b#c":    "environment: supervisord drops some of this text",
		"[programs:b]":         `unknown section [programs:b] is ignored; did you mean "program"?`,
		"[fcgi-program:b]":     "[fcgi-program:b] is ignored",

		"stdout_logfile=syslog":                                            "stdout_logfile=syslog is not supported",
		"stderr_logfile=/e\nredirect_stderr=true":                          "stderr_logfile has no effect",
		"stderr_logfile=/e\nstdout_logfile=/o\nstderr_logfile_backups = 1": "both logs of a pool rotate alike",
	} {
		warnings := load(t, file(t, "[program:a]\ncommand=a\n"+line)).Warnings
		contains(t, config.Problems(warnings).Error(), ":3: "+warning)
		equal(t, len(warnings), 1)
	}
}

func TestOptionsThatAreListedAsConvertedAreRead(t *testing.T) {
	for kind, names := range converted {
		for _, name := range names {
			header := kind + map[string]string{"program": ":a", "group": ":g"}[kind]
			content := "[supervisord]\nnodaemon=true\n[program:a]\ncommand=a\n[group:g]\nprograms=a\n" +
				"[" + header + "]\n" + name + "=1"
			c, err := convert(file(t, content))
			if err != nil || !c.byHeader[header].options[name].used {
				t.Errorf("%s of %s is passed over without a warning (%v)", name, kind, err)
			}
		}
	}
}

func TestMistakesNameTheirLine(t *testing.T) {
	for line, message := range map[string]string{
		"supervisorctl reread":            "expected name=value",
		"numprocs=many":                   `pool "a": numprocs: "many" is not a whole number`,
		"numprocs=%(ENV_NOT_SET)s":        "numprocs: variable NOT_SET is not set",
		"command=date +%H":                `command: "%" must start an expansion`,
		"command=a %(PATH)s":              "command: %(PATH)s is not known here; a variable of the environment is %(ENV_",
		"command=a %(process_num)x":       "command: %(process_num)x is not supported",
		`command=sh -c "a ; b"`:           `command: a " quote is not closed; a ";" or "#" after a space starts a comment`,
		"environment=PASSWORD=s3cret@now": `environment: expected NAME="value"`,
		"directory=/srv/%(process_num)d":  "directory: the workers of a pool share one directory",
		"redirect_stderr=maybe":           `redirect_stderr: "maybe" is neither true nor false`,
		"user=caf\xe9":                    "this line is not text in UTF-8",
		"[program:b]":                     `pool "b": "command" is missing`,
	} {
		_, err := Load(file(t, "[program:a]\ncommand=a\n"+line), nil)
		problems, _ := errors.AsType[config.Problems](err)
		contains(t, problems.Error(), "supervisord.conf:3: "+message)
		if len(problems) != 1 || strings.Contains(problems.Error(), "s3cret") {
			t.Errorf("%s gives %v", line, err)
		}
	}
	if _, err := Load("absent.conf", nil); !errors.Is(err, fs.ErrNotExist) {
		t.Error(err)
	}
}

func TestMistakeInAnIncludedFileNamesThatFile(t *testing.T) {
	path := file(t, "[program:a]\ncommand=a\n[include]\nfiles=*.conf\n")
	write(t, filepath.Join(filepath.Dir(path), "more.conf"), "\n[program:a]\nstopsignal=LOUD\n")
	_, err := Load(path, nil)
	problems, _ := errors.AsType[config.Problems](err)
	contains(t, problems.Error(), `more.conf:3: pool "a": stop_signal: "LOUD" is not a signal`)
}

func TestImportKeepsVariablesThatNeedNotBeSet(t *testing.T) {
	t.Setenv("SECRET", "hunter 2")
	document, _, err := Import(file(t, `[program:a]
command=run --key "%(ENV_SECRET)s" %(ENV_LATER)s
numprocs=%(ENV_COUNT)s
directory=%(ENV_ROOT)s/app
environment=KEY=%(ENV_SECRET)s
`))
	equal(t, err, nil)
	contains(t, string(document), "command: run --key ${SECRET} ${LATER}\n", "numprocs: ${COUNT}\n",
		"directory: ${ROOT}/app\n", "KEY: ${SECRET}\n")
}

func TestImportProposesLaravelMode(t *testing.T) {
	path := file(t, "[program:q]\ncommand=php8.3 /app/artisan queue:work redis --queue a,b\n")
	document, warnings, _ := Import(path)
	contains(t, config.Problems(warnings).Error(), `:1: [program:q] runs queue:work`, `"mode: laravel"`)
	contains(t, string(document), `mode: daemon # on beanstalkd or Redis, "mode: laravel"`)
	equal(t, imported(t, path).Pools, load(t, path).Pools)
}

func TestStopTimeoutCoversTheJobTimeout(t *testing.T) {
	for lines, seconds := range map[string]float64{
		"php artisan queue:work --timeout=300\nstopwaitsecs=15 ":  305,
		"php artisan queue:listen --timeout 90":                   95,
		"sh -c 'cd /app && php artisan queue:work'":               65,
		"php artisan queue:work --timeout=300\nstopwaitsecs=3600": 3600,
		"php artisan queue:work --timeout=0":                      3605,
		"curl --timeout=300":                                      10,
	} {
		loaded := load(t, file(t, "[program:q]\ncommand="+lines))
		equal(t, loaded.Pools[0].StopTimeout.Seconds(), seconds)
		noticed := strings.Contains(config.Problems(loaded.Warnings).Error(), "the stop timeout is raised")
		equal(t, noticed, seconds != 10 && seconds != 3600)
	}
}

func TestSupervisordSectionBecomesGlobalSettings(t *testing.T) {
	path := file(t, `[supervisord]
identifier=shop
directory=/srv
user=www-data
umask=002
loglevel=trace
logfile=log/main.log
logfile_maxbytes=1MB
[DEFAULT]
startsecs=7
[program:a]
command=a
numprocs=%(ENV_UNSET_COUNT)s
`)
	globals, err := Globals(path, nil)
	if err != nil || globals.Name != "shop" {
		t.Fatal(globals, err)
	}
	t.Setenv("UNSET_COUNT", "1")
	loaded := load(t, path)
	mainLog, _ := filepath.Abs("log/main.log") // supervisord opens it before it changes its folder
	equal(t, loaded.Log, config.Log{
		Level: slog.LevelDebug, File: config.LogFile{Path: config.Template(mainLog), MaxSize: 1 << 20, Backups: 10},
	})
	a := loaded.Pools[0]
	equal(t, []any{a.Directory, a.User, *a.Umask, a.Daemon.Startsecs}, []any{"/srv", "www-data", 2, 7 * time.Second})
	equal(t, loaded.Warnings, nil)
}

func TestGroupThatMayUseTheSocketStillMay(t *testing.T) {
	for options, group := range map[string]string{
		"chmod=0770\nchown=root:deploy":             "deploy",
		"chmod=0700\nchown=root:deploy":             "",
		"chown=root:deploy":                         "",
		"chmod=0770\nchown=root:deploy\npassword=p": "",
	} {
		loaded := load(t, file(t, "[unix_http_server]\n"+options))
		equal(t, loaded.Control.Group, group)
		equal(t, strings.Contains(loaded.Warnings[0].Message, "except for the group"), group != "")
	}
}

func TestIncludesAreBounded(t *testing.T) {
	t.Parallel()
	path := file(t, "[include]\nfiles=*.ini")
	for i := range 1000 {
		write(t, filepath.Join(filepath.Dir(path), fmt.Sprint(i, ".ini")), "")
	}
	load(t, path)
	write(t, filepath.Join(filepath.Dir(path), "more.ini"), "")
	_, err := Load(path, nil)
	contains(t, fmt.Sprint(err), "supervisord.conf:2: includes are beyond the limit of 1000 files")
}

func TestFileAsPeopleSaveItMeansTheSame(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "mes tâches [1]")
	if err := os.CopyFS(dir, os.DirFS(filepath.Dir(image(t)))); err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(dir, "image.conf")
	clean := load(t, path).Pools
	equal(t, clean[3].Command[0], config.Template(dir+"/conf.d/migrate.sh"))
	equal(t, imported(t, path).Pools, clean)
	content, _ := os.ReadFile(path)
	write(t, path, "\ufeff"+strings.ReplaceAll(string(content), "\n", " \t\r\n\r\n"))
	equal(t, load(t, path).Pools, clean)
}

func TestExpansionBombIsRefused(t *testing.T) {
	t.Parallel()
	_, err := Load(file(t, "[program:a]\nenvironment=A="+strings.Repeat("x", 100_000)+
		"\ncommand="+strings.Repeat("%(ENV_A)s", 10_000)), nil)
	if err == nil || !strings.Contains(err.Error(), "limit of 8MB") {
		t.Fatalf("%.200v", err)
	}
	lines := []string{"[DEFAULT]", "user=" + strings.Repeat("x", 500_000)}
	for i := range 20 {
		lines = append(lines, fmt.Sprintf("[program:p%d]", i), "command=a")
	}
	_, err = Load(file(t, strings.Join(lines, "\n")), nil)
	contains(t, fmt.Sprintf("%.500v", err), ":2: user: the expanded values add up")
}

func TestGuideNamesEveryOption(t *testing.T) {
	guide, err := os.ReadFile("../../docs/supervisord.md")
	equal(t, err, nil)
	for kind, names := range converted {
		for name := range unsupported[kind] {
			names = append(slices.Clone(names), name)
		}
		for _, name := range names {
			contains(t, string(guide), "`"+name+"`")
		}
	}
	_, sample, _ := strings.Cut(string(guide), "```ini\n")
	sample, rest, _ := strings.Cut(sample, "```")
	document, _, err := Import(file(t, sample))
	equal(t, err, nil)
	contains(t, rest, "```yaml\n"+string(document)+"```")
}

func FuzzRunAndImportAgree(f *testing.F) {
	f.Add("[program:a]\ncommand=a 'b c' %(process_num)02d $%(ENV_HOME)s\nenvironment=A=\"1\",B=2\nstdout_logfile=x\n")
	f.Add("[supervisord]\nuser=u\n[group:g]\nprograms=a\n[program:a]\ncommand=a\n b ;c\npriority=1\nexitcodes=1,2\n")
	f.Add("[program:null]\ncommand=null\nuser=~\n")
	f.Fuzz(func(t *testing.T, content string) {
		if strings.Contains(content, "include") {
			t.Skip("it would read files outside the test")
		}
		path := file(t, content)
		if loaded, err := Load(path, nil); err == nil {
			equal(t, imported(t, path).Pools, loaded.Pools)
		}
	})
}
