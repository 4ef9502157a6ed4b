package logs

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync/atomic"

	"golang.org/x/sys/unix"
)

// location is a log path with the links among its folders resolved, and the file that is there now, if any.
type location struct {
	path string
	info fs.FileInfo
}

// locate creates the folder of a log file and finds out where the name leads.
func locate(name string) (location, error) {
	dir := filepath.Dir(name)
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return location{}, err
	}
	dir, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return location{}, err
	}
	at := location{path: filepath.Join(dir, filepath.Base(name))}
	at.info, _ = os.Stat(at.path) // opening the file reports what is wrong with it
	return at, nil
}

// destination is where a sink's bytes end up. Apart from the atomic fields, only the sink's writer changes it.
type destination struct {
	name     string // as the user knows it
	path     string // empty if the file was inherited, and so cannot be reopened
	identity atomic.Pointer[fs.FileInfo]
	rotation atomic.Pointer[rotation]

	out       io.Writer
	file      *os.File // out, if it is ours to close
	size      int64
	rotatable bool
	rotateErr error // of the last rotation
	midLine   bool  // the last byte written was no newline
	writeErr  error // of the last write
}

func openDestination(name string, at location) (*destination, error) {
	// Opening /dev/stdout anew fails if it is a socket or another user's pipe, and gives a second offset into a file.
	for _, std := range []*os.File{os.Stdout, os.Stderr} {
		if info, err := std.Stat(); err == nil && os.SameFile(info, at.info) {
			return borrow(name, std)
		}
	}
	d := &destination{name: name, path: at.path}
	return d, d.reopen()
}

// borrow writes to something that is already open. A file is duplicated, since Go ends the program when a write to
// descriptor 1 or 2 meets a broken pipe.
func borrow(name string, out io.Writer) (*destination, error) {
	d := &destination{name: name, out: out}
	file, ok := out.(*os.File)
	if !ok {
		return d, nil
	}
	conn, err := file.SyscallConn()
	if err != nil {
		return nil, err
	}
	var fd int
	var dupErr error
	err = conn.Control(func(old uintptr) { fd, dupErr = unix.FcntlInt(old, unix.F_DUPFD_CLOEXEC, 3) })
	if err = errors.Join(err, dupErr); err != nil {
		return nil, err
	}
	return d, d.use(os.NewFile(uintptr(fd), name))
}

// reopen switches to the file that is now at the path. If that fails, the old file stays in use.
func (d *destination) reopen() error {
	if d.path == "" {
		return nil
	}
	at, err := locate(d.path)
	if err != nil {
		return err
	}
	access := os.O_WRONLY
	if at.info != nil && at.info.Mode()&fs.ModeNamedPipe != 0 {
		access = os.O_RDWR // or the call would wait for a reader
	}
	file, err := os.OpenFile(d.path, access|os.O_APPEND|os.O_CREATE|unix.O_NOCTTY, 0o644)
	if err != nil {
		return err
	}
	return d.use(file)
}

func (d *destination) use(file *os.File) error {
	info, err := file.Stat()
	if err != nil {
		return errors.Join(err, file.Close())
	}
	d.close()
	d.out, d.file, d.size = file, file, info.Size()
	d.identity.Store(&info)
	entry, err := os.Lstat(d.path)
	d.rotatable = err == nil && entry.Mode().IsRegular()
	return nil
}

func (d *destination) is(info fs.FileInfo) bool {
	own := d.identity.Load()
	return own != nil && os.SameFile(*own, info)
}

func (d *destination) close() {
	if d.file != nil {
		_ = d.file.Close() // each write has reported its own error
		d.file = nil
	}
}

// write writes a block, rotating between its lines as needed, and returns how many of its bytes were written.
func (d *destination) write(block []byte) (int, error) {
	if d.writeErr != nil && d.midLine { // a full disk tore the last line
		if _, err := d.put(newline); err != nil {
			return 0, err
		}
	}
	written := 0
	for written < len(block) {
		rest := block[written:]
		n, err := d.put(rest[:d.makeRoom(rest)])
		if written += n; err != nil {
			return written, err
		}
	}
	return written, nil
}

func (d *destination) put(p []byte) (int, error) {
	n, err := d.out.Write(p)
	d.writeErr = err
	if n > 0 {
		d.size += int64(n)
		d.midLine = !endsLine(p[:n])
	}
	return n, err
}
