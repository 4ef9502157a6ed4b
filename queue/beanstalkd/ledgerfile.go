package beanstalkd

import (
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// saveDelay lets the changes of a burst share one save.
const saveDelay = 100 * time.Millisecond

// savedCount is a count in the file that carries the ledger over a restart. Without it, each earlier defer of a job
// would count as an attempt. An entry that is out of date is still right about the reserves that it knew of.
type savedCount struct {
	ID       uint64 `json:"id"`
	Attempts int    `json:"attempts"`
	Reserves int    `json:"reserves"`
	identity
}

// lock takes the lock, and on first use reads the file. One that is missing or damaged leaves the server's counts.
func (l *ledger) lock() {
	l.mu.Lock()
	if l.loaded || l.path == "" {
		return
	}
	var saved []savedCount
	if data, err := os.ReadFile(l.path); err == nil && json.Unmarshal(data, &saved) != nil {
		saved = nil
	}
	for _, s := range saved {
		l.counts.store(s.ID, entry[count]{count{s.Attempts, s.Reserves}, s.identity})
	}
	l.loaded = true
	dir, name := filepath.Split(l.path)
	files, _ := os.ReadDir(dir)
	for _, file := range files {
		if strings.HasPrefix(file.Name(), name+".") { // a save that a kill has cut short
			_ = os.Remove(dir + file.Name())
		}
	}
}

// saveSoon needs the lock. A large ledger waits longer, so that saving it takes only a small share of a core.
func (l *ledger) saveSoon() {
	if l.changed = true; l.due == nil && l.path != "" {
		l.due = time.AfterFunc(max(saveDelay, 20*l.saveTook), l.save)
	}
}

// save writes the counts if one has been set. It works on a copy, since each job that ends needs the lock.
func (l *ledger) save() {
	l.saving.Lock()
	defer l.saving.Unlock()
	l.mu.Lock()
	if l.path == "" || !l.changed {
		l.mu.Unlock()
		return
	}
	old, young := maps.Clone(l.counts.old), maps.Clone(l.counts.young)
	l.changed = false
	l.mu.Unlock()

	began := time.Now()
	err := l.write(old, young)
	// A command may run where no instance ever has, and then there is no folder.
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		l.warn.Do(func() {
			l.logger.Warn("cannot keep the counts of attempts; after a restart, each defer may count as one",
				"reason", err.Error())
		})
	}

	l.mu.Lock()
	defer l.mu.Unlock()
	if l.due != nil {
		l.due.Stop()
	}
	if l.due, l.saveTook = nil, time.Since(began); l.changed {
		l.saveSoon()
	} else {
		l.changed = err != nil // for Close to try again
	}
}

// write replaces the file, with the oldest counts first.
func (l *ledger) write(generations ...map[uint64]entry[count]) error {
	var saved []savedCount
	for _, generation := range generations {
		for id, e := range generation {
			saved = append(saved, savedCount{id, e.value.attempts, e.value.reserves, e.identity})
		}
	}
	data, err := json.Marshal(saved)
	if err != nil {
		return err
	}
	file, err := os.CreateTemp(filepath.Dir(l.path), filepath.Base(l.path)+".*")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	giveToOwnerOfFolder(file)
	_, err = file.Write(data)
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), l.path)
}
