package beanstalkd

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
)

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
}

// save writes the counts to the file, the oldest first, if one has been set.
func (l *ledger) save() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.path == "" || !l.changed {
		return nil
	}
	var saved []savedCount
	for _, generation := range []map[uint64]entry[count]{l.counts.old, l.counts.young} {
		for id, e := range generation {
			saved = append(saved, savedCount{id, e.value.attempts, e.value.reserves, e.identity})
		}
	}
	data, err := json.Marshal(saved)
	if err != nil {
		return err
	}
	file, err := os.CreateTemp(filepath.Dir(l.path), "attempts-*")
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
