package runner

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"syscall"
)

// Find returns the file that a Spec would run, as a shell with that PATH and directory would find it.
func Find(spec Spec) (string, error) {
	name := spec.Argv[0]
	within := func(path string) string {
		if filepath.IsAbs(path) {
			return path
		}
		return filepath.Join(spec.Dir, path)
	}
	if strings.Contains(name, "/") {
		path, err := exec.LookPath(within(name))
		switch {
		case err == nil:
			return path, nil
		case errors.Is(err, fs.ErrNotExist):
			return "", fmt.Errorf("command not found: %s does not exist", within(name))
		default:
			return "", fmt.Errorf("%s is not an executable file; chmod +x it, or name its interpreter first", within(name))
		}
	}
	search := "/usr/local/bin:/usr/bin:/bin"
	for _, entry := range spec.Env {
		if value, ok := strings.CutPrefix(entry, "PATH="); ok {
			search = value
		}
	}
	for _, dir := range filepath.SplitList(search) {
		if path, err := exec.LookPath(within(filepath.Join(dir, name))); err == nil {
			return path, nil
		}
	}
	return "", fmt.Errorf("command not found: %q is not in PATH (%s); for a file in %s write ./%[1]s",
		name, search, spec.Dir)
}

// launch starts the process and returns our ends of its descriptors, by number.
func launch(spec Spec) (*os.Process, []*os.File, error) {
	path, err := Find(spec)
	if err != nil {
		return nil, nil, err
	}
	count := 3
	if spec.Talk == Script {
		count = 6
	} else if spec.Talk == Converse || spec.Replies != nil {
		count++
	}
	ours, theirs, err := pipes(count, spec.Output.Joined())
	defer closeAll(theirs)
	var child *os.Process
	if err == nil {
		attr := &os.ProcAttr{Dir: spec.Dir, Env: spec.Env, Files: theirs, Sys: groupAttr()}
		attr.Sys.Credential = spec.User.credential()
		spec.User.own(theirs)
		child, err = spawn(path, spec.Argv, attr, spec.Umask)
	}
	if err != nil {
		closeAll(ours)
		return nil, nil, startError(path, err)
	}
	return child, ours, nil
}

// pipes makes a pipe for each of a process's first descriptors. It reads 0 and 4, and writes the others.
func pipes(count int, joined bool) (ours, theirs []*os.File, err error) {
	for fd := range count {
		if fd == syscall.Stderr && joined {
			ours, theirs = append(ours, nil), append(theirs, theirs[syscall.Stdout])
			continue
		}
		our, their, err := os.Pipe()
		if err != nil {
			return ours, theirs, err
		}
		if fd == 0 || fd == 4 {
			our, their = their, our
		}
		ours, theirs = append(ours, our), append(theirs, their)
	}
	return ours, theirs, nil
}

func closeAll(files []*os.File) {
	for _, file := range files {
		_ = file.Close()
	}
}

func startError(path string, err error) error {
	var errno syscall.Errno
	if pathErr := (*fs.PathError)(nil); errors.As(err, &pathErr) && pathErr.Op == "chdir" || !errors.As(err, &errno) {
		return fmt.Errorf("cannot start %s: %w", path, err)
	}
	hint := map[syscall.Errno]string{
		syscall.ENOENT:  "; check the interpreter in its #! line, and that the line does not end in CRLF",
		syscall.ENOEXEC: "; a script needs a #! line as its first bytes",
		syscall.EACCES:  "; the pool's user must be able to run it and to enter the directory",
		syscall.EMFILE:  "; raise the limit on open files",
		syscall.EAGAIN:  "; raise the limit on processes",
	}[errno]
	return fmt.Errorf("cannot start %s: %w%s", path, errno, hint)
}

// children are the processes that a Process waits for. Each spawn holds spawning for reading, so whoever holds it for
// writing sees all of them.
var (
	children sync.Map // by pid
	spawning sync.RWMutex
)

// spawners run functions on threads that never end, because the signal that a child gets at its parent's death
// follows the thread that spawned it.
var spawners = sync.OnceValue(func() chan<- func() {
	requests := make(chan func())
	for range min(runtime.GOMAXPROCS(0), 8) {
		go func() {
			runtime.LockOSThread()
			dropSlack()
			for request := range requests {
				request()
			}
		}()
	}
	return requests
})

func spawn(path string, argv []string, attr *os.ProcAttr, umask *int) (child *os.Process, err error) {
	if umask == nil {
		spawning.RLock()
		defer spawning.RUnlock()
	} else {
		// A child can only inherit a umask, so ours changes for the moment, and no other child may start meanwhile.
		spawning.Lock()
		defer spawning.Unlock()
		defer syscall.Umask(syscall.Umask(*umask))
	}
	started := make(chan struct{})
	spawners() <- func() {
		child, err = os.StartProcess(path, argv, attr)
		close(started)
	}
	<-started
	if err == nil {
		children.Store(child.Pid, child)
	}
	return child, err
}

// forget notes that a child has been waited for. After Abandon it never returns.
func forget(pid int, child *os.Process) {
	spawning.RLock()
	defer spawning.RUnlock()
	children.CompareAndDelete(pid, child)
}
