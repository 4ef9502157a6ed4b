package logs

import (
	"bytes"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/beanrow/beanrow/config"
	"github.com/beanrow/beanrow/internal/testenv"
)

func awaitFile(t *testing.T, path, content string) {
	t.Helper()
	testenv.Eventually(t, fmt.Sprintf("%q in %s", content, path), func() bool { return read(path) == content })
}

func wantFiles(t *testing.T, dir string, want map[string]string) {
	t.Helper()
	for name, content := range want {
		if got := read(filepath.Join(dir, name)); got != content {
			t.Errorf("%s has %d bytes, want %d:\n%.300q\nwant\n%.300q", name, len(got), len(content), got, content)
		}
	}
	if files := must(os.ReadDir(dir)); len(files) != len(want) {
		t.Errorf("got the files %v, want %d", files, len(want))
	}
}

func TestPoolFilesGetLinesAsWritten(t *testing.T) {
	root := t.TempDir()
	yaml := "pools:\n  p:\n    command: sh\n    log:\n      stdout: new/folder/w-${BEANROW_SLOT}.log\n"
	must(0, os.WriteFile(root+"/workers.yaml", []byte(yaml), 0o600))
	cfg := must(config.Load(root+"/workers.yaml", nil))
	h, out := newHub(t, cfg.Log)
	w := must(h.Output("p", 3, cfg.Pools[0].Log))
	written := "\x1b[32mgreen\xff\r\n" + strings.Repeat("long", maxLine) + "\nlast"
	w.Write(Stdout, "1", []byte(written))
	w.Write(Stderr, "1", []byte("oops\n"))
	w.Close()
	h.Close()
	wantFiles(t, root+"/new/folder", map[string]string{"w-3.log": written + "\n"})
	wantLines(t, out.lines(), "stderr p/3 job=1: oops")
}

func TestSharedFileHasWholeLinesUnderAnyOfItsNames(t *testing.T) {
	dir, link := t.TempDir(), filepath.Join(t.TempDir(), "link")
	must(0, os.Symlink(dir, link))
	h, _ := newHub(t, config.Log{})
	a := must(h.Output("a", 0, bothTo(dir+"/all.log", 0, 0)))
	b := must(h.Output("b", 0, bothTo(link+"/all.log", 0, 0)))
	long := strings.Repeat("x", maxLine)
	a.Write(Stdout, "", []byte("a "))
	b.Write(Stdout, "", []byte("b out\n"))
	a.Write(Stderr, "", []byte("a err\n"))
	a.Write(Stdout, "", []byte("out\n"+long+"rest"))
	b.Write(Stdout, "", []byte("between\n"))
	a.Close()
	a.Close()
	b.Write(Stdout, "", []byte("alone\n"))
	h.Close()
	wantFiles(t, dir, map[string]string{
		"all.log": "b out\na err\na out\n" + long + " [line continues]\nbetween\nrest\nalone\n",
	})
}

func TestSuccessiveWorkersKeepTheirOrderAndLeaveNoFileOpen(t *testing.T) {
	dir := t.TempDir()
	h, _ := newHub(t, config.Log{})
	for i := range 300 {
		w := must(h.Output("p", 0, bothTo(dir+"/w.log", 0, 0)))
		w.Write(Stdout, "", numbered(i, 1))
		w.Close()
	}
	testenv.Eventually(t, "only the main log to be open", func() bool { return len(h.openSinks()) == 1 })
	wantFiles(t, dir, map[string]string{"w.log": string(numbered(0, 300))})
}

