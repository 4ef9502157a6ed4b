package cli

import (
	"errors"
	"fmt"
	"io/fs"

	"github.com/spf13/cobra"

	"github.com/beanrow/beanrow/config"
	"github.com/beanrow/beanrow/config/starter"
	"github.com/beanrow/beanrow/config/supervisord"
	"github.com/beanrow/beanrow/internal/control"
)

// nextSteps says what to do with a new file, by the mode of its pool.
var nextSteps = map[config.Mode]string{
	config.Exec:    `Start it with "beanrow run%[1]s". Then, in another terminal: beanrow put%[1]s hello world`,
	config.Laravel: `It runs this Laravel app's queue:work in laravel mode. Start it with "beanrow run%s".`,
	config.Daemon: "It runs this Laravel app's queue:work in daemon mode, because laravel mode needs a beanstalkd or\n" +
		`Redis connection. Start it with "beanrow run%s".`,
}

func initCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "init",
		Short: "Write a first workers.yaml for the project in this folder",
		Long: "Write a first workers.yaml for the project in this folder. It runs as it is.\n\n" +
			"In a Laravel app, it runs queue:work. A file that exists is never overwritten.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			path, flag := configPath(cmd), ""
			if supervisord.Is(path) {
				return control.Usagef("%s would be read as a supervisord file; give a name that ends in .yaml", path)
			}
			project, err := starter.Write(path)
			if errors.Is(err, fs.ErrExist) {
				return fmt.Errorf("%s already exists and is left as it is; edit it, or name another file with -c", path)
			} else if err != nil {
				return err
			}
			if path != defaultFile {
				flag = " -c " + config.Quote(path)
			}
			fmt.Fprintf(cmd.OutOrStdout(), "Wrote %s for %q.\n%s\n", path, project.Name,
				fmt.Sprintf(nextSteps[project.Mode], flag))
			return nil
		},
	}
}
