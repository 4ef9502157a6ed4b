package wal

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
)

// Dir is the directory that holds a log. What is written to a file outlasts a power cut once the file is synced, and
// a new or removed name once the directory is.
type Dir interface {
	// Path names a file in messages.
	Path(name string) string
	List() ([]string, error)
	// Read returns a whole file, in buffer if that is large enough.
	Read(name string, buffer []byte) ([]byte, error)
	// Open opens a file for writing, and creates it if it is missing.
	Open(name string) (File, error)
	Remove(name string) error
	Sync() error
}

// File is a file of a Dir that is open for writing.
type File interface {
	io.WriterAt
	io.Closer
	Truncate(size int64) error
	Sync() error
}

// OSDir is a directory of the real file system.
type OSDir string

// Create makes the directory and its missing parents, durably and private to their owner.
func (d OSDir) Create() error {
	if _, err := os.Stat(string(d)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	parent := OSDir(filepath.Dir(filepath.Clean(string(d))))
	if err := parent.Create(); err != nil {
		return err
	}
	if err := os.MkdirAll(string(d), 0o700); err != nil {
		return err
	}
	return parent.Sync()
}

// Path implements Dir.
func (d OSDir) Path(name string) string {
	return filepath.Join(string(d), name)
}

// List implements Dir.
func (d OSDir) List() ([]string, error) {
	entries, err := os.ReadDir(string(d))
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name()
	}
	return names, err
}

// Read implements Dir.
func (d OSDir) Read(name string, buffer []byte) ([]byte, error) {
	file, err := os.Open(d.Path(name))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	buffer = slices.Grow(buffer[:0], int(info.Size()))[:info.Size()]
	_, err = io.ReadFull(file, buffer)
	return buffer, err
}

// Open implements Dir.
func (d OSDir) Open(name string) (File, error) {
	file, err := os.OpenFile(d.Path(name), os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	return osFile{file}, nil
}

// Remove implements Dir.
func (d OSDir) Remove(name string) error {
	return os.Remove(d.Path(name))
}

// Sync implements Dir.
func (d OSDir) Sync() error {
	dir, err := os.Open(string(d))
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

type osFile struct{ *os.File }

// OutOfSpace reports whether an error comes from a full disk, a quota or a limit on the size of files.
func OutOfSpace(err error) bool {
	return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) || errors.Is(err, syscall.EFBIG)
}
