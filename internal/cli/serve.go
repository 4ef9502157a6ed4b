package cli

import (
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"os/signal"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/coreos/go-systemd/v22/activation"
	"github.com/coreos/go-systemd/v22/daemon"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"go.yaml.in/yaml/v3"

	"github.com/beanrow/beanrow/config"
	"github.com/beanrow/beanrow/internal/app"
	"github.com/beanrow/beanrow/internal/control"
	"github.com/beanrow/beanrow/internal/guardian"
	"github.com/beanrow/beanrow/queue/bundled"
	"github.com/beanrow/beanrow/queue/server"
	"github.com/beanrow/beanrow/runner"
)

// serveFlags are beanstalkd's.
type serveFlags struct {
	host, dir, user          string
	port                     uint16
	fsync                    *time.Duration // by the last of -f and -F
	maxJobSize, segmentSize  uint64
	verbosity                int
	printVersion, deprecated bool
}

func serveCommand() *cobra.Command {
	var f serveFlags
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run the bundled queue alone, in place of beanstalkd",
		Long: "Run the bundled queue alone, in the foreground, with beanstalkd's protocol and flags.\n\n" +
			"Unlike beanstalkd, it listens on loopback and keeps each job on disk unless told otherwise. It uses the\n" +
			"sockets that systemd passes, if there are any. USR1 makes it refuse puts.",
		Example: "  beanrow serve -l 0.0.0.0 -p 11300 -b /var/lib/beanrow/shop",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if f.printVersion {
				versionCommand().Run(cmd, nil)
				return nil
			}
			return f.serve(cmd)
		},
	}
	f.define(cmd.Flags())
	addSettings(cmd.Flags(), "queue-max-memory", "http-listen", "log-level", "log-format")
	return cmd
}

func (f *serveFlags) define(flags *pflag.FlagSet) {
	flags.StringVarP(&f.host, "listen", "l", "127.0.0.1", "the `address` to listen on, or unix:PATH")
	flags.Uint16VarP(&f.port, "port", "p", 11300, "the `port` to listen on")
	flags.StringVarP(&f.dir, "binlog-dir", "b", "", "the state `directory`, as with --state-dir")
	flags.FuncP("fsync", "f", "sync every `ms` milliseconds, not before each put is answered (default 0)",
		func(text string) error {
			ms, err := strconv.ParseUint(text, 10, 32)
			if err != nil {
				return errors.New("it takes a number of milliseconds, such as -f50")
			}
			f.fsync = new(time.Duration(ms) * time.Millisecond)
			return nil
		})
	flags.BoolFuncP("no-fsync", "F", "do not sync, so a power cut may lose jobs", func(string) error {
		f.fsync = new(config.FsyncNever)
		return nil
	})
	flags.Uint64VarP(&f.maxJobSize, "max-job-size", "z", bundled.DefaultMaxJobSize, "the largest job, in `bytes`")
	flags.Uint64VarP(&f.segmentSize, "segment-size", "s", bundled.DefaultSegmentSize, "the size of a log file, in `bytes`")
	flags.StringVarP(&f.user, "user", "u", "", "become this `user` once the port is open")
	flags.CountVarP(&f.verbosity, "verbose", "V", "log each connection")
	flags.BoolVarP(&f.printVersion, "version", "v", false, "print the version")
	flags.BoolVarP(&f.deprecated, "no-compact", "n", false, "has no effect, as in beanstalkd")
	flags.Lookup("no-compact").Hidden = true
}

func (f *serveFlags) serve(cmd *cobra.Command) error {
	signals := make(chan os.Signal, 16)
	signal.Notify(signals, guardian.Relayed...)
	cfg, err := f.configure(cmd)
	if err != nil {
		return err
	}
	listeners, err := listen(cfg.Queue.Listen)
	for _, l := range listeners {
		defer l.Close() // which removes a socket file, if the start is refused
	}
	if err != nil {
		return err
	}
	if f.user != "" {
		if err := runner.BecomeUser(f.user); err != nil {
			return err
		}
	}
	watchdog, _ := daemon.SdWatchdogEnabled(false)
	return app.Run(cmd.Context(), app.Options{
		Config: cfg, Listeners: listeners, SegmentSize: clampSize(cmd, "-s", f.segmentSize, 64<<10),
		Version: version(), Invocation: invocation(cmd), Stderr: cmd.ErrOrStderr(), Pid: os.Getpid(), Signals: signals,
		Notify: func(state string) { _, _ = daemon.SdNotify(false, state) }, Watchdog: watchdog,
	})
}

// configure lays the flags over the global settings. A workers.yaml that happens to be in the folder has no say.
func (f *serveFlags) configure(cmd *cobra.Command) (cfg *config.Config, err error) {
	if cmd.Flag("config").Changed {
		cfg, err = load(cmd, configPath(cmd))
	} else {
		cfg, err = config.Decode("", &yaml.Node{Kind: yaml.MappingNode}, cmd.Flags())
	}
	if err != nil {
		return nil, err
	}
	cfg.Pools, cfg.Schedules = nil, nil
	q, changed := &cfg.Queue, cmd.Flags().Changed
	q.Source, q.Selected = config.BundledSource(), true
	switch {
	case strings.HasPrefix(f.host, "unix:"):
		q.Listen = f.host
	case changed("listen") || changed("port") || q.Listen == "":
		if _, _, err := net.SplitHostPort(f.host); err == nil {
			return nil, control.Usagef("-l takes an address without a port, not %q; give the port with -p", f.host)
		}
		q.Listen = net.JoinHostPort(strings.Trim(f.host, "[]"), strconv.Itoa(int(f.port)))
	}
	if changed("binlog-dir") {
		if f.dir == "" {
			return nil, control.Usagef("-b needs the name of a directory")
		}
		cfg.StateDir = absolute(f.dir)
	}
	if f.fsync != nil {
		q.Fsync = *f.fsync
	}
	if changed("max-job-size") {
		q.MaxJobSize = clampSize(cmd, "-z", f.maxJobSize, 1)
	}
	if f.verbosity > 0 {
		cfg.Log.Level = slog.LevelDebug
	}
	return cfg, nil
}

// clampSize warns of a size that is out of range and goes on, so that a command line that starts beanstalkd works.
func clampSize(cmd *cobra.Command, flag string, size, least uint64) int64 {
	clamped := min(max(size, least), 1<<30)
	if clamped != size {
		warn(cmd, fmt.Sprintf("%s %d is out of range; using %d", flag, size, clamped))
	}
	return int64(clamped)
}

// listen returns the sockets that systemd has passed, or else opens one.
func listen(addr string) ([]net.Listener, error) {
	passed, err := activation.Listeners()
	if err != nil || slices.Contains(passed, nil) {
		return nil, errors.Join(errors.New("systemd passed a socket that takes no connections; use ListenStream="), err)
	}
	if len(passed) > 0 {
		return passed, nil
	}
	l, err := server.Listen(addr)
	if err != nil {
		return nil, err
	}
	return []net.Listener{l}, nil
}
