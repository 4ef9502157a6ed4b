package cli

import (
	"github.com/spf13/cobra"

	"github.com/beanrow/beanrow/config/supervisord"
)

func importCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "import FILE",
		Short: "Print the workers.yaml that means the same as a supervisord file",
		Long: "Print the workers.yaml that means the same as a supervisord file and the files that it includes.\n\n" +
			"Each directive that is misspelt or has no equal gets a warning on standard error.",
		Example: "  beanrow import /etc/supervisor/conf.d/shop.conf > workers.yaml",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			document, warnings, err := supervisord.Import(args[0])
			if err != nil {
				return asUsage(err)
			}
			for _, warning := range warnings {
				warn(cmd, warning.Error())
			}
			_, err = cmd.OutOrStdout().Write(document)
			return err
		},
	}
}
