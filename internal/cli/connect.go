package cli

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/beanrow/beanrow/config"
	"github.com/beanrow/beanrow/internal/app"
	"github.com/beanrow/beanrow/internal/control"
	"github.com/beanrow/beanrow/internal/state"
)

// connect finds the running instance that a command is meant for.
func connect(cmd *cobra.Command) (*control.Client, error) {
	cfg, unreadable := globals(cmd)
	if unreadable != nil {
		// A file that is broken or gone must not cut an operator off from the instance that runs it.
		var err error
		if cfg, err = config.Globals("", cmd.Flags()); err != nil {
			return nil, err
		}
		cfg.Path, cfg.Name = configPath(cmd), ""
	}
	client, err := connectTo(cmd, cfg)
	if errors.Is(err, control.ErrNotRunning) && cfg.StateDir == "" {
		return nil, cmp.Or(unreadable, err)
	}
	return client, err
}

// connectTo finds the instance of a configuration. Where that has no file, one that runs a likely file is preferred.
func connectTo(cmd *cobra.Command, cfg *config.Config, likely ...string) (*control.Client, error) {
	if dir, given := state.Given(cfg); given {
		// STATE_DIRECTORY may be that of another service, such as the agent that runs a deploy.
		if client, err := control.Connect(cmd.Context(), dir); cfg.StateDir != "" || !errors.Is(err, control.ErrNotRunning) {
			return client, err
		}
	}
	if cfg.Path == "" {
		return connectToOnly(cmd, likely)
	}
	return connectByFile(cmd, cfg)
}

// connectByFile finds the instance that runs a file, or else one of the same name.
func connectByFile(cmd *cobra.Command, cfg *config.Config) (*control.Client, error) {
	var namesake *control.Client
	var refusal error
	for _, dir := range state.Usual() {
		client, err := control.Connect(cmd.Context(), dir)
		switch {
		case errors.Is(err, control.ErrNotRunning):
		case err != nil:
			if base := filepath.Base(string(dir)); base == cfg.Name || base == "beanrow" {
				refusal = cmp.Or(refusal, err)
			}
		case app.SameFile(client.Instance.Config, absolute(cfg.Path)):
			return client, nil
		case client.Instance.Name == cfg.Name:
			namesake = cmp.Or(namesake, client)
		}
	}
	if namesake == nil {
		return nil, cmp.Or(refusal, fmt.Errorf(`%w for %s; start it with "beanrow run", or name its --state-dir`,
			control.ErrNotRunning, cfg.Path))
	}
	if other := namesake.Instance.Config; other != "" {
		warn(cmd, fmt.Sprintf("the instance named %q runs %s, not %s", cfg.Name, other, cfg.Path))
	}
	return namesake, nil
}

// connectToOnly is for a folder without a configuration.
func connectToOnly(cmd *cobra.Command, likely []string) (*control.Client, error) {
	var found []*control.Client
	var choices []string
	var refusal error
	for _, dir := range state.Usual() {
		client, err := control.Connect(cmd.Context(), dir)
		if err == nil {
			found, choices = append(found, client), append(choices, "--state-dir "+config.Quote(string(dir)))
		} else if !errors.Is(err, control.ErrNotRunning) {
			refusal = cmp.Or(refusal, err)
		}
	}
	for _, path := range likely {
		for _, client := range found {
			if app.SameFile(client.Instance.Config, absolute(path)) {
				return client, nil
			}
		}
	}
	switch len(choices) {
	case 0:
		return nil, cmp.Or(refusal, fmt.Errorf(`%w; start it with "beanrow run", or name its --state-dir`,
			control.ErrNotRunning))
	case 1:
		return found[0], nil
	}
	return nil, control.Usagef("several instances are running; name the file with -c, or choose one of:\n  %s",
		strings.Join(choices, "\n  "))
}
