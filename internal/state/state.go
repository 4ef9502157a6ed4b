// Package state says where an instance keeps its queue, its lock and its control socket, and holds the lock.
package state

import (
	"cmp"
	"errors"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strings"

	"github.com/beanrow/beanrow/config"
)

// Dir is the absolute path of a state directory.
type Dir string

const systemBase = "/var/lib/beanrow"

// Queue is the folder of the bundled queue's log.
func (d Dir) Queue() string { return d.File("queue") }

// File is the path of a file in the directory.
func (d Dir) File(name string) string { return filepath.Join(string(d), name) }

// Given returns the directory that a flag, a variable or the file names, if one does.
func Given(cfg *config.Config) (Dir, bool) {
	fromSystemd, _, _ := strings.Cut(os.Getenv("STATE_DIRECTORY"), ":")
	dir := cmp.Or(cfg.StateDir, fromSystemd)
	return Dir(dir), dir != ""
}

// Of returns the directory in which a configuration runs for this user.
func Of(cfg *config.Config) (Dir, error) {
	if dir, given := Given(cfg); given {
		return dir, nil
	}
	base := systemBase
	if os.Geteuid() != 0 {
		if base = userBase(); base == "" {
			return "", errors.New("there is no home directory to keep the queue in; name a folder with --state-dir")
		}
	}
	return Dir(filepath.Join(base, cfg.Name)), nil
}

func userBase() string {
	if base := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(base) {
		return filepath.Join(base, "beanrow")
	}
	if home, err := os.UserHomeDir(); err == nil {
		return baseIn(home)
	}
	return ""
}

// sudoBase is the place of the user who called sudo, which has changed HOME.
func sudoBase() string {
	caller, err := user.Lookup(os.Getenv("SUDO_USER"))
	if err != nil {
		return ""
	}
	return baseIn(caller.HomeDir)
}

func baseIn(home string) string { return filepath.Join(home, ".local", "state", "beanrow") }

// Usual lists the places where an instance may be: the user's first, and then the system's.
func Usual() (dirs []Dir) {
	for _, base := range slices.Compact([]string{userBase(), sudoBase(), systemBase}) {
		if base != "" {
			// A base is itself the state directory of a systemd unit with StateDirectory=beanrow.
			dirs = append(append(dirs, within(base)...), Dir(base))
		}
	}
	return dirs
}

// Neighbours lists the other directories beside this one that an instance has used.
func (d Dir) Neighbours() (dirs []Dir) {
	for _, other := range within(filepath.Dir(string(d))) {
		if _, err := os.Stat(other.File(lockName)); err == nil && other != d {
			dirs = append(dirs, other)
		}
	}
	return dirs
}

func within(base string) (dirs []Dir) {
	entries, _ := os.ReadDir(base)
	for _, entry := range entries {
		if !entry.Type().IsRegular() {
			dirs = append(dirs, Dir(filepath.Join(base, entry.Name())))
		}
	}
	return dirs
}
