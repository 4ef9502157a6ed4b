package supervisor

import (
	"bytes"
	"encoding/json"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/beanrow/beanrow/config"
	"github.com/beanrow/beanrow/supervisor/policy"
)

// bridge is what a worker has learnt from descriptor 5. It is guarded by the pool's lock.
type bridge struct {
	settings laravelSettings
	err      error  // why the settings cannot be used
	words    []byte // lines about the job, which its run has yet to hear

	unfinished []byte // the start of a line; it belongs to overhear, and needs no lock
}

// notice is one line of JSON. The first has only the settings; each later one says which jobs the worker wants now.
type notice struct {
	Settings *laravelSettings
	Tubes    []string
	Paused   string
}

// laravelSettings come from the app's configuration and the command's flags. Times are in seconds.
type laravelSettings struct {
	URL     string // may hold a password
	Tubes   []string
	Timeout float64
	Rest    float64
	MaxJobs int
	MaxTime float64
}

// bridgeWords start the lines about a job. laravelRun says what they mean.
var bridgeWords = []string{"done", "retry", "bury", "release", "failed", "pass", "take", "timeout", "fatal"}

// maxUnheard bounds what is kept of descriptor 5, which a program that a job has started can write to as well.
const maxUnheard = 1 << 20

// overhear takes what arrives on descriptor 5, and ignores lines that are not the bridge's.
func (w *worker) overhear(chunk []byte) {
	w.bridge.unfinished = append(w.bridge.unfinished, chunk...)
	text := w.bridge.unfinished
	whole := bytes.LastIndexByte(text, '\n') + 1
	for line := range bytes.Lines(text[:whole]) {
		if word, _ := policy.CutWord(line); slices.Contains(bridgeWords, string(word)) {
			w.keepWord(line)
		} else if line[0] == '{' {
			w.takeNotice(line)
		}
	}
	w.bridge.unfinished = slices.Delete(text[:min(len(text), whole+maxUnheard)], 0, whole)
}

// keepWord takes the lock itself.
func (w *worker) keepWord(line []byte) {
	w.slot.pool.mu.Lock()
	defer w.slot.pool.mu.Unlock()
	if len(w.bridge.words) > maxUnheard {
		w.bridge.words = nil // the last verdict counts
	}
	w.bridge.words = append(w.bridge.words, line...)
}

// takeWords takes the lock itself.
func (w *worker) takeWords() (words []byte) {
	w.slot.pool.mu.Lock()
	defer w.slot.pool.mu.Unlock()
	words, w.bridge.words = w.bridge.words, nil
	return words
}

// takeNotice takes the lock itself. The bridge writes a notice before the line that depends on it, so whoever has read
// that line and then synced the worker's output has seen its effect.
func (w *worker) takeNotice(line []byte) {
	var n notice
	if json.Unmarshal(line, &n) != nil {
		return
	}
	p := w.slot.pool
	if n.Settings != nil {
		source, err := p.supervisor.laravelSource(n.Settings)
		p.update(func() { w.source, w.bridge.settings, w.bridge.err = source, *n.Settings, err })
		return
	}
	p.update(func() {
		if w.source == nil {
			return
		}
		was := p.resting()
		if w.resting = n.Paused; w.resting == "" {
			w.source = w.source.narrow(n.Tubes)
		}
		switch now := p.resting(); {
		case was == "" && now != "":
			p.note(slog.LevelInfo, "the app takes no jobs for now", "reason", now)
		case was != "" && now == "":
			p.note(slog.LevelInfo, "the app takes jobs again")
		}
	})
}

func (s *Supervisor) laravelSource(settings *laravelSettings) (*source, error) {
	address, err := config.ParseSource(settings.URL, settings.Tubes)
	if err != nil {
		return nil, fmt.Errorf("cannot use the app's queue connection: %w", err)
	}
	broker, err := s.Open(address)
	if err != nil {
		return nil, err
	}
	own := config.BundledSource()
	if bundled, _ := s.Open(own); bundled == broker {
		address = own
	}
	return &source{broker: broker, name: address.String(), tubes: settings.Tubes}, nil
}

// wearsOut reports whether Laravel will soon end the worker for --max-jobs or --max-time. The bridge may be nil.
func (b *bridge) wearsOut(wear policy.Wear, bootTime time.Duration) bool {
	if b == nil {
		return false
	}
	limits := config.Pool{MaxJobs: b.settings.MaxJobs, MaxTime: seconds(b.settings.MaxTime)}
	return policy.BootAhead(wear, &limits, bootTime)
}
