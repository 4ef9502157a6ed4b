package config

import (
	"strings"

	"github.com/spf13/pflag"
	"go.yaml.in/yaml/v3"
)

// AddFlags defines a flag for each global setting.
func AddFlags(flags *pflag.FlagSet) {
	eachGlobal(topKeys(new(Config), new(parts)), "", func(k key, _ string) {
		flags.String(k.flag, k.preset, k.usage)
	})
}

// eachGlobal visits the keys that have a flag.
func eachGlobal(keys []key, prefix string, visit func(k key, path string)) {
	for _, k := range keys {
		if k.flag != "" {
			visit(k, prefix+k.name)
		}
		eachGlobal(k.kind.keys, prefix+k.name+".", visit)
	}
}

func (k key) variable() string {
	return "BEANROW_" + strings.ToUpper(strings.ReplaceAll(k.flag, "-", "_"))
}

// applyGlobals stores each global setting from the highest layer that has it. Variables are bound one by one, because
// a worker that runs beanrow has other BEANROW_* variables that are no settings.
func (l *loader) applyGlobals(keys []key, flags *pflag.FlagSet, given map[string]value) {
	eachGlobal(keys, "", func(k key, path string) {
		origin := k.variable()
		l.layers.MustBindEnv(k.flag, origin)
		if flags != nil && flags.Changed(k.flag) {
			origin = "--" + k.flag
			_ = l.layers.BindPFlag(k.flag, flags.Lookup(k.flag)) // fails only for a nil flag
		}
		switch setting := l.layers.Get(k.flag).(type) {
		case value:
			setting.decode(k.kind)
		case string:
			// The origin has no folder in it, so a relative path starts at the working directory.
			override := l.open(origin, &yaml.Node{Kind: yaml.ScalarNode, Value: setting})
			override.path, override.verbatim = path, true
			override.decode(k.kind)
			top, _, _ := strings.Cut(path, ".")
			given[top] = override
		}
	})
}
