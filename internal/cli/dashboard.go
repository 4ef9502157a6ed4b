package cli

import (
	"crypto/rand"
	"fmt"
	"log/slog"
	"net"
	"os/signal"
	"strconv"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/beanrow/beanrow/internal/control"
	"github.com/beanrow/beanrow/internal/dashboard"
)

func dashboardCommand() *cobra.Command {
	var port uint16
	cmd := &cobra.Command{
		Use:   "dashboard",
		Short: "Print the link to the web dashboard",
		Long: "Print the link to the web dashboard. Whoever has the link can read jobs and control the pools.\n\n" +
			"Where http.listen is off, or with --port, this command serves the page itself on 127.0.0.1 until it is\n" +
			"interrupted, and the link ends with it.",
		Example: "  beanrow dashboard\n  ssh -t -L 8000:127.0.0.1:8000 HOST beanrow dashboard --port 8000",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			client, err := connect(cmd)
			if err != nil {
				return err
			}
			var link string
			if !cmd.Flag("port").Changed {
				if link, err = client.Link(cmd.Context()); err != nil {
					return err
				}
			}
			if link == "" {
				return serveDashboard(cmd, client, port)
			}
			fmt.Fprintln(cmd.OutOrStdout(), link)
			return nil
		},
	}
	cmd.Flags().Uint16Var(&port, "port", 0, "serve the page from this command, on this `port` (default a free one)")
	return cmd
}

func serveDashboard(cmd *cobra.Command, client *control.Client, port uint16) error {
	listener, err := dashboard.Listen(net.JoinHostPort("127.0.0.1", strconv.Itoa(int(port))), "--port")
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(cmd.Context(), syscall.SIGINT, syscall.SIGTERM)
	defer stop()
	// Not the instance's token: an open tab goes on sending it to whichever program gets this port next.
	token := rand.Text()
	server := dashboard.NewServer(dashboard.Options{
		API: dashboard.Proxy(client), Token: func() string { return token }, Log: slog.Default(),
	})
	go server.Serve(listener) //nolint:errcheck // it ends only when it is closed
	fmt.Fprintln(cmd.OutOrStdout(), dashboard.Link(dashboard.Address(listener), token))
	fmt.Fprintln(cmd.ErrOrStderr(), "Serving the dashboard until Ctrl-C. With http.listen, beanrow itself serves it.")
	<-ctx.Done()
	return server.Close()
}
