package cli

import (
	"github.com/spf13/cobra"

	"github.com/beanrow/beanrow/config"
)

func schemaCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "schema",
		Short:   "Print the JSON Schema of workers.yaml, for editors",
		Example: "  beanrow schema > workers.schema.json",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			document, err := config.Schema()
			if err == nil {
				_, err = cmd.OutOrStdout().Write(document)
			}
			return err
		},
	}
}
