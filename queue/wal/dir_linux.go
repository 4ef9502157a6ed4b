package wal

import (
	"errors"
	"os"
	"syscall"
)

// Sync leaves out the file's timestamps, which would cost a commit of the file system's journal each time.
func (f osFile) Sync() error {
	for {
		err := syscall.Fdatasync(int(f.Fd()))
		if err == nil {
			return nil
		}
		if !errors.Is(err, syscall.EINTR) {
			return &os.PathError{Op: "fdatasync", Path: f.Name(), Err: err}
		}
	}
}
