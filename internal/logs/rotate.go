package logs

import (
	"bytes"
	"os"
	"strconv"
)

type rotation struct {
	maxSize int64
	backups int
}

// makeRoom returns how much of a run belongs in the current file, after rotating it if not even one line fits.
func (d *destination) makeRoom(run []byte) int {
	r := d.rotation.Load()
	if !d.rotatable || r == nil || r.maxSize == 0 || d.size+int64(len(run)) <= r.maxSize {
		return len(run)
	}
	if info, err := d.file.Stat(); err == nil {
		d.size = info.Size() // another program may have truncated the file
	}
	if n := fit(run, r.maxSize-d.size); n > 0 {
		return n
	}
	if d.size > 0 {
		if d.rotateErr = d.rotate(r.backups); d.rotateErr != nil {
			d.size = 0 // a file that is too large beats lost lines; try again when as much more is written
			return len(run)
		}
	}
	_, rest, _ := nextLine(run)
	return max(fit(run, r.maxSize), len(run)-len(rest))
}

// fit returns the length of the whole lines at the start of a run that fit into room.
func fit(run []byte, room int64) int {
	if int64(len(run)) <= room {
		return len(run)
	}
	return bytes.LastIndexByte(run[:max(room, 0)], '\n') + 1
}

// rotate moves the file to PATH.1, and each backup one number up. Without backups it empties the file.
func (d *destination) rotate(backups int) error {
	if info, _ := os.Lstat(d.path); !d.is(info) {
		return d.reopen() // another program has moved or deleted it
	}
	if backups == 0 {
		d.size = 0
		return d.file.Truncate(0)
	}
	last := 1
	for ; last < backups; last++ {
		if _, err := os.Lstat(d.backup(last)); err != nil {
			break
		}
	}
	for n := last; n > 0; n-- {
		if err := os.Rename(d.backup(n-1), d.backup(n)); err != nil {
			return err
		}
	}
	return d.reopen()
}

func (d *destination) backup(n int) string {
	if n == 0 {
		return d.path
	}
	return d.path + "." + strconv.Itoa(n)
}