func TestUnwritableFileIsAClearError(t *testing.T) {
	dir := t.TempDir()
	must(0, os.WriteFile(dir+"/file", nil, 0o600))
	h, _ := newHub(t, config.Log{})
	for path, cause := range map[string]string{dir: "is a directory", dir + "/file/w.log": "not a directory"} {
		cfg := bothTo(dir+"/good.log", 0, 0)
		cfg.Stderr.Path = config.Template(path)
		_, poolErr := h.Output("p", 0, cfg)
		_, mainErr := New(config.Log{File: cfg.Stderr}, io.Discard)
		for _, err := range []error{poolErr, mainErr} {
			if text := fmt.Sprint(err); !strings.Contains(text, path) || !strings.Contains(text, cause) {
				t.Errorf("got %q, want %s and %q", text, path, cause)
			}
		}
	}
	if n := len(h.openSinks()); n != 1 {
		t.Errorf("%d logs are open", n)
	}
}

func TestRotation(t *testing.T) {
	lines := func(from, n int) string { return string(numbered(from, n)) }
	for name, c := range map[string]struct {
		maxSize int64
		backups int
		want    map[string]string
	}{
		"keeps the newest": {350, 2, map[string]string{"w": lines(9, 2), "w.1": lines(6, 3), "w.2": lines(3, 3)}},
		"counts old lines": {1000, 5, map[string]string{"w": lines(10, 1), "w.1": lines(0, 10)}},
		"without backups":  {350, 0, map[string]string{"w": lines(9, 2)}},
		"below one line":   {10, 1, map[string]string{"w": lines(10, 1), "w.1": lines(9, 1)}},
		"off":              {0, 2, map[string]string{"w": lines(0, 11)}},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			must(0, os.WriteFile(dir+"/w", numbered(0, 2), 0o600))
			h, out := newHub(t, config.Log{})
			must(h.Output("p", 0, bothTo(dir+"/w", c.maxSize, c.backups))).Write(Stdout, "", numbered(2, 9))
			h.Close()
			wantFiles(t, dir, c.want)
			wantLines(t, out.lines())
		})
	}
}

func TestFailedRotationLosesNothingAndIsReportedOnce(t *testing.T) {
	path := t.TempDir() + "/main.log"
	must(0, os.MkdirAll(path+".1/in the way", 0o700))
	h, _ := newHub(t, config.Log{File: bothTo(path, 10, 1).Stdout})
	for range 3 {
		h.Logger().Info("kept")
	}
	h.Close()
	if got := read(path); strings.Count(got, "kept") != 3 || strings.Count(got, "cannot rotate") != 1 {
		t.Errorf("got\n%s", got)
	}
}

func TestFileTruncatedByAnotherProgramIsNotRotatedEarly(t *testing.T) {
	dir := t.TempDir()
	h, _ := newHub(t, config.Log{})
	w := must(h.Output("p", 0, bothTo(dir+"/w", 300, 1)))
	w.Write(Stdout, "", numbered(0, 3))
	awaitFile(t, dir+"/w", string(numbered(0, 3)))
	must(0, os.Truncate(dir+"/w", 0))
	w.Write(Stdout, "", numbered(3, 2))
	h.Close()
	wantFiles(t, dir, map[string]string{"w": string(numbered(3, 2))})
}

func TestMovedFileStartsAgain(t *testing.T) {
	for name, trigger := range map[string]func(*Hub, config.PoolLog){
		"on Reopen":        func(h *Hub, _ config.PoolLog) { h.Reopen() },
		"for a new worker": func(h *Hub, cfg config.PoolLog) { must(h.Output("p", 1, cfg)) },
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			h, _ := newHub(t, config.Log{})
			cfg := bothTo(dir+"/w", 0, 0)
			w := must(h.Output("p", 0, cfg))
			w.Write(Stdout, "", []byte("before\n"))
			awaitFile(t, dir+"/w", "before\n")
			must(0, os.Rename(dir+"/w", dir+"/old"))
			trigger(h, cfg)
			w.Write(Stdout, "", []byte("after\n"))
			h.Close()
			wantFiles(t, dir, map[string]string{"old": "before\n", "w": "after\n"})
		})
	}
}

