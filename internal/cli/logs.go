package cli

import (
	"encoding/json"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/beanrow/beanrow/internal/logs"
)

func logsCommand() *cobra.Command {
	var filter logs.Filter
	var asJSON bool
	cmd := &cobra.Command{
		Use: "logs [POOL...]", Short: "Show the recent log, and worker output", ValidArgsFunction: completePools,
		RunE: func(cmd *cobra.Command, pools []string) error {
			client, err := connect(cmd)
			if err != nil {
				return err
			}
			if filter.Pools = pools; filter.Job != "" && !cmd.Flag("lines").Changed {
				filter.Lines = -1
			}
			return client.Logs(cmd.Context(), filter, func(entry logs.Entry) error {
				if asJSON {
					return json.NewEncoder(cmd.OutOrStdout()).Encode(entry)
				}
				_, err := fmt.Fprintln(cmd.OutOrStdout(), entry)
				return err
			})
		},
	}
	cmd.Flags().BoolVarP(&filter.Follow, "follow", "f", false, "go on with new lines")
	cmd.Flags().StringVar(&filter.Job, "job", "", "only the lines of the job with this `id`")
	cmd.Flags().IntVarP(&filter.Lines, "lines", "n", 100, "how many recent lines to start with; -1 for all that are held")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one JSON object a line")
	return cmd
}
