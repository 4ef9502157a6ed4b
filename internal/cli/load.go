package cli

import (
	"errors"
	"io/fs"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/beanrow/beanrow/config"
	"github.com/beanrow/beanrow/config/supervisord"
)

const defaultFile = "workers.yaml"

func configPath(cmd *cobra.Command) string { return cmd.Flag("config").Value.String() }

// load reads a whole configuration of either kind.
func load(cmd *cobra.Command, path string) (*config.Config, error) {
	read := config.Load
	if supervisord.Is(path) {
		read = supervisord.Load
	}
	cfg, err := read(path, cmd.Flags())
	return cfg, asUsage(err)
}

// globals reads what a command needs to find an instance or a queue. Without a file, its result has no Path.
func globals(cmd *cobra.Command) (*config.Config, error) {
	read, path := config.Globals, configPath(cmd)
	if supervisord.Is(path) {
		read = supervisord.Globals
	}
	cfg, err := read(path, cmd.Flags())
	if errors.Is(err, fs.ErrNotExist) && !cmd.Flag("config").Changed {
		cfg, err = config.Globals("", cmd.Flags())
	}
	return cfg, asUsage(err)
}

// absolute keeps symlinks, so that the path follows a deploy.
func absolute(path string) string {
	if full, err := filepath.Abs(path); err == nil {
		return full
	}
	return path
}
