package bundled

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/beanrow/beanrow/queue/wal"
)

// claim makes the directory of a log if it is missing, and keeps other processes out of it until unlock.
func claim(dir string) (unlock func(), err error) {
	if _, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist) {
		// A repair may have been cut short between its two renames.
		if err := os.Rename(repairedPath(dir), dir); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	if err := wal.OSDir(dir).Create(); err != nil {
		return nil, fmt.Errorf("cannot make the directory of the queue's log: %w", err)
	}
	file, err := os.Open(dir)
	if err != nil {
		return nil, fmt.Errorf("cannot open the queue's log: %w", err)
	}
	if err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		_ = file.Close()
		if errors.Is(err, syscall.EWOULDBLOCK) {
			return nil, fmt.Errorf("another beanrow is using the queue in %s; stop it first", dir)
		}
		return nil, fmt.Errorf("cannot lock %s: %w", dir, err)
	}
	return func() {
		// Closing is not enough while a child that is being spawned has a copy of the descriptor.
		_ = syscall.Flock(int(file.Fd()), syscall.LOCK_UN)
		_ = file.Close()
	}, nil
}

func repairedPath(dir string) string {
	return filepath.Clean(dir) + ".repaired"
}