func TestFailedReopenKeepsTheOldFile(t *testing.T) {
	dir := t.TempDir()
	h, _ := newHub(t, config.Log{File: bothTo(dir+"/main", 0, 0).Stdout})
	must(0, os.Rename(dir+"/main", dir+"/old"))
	must(0, os.Mkdir(dir+"/main", 0o700))
	h.Reopen()
	h.Logger().Info("kept")
	h.Close()
	if got := read(dir + "/old"); !strings.Contains(got, "kept") || !strings.Contains(got, "cannot reopen") {
		t.Errorf("got\n%s", got)
	}
}

func TestLinksAndPipesAreNeverRotated(t *testing.T) {
	dir := t.TempDir()
	must(0, os.Symlink(dir+"/target", dir+"/link"))
	must(0, os.Symlink(os.DevNull, dir+"/null"))
	must(0, syscall.Mkfifo(dir+"/fifo", 0o600))
	h, out := newHub(t, config.Log{})
	input := numbered(0, 5)
	for _, name := range []string{"link", "null", "fifo"} {
		must(h.Output("p", 0, bothTo(filepath.Join(dir, name), 100, 1))).Write(Stdout, "", input)
	}
	lateReader := must(os.Open(dir + "/fifo"))
	h.Close()
	if got := must(io.ReadAll(lateReader)); !bytes.Equal(got, input) || read(dir+"/target") != string(input) {
		t.Errorf("the pipe got %d bytes and the link's target %d", len(got), len(read(dir+"/target")))
	}
	wantLines(t, must(filepath.Glob(dir+"/*.1")))
	wantLines(t, out.lines())
}

// TestMain also serves as a program whose standard output a test chooses.
func TestMain(m *testing.M) {
	path := os.Getenv("LOGS_TEST_WRITE_TO")
	if path == "" {
		must(0, flag.Set("rapid.seed", "1"))
		os.Exit(m.Run())
	}
	h := must(New(config.Log{}, os.Stderr))
	w := must(h.Output("p", 0, bothTo(path, 100, 0)))
	w.Write(Stdout, "", numbered(0, 3))
	h.Reopen()
	w.Write(Stdout, "", numbered(3, 2))
	w.Close()
	h.Close()
}

func runWritingTo(t *testing.T, path string, stdout *os.File) (stderr string) {
	t.Helper()
	var log strings.Builder
	cmd := exec.CommandContext(t.Context(), must(os.Executable()))
	cmd.Env = append(os.Environ(), "LOGS_TEST_WRITE_TO="+path, "GORACE=atexit_sleep_ms=0")
	cmd.Stdout, cmd.Stderr = stdout, &log
	if err := cmd.Run(); err != nil {
		t.Fatalf("%v: %s", err, &log)
	}
	return log.String()
}

func TestStandardOutputMayBeAFileOrASocket(t *testing.T) {
	for _, path := range []string{"/dev/stdout", "/dev/fd/1"} {
		dir := t.TempDir()
		file := must(os.Create(dir + "/out"))
		must(file.WriteString("before\n"))
		wantLines(t, []string{runWritingTo(t, path, file)}, "")
		must(file.WriteString("after\n"))
		must(0, file.Close())
		wantFiles(t, dir, map[string]string{"out": "before\n" + string(numbered(0, 5)) + "after\n"})

		pair := must(syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0))
		ours, theirs := os.NewFile(uintptr(pair[0]), "ours"), os.NewFile(uintptr(pair[1]), "theirs")
		wantLines(t, []string{runWritingTo(t, path, theirs)}, "")
		must(0, theirs.Close())
		wantLines(t, []string{string(must(io.ReadAll(ours)))}, string(numbered(0, 5)))
	}
}

func TestBrokenStandardOutputDoesNotEndTheProgram(t *testing.T) {
	r, w, err := os.Pipe()
	must(0, err)
	must(0, r.Close())
	if log := runWritingTo(t, "/dev/stdout", w); !strings.Contains(log, "broken pipe") {
		t.Errorf("got %q", log)
	}
}
