package supervisord

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/beanrow/beanrow/config"
	"github.com/beanrow/beanrow/internal/testenv"
)

// process is one process in the form that testdata/reference.py prints.
type process struct {
	Name, Directory     string
	Order               []int
	Command             []string
	Env                 map[string]string
	Umask               *int
	Autostart           bool
	Autorestart         config.Autorestart
	Expected            []int
	Startsecs, Stopsecs float64
	Signal              int
	Stdout, Stderr      config.LogFile
}

// reference has supervisord's own parser read some files. A file that it refuses gives nil.
func reference(t *testing.T, paths ...string) (files [][]process) {
	t.Helper()
	script, err := os.ReadFile(testenv.Need(t, "supervisord"))
	if err != nil {
		t.Fatal(err)
	}
	shebang, _, _ := strings.Cut(strings.TrimPrefix(string(script), "#!"), "\n")
	words := slices.Concat(strings.Fields(shebang), []string{"testdata/reference.py"}, paths)
	command := exec.CommandContext(t.Context(), words[0], words[1:]...)
	command.Stderr = t.Output()
	output, err := command.Output()
	if err == nil {
		err = json.Unmarshal(output, &files)
	}
	if err != nil {
		t.Fatal(err)
	}
	return files
}

func processes(c *config.Config) (list []process) {
	for _, pool := range c.Pools {
		for slot := range pool.Numprocs.Max {
			p := process{
				Name:      cmp.Or(pool.Group, pool.Name) + ":" + cmp.Or(pool.ProcessName.For(slot), pool.Name),
				Directory: pool.Directory, Order: []int{pool.Daemon.StartOrder}, Env: map[string]string{},
				Umask: pool.Umask, Autostart: pool.Autostart, Autorestart: pool.Daemon.Autorestart,
				Expected: pool.Daemon.Expected, Startsecs: pool.Daemon.Startsecs.Seconds(),
				Stopsecs: pool.StopTimeout.Seconds(), Signal: int(pool.StopSignal),
				Stdout: logOf(pool.Log.Stdout, slot), Stderr: logOf(pool.Log.Stderr, slot),
			}
			for _, word := range pool.Command {
				p.Command = append(p.Command, word.For(slot))
			}
			for name, value := range pool.Env {
				p.Env[name] = value.For(slot)
			}
			list = append(list, p)
		}
	}
	return list
}

func logOf(file config.LogFile, slot int) config.LogFile {
	if file.Path = config.Template(file.Path.For(slot)); strings.HasPrefix(string(file.Path), "/dev/") {
		return config.LogFile{Path: file.Path}
	}
	return file
}

// inStartOrder makes two lists comparable: it sorts by priority and then forgets the numbers.
func inStartOrder(list []process) []process {
	slices.SortFunc(list, func(a, b process) int {
		return cmp.Or(slices.Compare(a.Order, b.Order), strings.Compare(a.Name, b.Name))
	})
	for i := range list {
		list[i].Order = nil
		list[i].Directory, _ = filepath.Abs(list[i].Directory)
	}
	return list
}

func TestFileMeansWhatItMeansToSupervisord(t *testing.T) {
	path := image(t)
	want := inStartOrder(reference(t, path)[0])
	equal(t, len(want), 5)
	equal(t, inStartOrder(processes(load(t, path))), want)
	equal(t, inStartOrder(processes(imported(t, path))), want)
}

func TestRandomValuesSplitAsInSupervisord(t *testing.T) {
	t.Setenv("PLAIN", "word")
	t.Setenv("SPACED", "two words")
	random := rand.New(rand.NewPCG(1, 2))
	jumble := func(pieces ...string) (text string) {
		for range random.IntN(7) {
			text += pieces[random.IntN(len(pieces))]
		}
		return text
	}
	var paths []string
	for i := range 400 {
		command := jumble("a", " ", " ", "é", `"b c"`, `'d "'`, `"`, `\`, `\\`, `"\n\""`, "$", "${X}", "%%", "\n ", " ;", ";",
			"|", "''", "%(ENV_PLAIN)s", "%(ENV_SPACED)s", `"%(ENV_SPACED)s"`, "%(process_num)02d", ": ", "*")
		environment := ""
		if i%2 == 1 {
			command, environment = "", jumble("A=1,", `B="x, y",`, `C='"q"',`, `D="%(ENV_SPACED)s",`, "E=%(ENV_PLAIN)s,",
				`F="${X}$%(ENV_PLAIN)s",`, "G=a/b:c", "\n ", `H="",`, " ", "@", `I=a"b",`, "'", ";", "J=~,")
		}
		paths = append(paths, file(t,
			fmt.Sprintf("[supervisord]\n[program:p]\ncommand=run %s\nenvironment=%s\n", command, environment)))
	}
	accepted := 0
	for i, want := range reference(t, paths...) {
		content, _ := os.ReadFile(paths[i])
		loaded, err := Load(paths[i], nil)
		if (err == nil) != (want != nil) {
			t.Errorf("supervisord read %v, and we say %v, for\n%s", want, err, content)
		} else if err == nil {
			accepted++
			equal(t, inStartOrder(processes(loaded)), inStartOrder(want))
			equal(t, imported(t, paths[i]).Pools, loaded.Pools)
		}
	}
	if accepted < len(paths)/2 {
		t.Errorf("only %d of the files were valid", accepted)
	}
}
