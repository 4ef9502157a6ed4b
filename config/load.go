package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/pflag"
	"github.com/spf13/viper"
	"go.yaml.in/yaml/v3"

	"github.com/beanrow/beanrow/config/internal/text"
)

// Load reads a workers.yaml. A global setting comes from its flag, else its BEANROW_* variable, else the file. The
// flags may be nil, or only some of those that AddFlags defines. The error is a Problems for mistakes, and matches
// fs.ErrNotExist where the file is missing.
func Load(path string, flags *pflag.FlagSet) (*Config, error) {
	root, err := readDocument(path)
	if err != nil {
		return nil, err
	}
	return Decode(path, root, flags)
}

// Globals is Load for commands that only look for the running instance or its queue. Only a mistake in the name, the
// state directory or the queue's address is an error. A pool is left out where its tubes or queue are unreadable, and
// its other keys are not to be relied on. An empty path means no file.
func Globals(path string, flags *pflag.FlagSet) (*Config, error) {
	root := &yaml.Node{Kind: yaml.MappingNode}
	if path != "" {
		var err error
		if root, err = readDocument(path); err != nil {
			return nil, err
		}
	}
	return DecodeGlobals(path, root, flags)
}

// Decode is Load for a document that is already parsed, or that was converted from another format.
func Decode(path string, root *yaml.Node, flags *pflag.FlagSet) (*Config, error) {
	config, l := decode(path, root, flags)
	if len(l.mistakes) > 0 {
		return nil, l.problems()
	}
	config.Warnings = l.sorted(l.warnings)
	return config, nil
}

// DecodeGlobals is to Globals what Decode is to Load.
func DecodeGlobals(path string, root *yaml.Node, flags *pflag.FlagSet) (*Config, error) {
	config, l := decode(path, root, flags)
	config.Pools = slices.DeleteFunc(config.Pools, func(p Pool) bool {
		return l.failed(label("pool", p.Name), "mode", "tubes", "queue")
	})
	l.mistakes = slices.DeleteFunc(l.mistakes, func(m mistake) bool {
		return m.owner != "" || !slices.Contains([]string{"name", "state_dir", "queue", "queue.url"}, m.path) &&
			find(redisKeys(), strings.TrimPrefix(m.path, "queue.")) == nil
	})
	if len(l.mistakes) > 0 {
		return nil, l.problems()
	}
	return config, nil
}

type missingFile string

func (path missingFile) Error() string {
	return fmt.Sprintf(`%s does not exist; write one with "beanrow init", or name another file with -c`, string(path))
}

func (missingFile) Unwrap() error { return fs.ErrNotExist }

func readDocument(path string) (*yaml.Node, error) {
	content, err := text.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, missingFile(path)
	} else if err != nil {
		return nil, err
	}
	root, problem := parseDocument(path, content, new(int))
	if problem != nil {
		return nil, Problems{*problem}
	}
	return root, nil
}

// loader collects what one load finds.
type loader struct {
	layers   *viper.Viper
	files    []string // in the order read
	mistakes []mistake
	faulty   map[[2]string]bool // by owner and key
	unknown  map[Problem]bool   // the keys that have been reported as such
	warnings []Problem

	fromVariables int // bytes
}

// mistake is a Problem with the key that it is about.
type mistake struct {
	Problem
	owner, path string
}

func decode(path string, root *yaml.Node, flags *pflag.FlagSet) (*Config, *loader) {
	l := &loader{layers: viper.New(), faulty: map[[2]string]bool{}, unknown: map[Problem]bool{}}
	config, parts := &Config{Path: path}, &parts{}
	top := l.open(path, root)
	keys := topKeys(config, parts)
	top.preset(keys)
	top.decodeKeys(keys)
	l.applyGlobals(keys, flags, top.given)
	config.Queue.Source = config.Queue.withRedisKeys(top.given)

	_, config.Named = top.given["name"]
	_, config.Queue.Selected = top.given["queue"]
	if config.Queue.MaxMemory == 0 {
		config.Queue.MaxMemory = usableMemory() / 2
	}
	pools, schedules := named("pool", parts.pools), named("schedule", parts.schedules)
	defaults := parts.checkDefaults(len(pools) + len(schedules))
	for _, entry := range pools {
		config.Pools = append(config.Pools, decodePool(entry, defaults, config.Queue.Source))
	}
	for _, entry := range schedules {
		config.Schedules = append(config.Schedules, decodeSchedule(entry, defaults, config.OutsideFleet()))
	}
	for _, section := range parts.alerts {
		config.Alerts = decodeAlerts(section, defaults)
	}
	config.checkWhole(top, pools)
	return config, l
}

// open returns the top of a file.
func (l *loader) open(path string, root *yaml.Node) value {
	l.files = append(l.files, path)
	v := value{loader: l, node: root, file: path, line: root.Line, given: map[string]value{}}
	var err error
	v.dir, err = filepath.Abs(filepath.Dir(path))
	v.fail(err)
	return v
}

// preset stores the defaults of a table.
func (v value) preset(keys []key) {
	for _, k := range keys {
		if k.preset != "" {
			v.at(&yaml.Node{Kind: yaml.ScalarNode, Value: k.preset}, 0).decode(k.kind)
		}
		v.preset(k.kind.keys)
	}
}

func (l *loader) record(m mistake) {
	top, _, _ := strings.Cut(m.path, ".")
	l.mistakes, l.faulty[[2]string{m.owner, top}] = append(l.mistakes, m), true
}

// failed reports whether one of an owner's keys has a mistake, so that a rule about it would only repeat that.
func (l *loader) failed(owner string, keys ...string) bool {
	return slices.ContainsFunc(keys, func(key string) bool {
		return l.faulty[[2]string{owner, key}] || l.faulty[[2]string{"defaults", key}]
	})
}

func (l *loader) problems() Problems {
	problems := make(Problems, len(l.mistakes))
	for i, m := range l.mistakes {
		problems[i] = m.Problem
	}
	return Problems(l.sorted(problems)).Shorten()
}

// sorted puts problems in file order and drops repeats.
func (l *loader) sorted(problems []Problem) []Problem {
	byFile := text.FileOrder(l.files)
	slices.SortFunc(problems, func(a, b Problem) int {
		return cmp.Or(byFile(a.File, b.File), a.Line-b.Line, strings.Compare(a.Message, b.Message))
	})
	return slices.Compact(problems)
}
