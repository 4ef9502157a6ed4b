package cli

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/beanrow/beanrow/sdk/php"
)

func sdkCommand() *cobra.Command {
	return &cobra.Command{
		Use: "sdk php", Short: "Print the PHP worker library", Example: "  beanrow sdk php > beanrow.php",
		ValidArgs: []string{"php"}, Args: cobra.MatchAll(cobra.ExactArgs(1), cobra.OnlyValidArgs),
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, err := io.WriteString(cmd.OutOrStdout(), php.Library)
			return err
		},
	}
}
