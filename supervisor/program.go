package supervisor

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/beanrow/beanrow/config"
	"github.com/beanrow/beanrow/runner"
)

// program is a config.Process with its directory, user and env files looked up.
type program struct {
	config.Process
	dir  string // without symlinks
	user *runner.User
	env  map[string]string // all but Process.Env, which may differ by slot
}

func resolve(process config.Process, inherited []string) (p *program, err error) {
	p = &program{Process: process, env: map[string]string{}}
	if p.dir, err = filepath.EvalSymlinks(process.Directory); err != nil {
		return nil, fmt.Errorf("cannot use the directory %s: %w", process.Directory, err)
	}
	if info, err := os.Stat(p.dir); err != nil || !info.IsDir() {
		return nil, fmt.Errorf("%s is not a directory", process.Directory)
	}
	for _, entry := range inherited {
		name, value, _ := strings.Cut(entry, "=")
		p.env[name] = value
	}
	p.env["PWD"] = p.dir
	if process.User != "" {
		if p.user, err = runner.LookupUser(process.User); err != nil {
			return nil, err
		}
		p.env["HOME"], p.env["USER"], p.env["LOGNAME"] = p.user.Home, p.user.Name, p.user.Name
	}
	fromFiles, err := process.ReadEnvFiles()
	if err != nil {
		return nil, err
	}
	maps.Copy(p.env, fromFiles)
	return p, nil
}

// spec says how to run a command in a slot, with beanrow's own variables on top of the user's.
func (p *program) spec(command []config.Template, slot int, variables map[string]string) runner.Spec {
	spec := runner.Spec{Dir: p.dir, User: p.user, Umask: p.Umask}
	for _, word := range command {
		spec.Argv = append(spec.Argv, p.pin(word.For(slot)))
	}
	env := maps.Clone(p.env)
	for name, value := range p.Env {
		env[name] = value.For(slot)
	}
	for _, name := range jobVariables {
		delete(env, name) // left by a beanrow that runs this one
	}
	maps.Copy(env, variables)
	for _, name := range slices.Sorted(maps.Keys(env)) {
		spec.Env = append(spec.Env, name+"="+env[name])
	}
	return spec
}

// pin keeps a path such as /srv/current/artisan in this release after the symlink has moved on.
func (p *program) pin(word string) string {
	if rest, within := strings.CutPrefix(word, p.Directory+"/"); within {
		return p.dir + "/" + rest
	}
	return word
}

func poolVariables(cfg *config.Pool, slot int) map[string]string {
	return map[string]string{
		"BEANROW_POOL": cfg.Name, "BEANROW_SLOT": strconv.Itoa(cfg.FirstSlot + slot), "BEANROW_MODE": string(cfg.Mode),
	}
}

// Preflight reports why a process could not be started on this machine just now.
func Preflight(process config.Process, inherited []string) error {
	program, err := resolve(process, inherited)
	if err == nil {
		_, err = runner.Find(program.spec(process.Command, 0, nil))
	}
	return err
}
