package supervisor

import (
	"errors"
	"fmt"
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
	w.bridge, w.spec.Input, w.spec.Replies = &bridge{}, php.Bridge(), w.overhear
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
