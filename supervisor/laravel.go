package supervisor

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/beanrow/beanrow/config"
	"github.com/beanrow/beanrow/runner"
	"github.com/beanrow/beanrow/sdk/php"
	"github.com/beanrow/beanrow/supervisor/policy"
)

// laravelMode runs an app's own queue:work through the bridge in sdk/php/laravel.
//
// PHP reads the bridge from stdin, so there is no file that the pool's user could fail to read or that another could
// change, and a program that a job starts finds stdin at its end. The bridge says "next" on descriptor 3 and reads
// its jobs from descriptor 4. All else goes to descriptor 5, where it need not wake beanrow: the words in laravelRun,
// and notices, which also come while it holds no job.
type laravelMode struct{ streamMode }

const laravelHint = `laravel mode runs a command such as "php artisan queue:work"; another program needs "mode: daemon"`

// bridge is what a worker has learnt from descriptor 5. It is guarded by the pool's lock.
type bridge struct {
	settings laravelSettings
	err      error  // why the settings cannot be used
	words    []byte // lines about the job, which its run has yet to hear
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

func seconds(n float64) time.Duration {
	const longest = 1e9
	return time.Duration(min(n, longest) * float64(time.Second))
}

func (laravelMode) traits() traits { return traits{resident: true, shared: true} }

func (laravelMode) after(exit runner.Exit, _ *config.Pool) (clean, again bool) {
	const overMemory = 12 // --memory
	return exit.Code == 0 || exit.Code == overMemory, true
}

func (laravelMode) start(w *worker) (err error) {
	if w.spec.Argv, err = bridged(w.spec.Argv, w.spec.Dir); err != nil {
		return err
	}
	var unfinished []byte
	w.bridge, w.spec.Input = &bridge{}, php.Bridge()
	w.spec.Replies = func(chunk []byte) {
		unfinished = append(unfinished, chunk...)
		whole := bytes.LastIndexByte(unfinished, '\n') + 1
		for line := range bytes.Lines(unfinished[:whole]) {
			if line[0] == '{' {
				w.takeNotice(line)
			} else {
				w.keepWord(line)
			}
		}
		unfinished = slices.Delete(unfinished, 0, whole)
	}
	return w.spawn(runner.Script)
}

// bridged turns "php FLAGS artisan ARGS" into a command that runs the script on stdin, with artisan as its argument.
func bridged(argv []string, dir string) ([]string, error) {
	work := slices.Index(argv, "queue:work")
	if work < 1 {
		return nil, errors.New(`the command has no word "queue:work"; ` + laravelHint)
	}
	script := slices.IndexFunc(argv[:work], func(word string) bool { return filepath.Base(word) == "artisan" })
	if script < 0 {
		script = work - 1
	}
	path := argv[script]
	if !filepath.IsAbs(path) {
		path = filepath.Join(dir, path)
	}
	if _, err := os.Stat(path); err != nil {
		return nil, fmt.Errorf(`cannot find artisan: %w; set the pool's "directory" to the app's folder`, err)
	}
	interpreter := slices.Clone(argv[:script])
	if script > 0 && argv[script-1] == "-f" {
		interpreter = interpreter[:script-1]
	}
	if !slices.ContainsFunc(interpreter, func(word string) bool { return strings.Contains(filepath.Base(word), "php") }) {
		interpreter = append(interpreter, "php") // as artisan's #! line would
	}
	return slices.Concat(interpreter, []string{"--"}, argv[script:]), nil
}

func (laravelMode) boot(w *worker) error {
	line, err := w.firstLine(laravelHint)
	if err != nil {
		return err
	}
	if word, refusal := policy.CutWord(line); string(word) != "next" {
		return errors.New(policy.OneLine(string(refusal)))
	}
	w.process.Load().SyncOutput()
	p := w.slot.pool
	p.mu.Lock()
	defer p.mu.Unlock()
	return w.bridge.err
}

// keepWord takes the lock itself.
func (w *worker) keepWord(line []byte) {
	w.slot.pool.mu.Lock()
	defer w.slot.pool.mu.Unlock()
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
