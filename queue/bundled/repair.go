package bundled

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/beanrow/beanrow/queue/core"
	"github.com/beanrow/beanrow/queue/wal"
)

// Report says what Repair found and did.
type Report struct {
	Jobs     int          `json:"jobs"`               // in the log now
	Lost     []wal.Damage `json:"lost"`               // empty if the log was sound
	Original string       `json:"original,omitempty"` // the directory that now has the damaged log, unchanged
}

// Repair replaces a damaged log by one with all that is intact in it, and leaves a sound log alone.
func Repair(dir string) (Report, error) {
	if exists, err := wal.Exists(wal.OSDir(dir)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return Report{}, err
	} else if !exists {
		return Report{}, fmt.Errorf("there is no queue log in %s", dir)
	}
	unlock, err := claim(dir)
	if err != nil {
		return Report{}, err
	}
	defer unlock()

	r := newReplay()
	var ceiling uint64 // the highest that any record states, since a later one may be lost
	lost, err := wal.Salvage(wal.OSDir(dir), func(segment uint32, record []byte) error {
		err := r.visit(segment, record)
		ceiling = max(ceiling, r.lastID)
		return err
	})
	if err != nil {
		return Report{}, err
	}
	jobs, _ := r.resume()
	report := Report{Jobs: len(jobs), Lost: append([]wal.Damage{}, lost...)}
	if len(lost) == 0 {
		return report, nil
	}

	// Each lost stretch may have set more ids aside.
	r.journal.base.ceiling = ceiling + uint64(len(lost))*10*idLease
	if err := cmp.Or(rewrite(repairedPath(dir), r.journal, jobs), handOver(repairedPath(dir), dir)); err != nil {
		return Report{}, errors.Join(fmt.Errorf("cannot write the repaired log: %w", err), os.RemoveAll(repairedPath(dir)))
	}
	report.Original = filepath.Clean(dir) + time.Now().UTC().Format(".damaged-20060102T150405.000")
	for i := range report.Lost {
		report.Lost[i].Path = filepath.Join(report.Original, filepath.Base(report.Lost[i].Path))
	}
	if err := os.Rename(dir, report.Original); err != nil {
		return Report{}, err
	}
	if err := os.Rename(repairedPath(dir), dir); err != nil {
		return Report{}, err
	}
	return report, wal.OSDir(filepath.Dir(filepath.Clean(dir))).Sync()
}

// rewrite makes a new log of a journal's base and pauses, and of jobs.
func rewrite(dir string, l *journal, jobs []*core.Job) (err error) {
	if err := errors.Join(os.RemoveAll(dir), wal.OSDir(dir).Create()); err != nil {
		return err
	}
	if l.log, _, err = wal.Open(wal.OSDir(dir), DefaultSegmentSize, nil); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, l.log.Close()) }()
	l.append(appendBase(nil, l.base), nil)
	for tube, p := range l.pauses {
		l.Paused(tube, p.Pause)
	}
	for _, j := range jobs {
		if !l.log.Fits(maxSize(j)) {
			if err := errors.Join(l.log.Sync(l.end), l.log.Prepare(maxSize(j))); err != nil {
				return err
			}
		}
		l.Created(j)
	}
	return nil
}

// handOver gives a new log the owner of the old one, since root often repairs for a service's user.
func handOver(dir, original string) error {
	info, err := os.Stat(original)
	if err != nil || os.Geteuid() != 0 {
		return err
	}
	owner := info.Sys().(*syscall.Stat_t)
	return filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		return cmp.Or(err, os.Lchown(path, int(owner.Uid), int(owner.Gid)))
	})
}
