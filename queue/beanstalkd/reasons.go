package beanstalkd

import (
	"bufio"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"syscall"

	"github.com/tidwall/gjson"

	"github.com/beanrow/beanrow/queue"
)

// A reason file is rotated at this size, and one older file is kept.
const reasonFileSize = 4 << 20

// reasonFile says why jobs were buried, which the server does not store. It outlasts this process, and is shared with
// the commands that work on the server directly. Losing it loses no job, so it is not synced.
type reasonFile struct {
	path   string
	logger *slog.Logger
	warn   sync.Once

	mu     sync.Mutex
	known  map[uint64][]byte // lines by id, read when a buried job is first looked at
	older  fs.FileInfo       // as it was when known was read
	offset int64             // how much of the newer file is in known
}

// burial is one line of the file.
type burial struct {
	ID       uint64 `json:"id"`
	Tube     string `json:"tube"`
	Reserves int    `json:"reserves"` // tells this burial from a later one by another program
	identity
	queue.Failure
}

// KeepReasonsIn makes the reasons for buried jobs, and the corrections to attempts, last in files in dir. Call it
// before the Queue is used.
func (q *Queue) KeepReasonsIn(dir string) {
	server := crc32.ChecksumIEEE([]byte(q.address))
	q.reasons = &reasonFile{path: filepath.Join(dir, fmt.Sprintf("reasons-%08x.jsonl", server)), logger: q.logger}
	q.ledger.path = filepath.Join(dir, fmt.Sprintf("attempts-%08x.json", server))
	q.ledger.logger = q.logger
}

// noteBurial records why a job is buried.
func (q *Queue) noteBurial(job sighting, failure queue.Failure) {
	q.ledger.setFailure(job, failure)
	if f := q.reasons; f != nil && failure != (queue.Failure{}) {
		if err := f.add(burial{job.id, job.tube, job.reserves, identityOf(job), failure}); err != nil {
			f.warn.Do(func() { f.logger.Warn("cannot keep the reasons for buried jobs", "reason", err.Error()) })
		}
	}
}

// failureOf returns why a job's last run failed, if that is known.
func (q *Queue) failureOf(job sighting) queue.Failure {
	switch {
	case job.reserves == 0:
		return queue.Failure{}
	case q.reasons != nil && job.state == queue.Buried:
		return q.reasons.find(job)
	}
	return q.ledger.failure(job)
}

func (f *reasonFile) add(b burial) error {
	line, err := json.Marshal(b)
	if err != nil {
		return err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	file, err := os.OpenFile(f.path, os.O_WRONLY|os.O_APPEND|os.O_CREATE|syscall.O_NOFOLLOW, 0o600)
	if err != nil {
		return err
	}
	defer file.Close()
	giveToOwnerOfFolder(file)
	// The first newline ends a line that a crash or a full disk has cut short.
	if _, err := fmt.Fprintf(file, "\n%s\n", line); err != nil {
		return err
	}
	if size, _ := file.Seek(0, io.SeekCurrent); size >= reasonFileSize {
		return os.Rename(f.path, f.path+".1")
	}
	return nil
}

// giveToOwnerOfFolder keeps a command that root runs from leaving a file that the instance's user cannot use.
func giveToOwnerOfFolder(file *os.File) {
	if dir, err := os.Stat(filepath.Dir(file.Name())); err == nil && os.Geteuid() == 0 {
		_ = file.Chown(int(dir.Sys().(*syscall.Stat_t).Uid), -1)
	}
}

// refresh reads what has been added since the last call.
func (f *reasonFile) refresh() {
	f.mu.Lock()
	defer f.mu.Unlock()
	// Each rotation makes another file the older one.
	older, _ := os.Stat(f.path + ".1")
	if f.known == nil || older != nil && (f.older == nil || !older.ModTime().Equal(f.older.ModTime())) {
		f.known, f.older, f.offset = map[uint64][]byte{}, older, 0
		f.read(f.path+".1", 0)
	}
	f.offset = f.read(f.path, f.offset)
}

// read takes in the whole lines after an offset, and returns where they end.
func (f *reasonFile) read(path string, offset int64) int64 {
	file, err := os.Open(path)
	if err != nil {
		return 0
	}
	defer file.Close()
	for lines := bufio.NewReader(io.NewSectionReader(file, offset, 2*reasonFileSize)); ; {
		line, err := lines.ReadBytes('\n')
		if err != nil {
			return offset
		}
		if offset += int64(len(line)); len(line) > 1 {
			f.known[gjson.GetBytes(line, "id").Uint()] = line // decoding them all would slow down a look at one
		}
	}
}

func (f *reasonFile) find(job sighting) queue.Failure {
	f.mu.Lock()
	defer f.mu.Unlock()
	var b burial
	if json.Unmarshal(f.known[job.id], &b) == nil && b.Tube == job.tube && b.Reserves == job.reserves && b.is(job) {
		return b.Failure
	}
	return queue.Failure{}
}
