// Package config reads workers.yaml into checked values with every default filled in. A mistake is reported with its
// file and line, and all mistakes are reported at once.
package config

import (
	"errors"
	"log/slog"
	"time"
)

// Config is a whole workers.yaml. Its paths are absolute, with symlinks kept.
type Config struct {
	Path       string // the file as it was named
	Name       string // names the state directory
	Named      bool   // Name was given, and is not just the default
	StateDir   string // empty unless it was set; the app then derives it from Name
	Queue      Queue
	HTTP       HTTP
	Log        Log
	Control    Control
	Fleet      bool   // see OutsideFleet
	MaxWorkers int    // cap on the workers of all pools; 0 is none
	Pools      []Pool // in file order
	Schedules  []Schedule
	Alerts     Alerts
	Warnings   []Problem
}

// OutsideFleet says why this host is in no fleet, or is nil if it is in one. Without a name nothing tells two apps on
// one queue apart, and each would obey the other's orders and take its turns at a schedule.
func (c *Config) OutsideFleet() error {
	switch {
	case !c.Fleet:
		return errors.New(`this host is in no fleet, because of "fleet: false"`)
	case !c.Named:
		return errors.New(`a fleet is the hosts with one name, and this host has none; add a line such as "name: shop" ` +
			"on each host of the app, and then stop and start beanrow there")
	}
	return nil
}

// Bundled is the address of the queue inside beanrow.
const Bundled = "bundled"

// Source says where jobs are kept.
type Source struct {
	URLs []string // Bundled or one URL; several beanstalkd URLs are shards
}

// Queue is the top-level queue, and the settings of the bundled one.
type Queue struct {
	Source
	Selected   bool          // a queue section, flag or variable chose it, rather than the default
	Listen     string        // "host:port", "unix:PATH", or empty for off
	Fsync      time.Duration // FsyncAlways, FsyncNever or an interval
	MaxJobSize int64
	MaxMemory  int64
}

// Values of Queue.Fsync that are not intervals.
const (
	FsyncAlways time.Duration = 0
	FsyncNever  time.Duration = -1
)

// HTTP is the optional TCP listener for the dashboard, probes and metrics.
type HTTP struct {
	Listen string // empty for off
	URL    string // of the dashboard behind a reverse proxy or a host name; may be empty
}

// Log is beanrow's own log, which also carries the output of workers that have no file of their own.
type Log struct {
	Level slog.Level
	JSON  bool
	File  LogFile // an empty path means standard error
}

// LogFile is a log file and its rotation.
type LogFile struct {
	Path    Template
	MaxSize int64 // 0 never rotates
	Backups int
}

// Control says who else may use the control socket.
type Control struct {
	Group string
}

// Schedule puts a job or runs a command at set times.
type Schedule struct {
	Name string
	Next func(after time.Time) time.Time // the first firing after a time
	When string                          // the timing as written, time zone included

	OneHost bool // only one host of the fleet fires it each time

	Tube     string // with Body, Priority and TTR: the job to put
	Body     string
	Priority uint32
	TTR      time.Duration

	Process Process // or, where Process.Command is set, the command to run
	Timeout time.Duration
	Overlap bool // the command starts even while its last run goes on
}
