package state

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"syscall"
	"time"
)

const lockName = "lock"

// Holder is who has a state directory, or last had it.
type Holder struct {
	Pid    int    `json:"pid"`
	Config string `json:"config,omitempty"`
}

func (h Holder) String() string {
	if h.Config == "" {
		return fmt.Sprintf("pid %d", h.Pid)
	}
	return fmt.Sprintf("pid %d, running %s", h.Pid, h.Config)
}

// Lock keeps other processes out of a state directory until it is closed or this process ends.
type Lock struct {
	Previous Holder // zero if the directory is new
	file     *os.File
}

// Lock creates the directory if need be, and takes it.
func (d Dir) Lock(holder Holder) (*Lock, error) {
	if err := d.refuseBinlog(); err != nil {
		return nil, err
	}
	// Others may pass through the parents, which control.group needs.
	err := os.MkdirAll(filepath.Dir(string(d)), 0o755)
	if err == nil {
		err = os.MkdirAll(string(d), 0o700)
	}
	l := &Lock{}
	if err == nil {
		d.claim()
		l.file, err = os.OpenFile(d.File(lockName), os.O_RDWR|os.O_CREATE, 0o600)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot use the state directory: %w; name a folder that you can write with --state-dir", err)
	}
	err = l.acquire()
	_ = json.NewDecoder(l.file).Decode(&l.Previous) // a new file is empty
	if err != nil {
		_ = l.file.Close()
		if errors.Is(err, syscall.EWOULDBLOCK) {
			return nil, fmt.Errorf("the state directory %s is in use by another beanrow (%s); stop that one, "+
				`or give this one a "name" or a --state-dir of its own`, d, l.Previous)
		}
		return nil, fmt.Errorf("cannot lock %s: %w", d, err)
	}
	// Overwriting in place works on a full disk, and the record only serves messages.
	record, _ := json.Marshal(holder)
	_, _ = l.file.Seek(0, io.SeekStart)
	_, _ = l.file.Write(append(record, '\n'))
	_ = l.file.Truncate(int64(len(record) + 1))
	return l, nil
}

// claim makes an empty directory private, unless it is a shared one such as /tmp, or another user's.
func (d Dir) claim() {
	entries, _ := os.ReadDir(string(d))
	if info, err := os.Stat(string(d)); err == nil && len(entries) == 0 && info.Mode()&os.ModeSticky == 0 {
		_ = os.Chmod(string(d), 0o700)
	}
}

// acquire waits a moment, because an instance that was just stopped or killed may not be quite gone.
func (l *Lock) acquire() error {
	for deadline := time.Now().Add(time.Second); ; time.Sleep(10 * time.Millisecond) {
		err := syscall.Flock(int(l.file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
		if !errors.Is(err, syscall.EWOULDBLOCK) || time.Now().After(deadline) {
			return err
		}
	}
}

// Close frees the directory.
func (l *Lock) Close() { _ = l.file.Close() }
