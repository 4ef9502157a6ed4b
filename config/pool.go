package config

import (
	"syscall"
	"time"

	"github.com/beanrow/beanrow/queue"
)

// Mode is how a pool's workers get their jobs.
type Mode string

// The modes.
const (
	Exec    Mode = "exec"
	Stream  Mode = "stream"
	Laravel Mode = "laravel"
	Daemon  Mode = "daemon"
)

// Pool is one entry of "pools", merged over "defaults". It holds no positions, so two pools that mean the same are
// equal under reflect.DeepEqual. A limit of zero is off.
type Pool struct {
	Name string
	Launch

	Numprocs   Numprocs
	TargetWait time.Duration // what autoscaling aims at
	Autostart  bool
	Check      []Template // must succeed before new code takes over

	Timeout     time.Duration // of one job
	KillAfter   time.Duration // from the stop signal to KILL
	BootTimeout time.Duration // from a worker's start to its first "next"; also bounds Check
	StopSignal  syscall.Signal
	StopTimeout time.Duration // how long a stop waits for a job; 0 is the job's own timeout. For a daemon, until KILL

	Interrupt bool // a stop or a restart sends StopSignal to a running job, and then waits for it all the same

	Retry     Retry
	ExitCodes map[int]queue.Action // the defaults included; any other code means queue.Retry
	OnFailure Hook

	MaxJobs    int
	MaxMemory  int64
	MaxTime    time.Duration
	KillMemory int64

	RateLimit RateLimit
	Breaker   Breaker

	Group       string   // names several pools at once in commands
	ProcessName Template // what supervisorctl calls a slot; empty unless it was set
	Daemon      DaemonOptions
}

// Launch is the part of a pool that a running worker cannot take on. When it changes, the workers are replaced.
type Launch struct {
	Mode Mode
	Process
	Tubes []string // names and patterns, earlier ones first
	Queue Source   // the top-level one unless the pool overrides it
	Log   PoolLog

	FirstSlot int // the BEANROW_SLOT of slot 0; the pool's templates add it by themselves
}

// Process says how to start a program.
type Process struct {
	Command   []Template
	Directory string // absolute, with symlinks kept
	Env       map[string]Template
	EnvFiles  []string // read at each start and restart; Env wins over them
	User      string   // empty for beanrow's own
	Umask     *int     // nil to inherit
}

// PoolLog sends a pool's output to files instead of beanrow's log. A stream with an empty path is not sent.
type PoolLog struct {
	Stdout, Stderr LogFile // may be the same file
}

// Numprocs is the number of slots. It is fixed where Min equals Max.
type Numprocs struct {
	Min int `json:"min"`
	Max int `json:"max"`
}

// Retry is the backoff of failed jobs.
type Retry struct {
	Attempts   int // counts all runs; 0 where the worker applies the limit
	Backoff    time.Duration
	Factor     float64
	MaxBackoff time.Duration
	Jitter     float64
}

// Hook is a command that runs in the pool's directory and environment. It is off without a Command.
type Hook struct {
	Command []Template
	Timeout time.Duration
}

// RateLimit lets Jobs start in each period of length Per.
type RateLimit struct {
	Jobs int
	Per  time.Duration
}

// Breaker pauses a pool for Cooldown after Failures failed runs in a row.
type Breaker struct {
	Failures int
	Cooldown time.Duration
}

// DaemonOptions are the keys that only a daemon pool has.
type DaemonOptions struct {
	Autorestart Autorestart
	Expected    []int         // exit codes that are no crash
	Startsecs   time.Duration // a process that lives this long has booted
	StartOrder  int           // lower starts first and stops last

	SignalChildren SignalChildren
	KnowsJobTime   bool // StopTimeout was given, or read from the command: it is no guess
}

// SignalChildren says when the rest of a daemon's process group gets the stop signal.
type SignalChildren string

// The values of SignalChildren.
const (
	ChildrenAfter    SignalChildren = "after" // the daemon has exited
	ChildrenTogether SignalChildren = "together"
	ChildrenNever    SignalChildren = "never"
)

// Autorestart says after which exits a daemon starts again.
type Autorestart string

// The values of Autorestart.
const (
	RestartAlways     Autorestart = "always"
	RestartUnexpected Autorestart = "unexpected"
	RestartNever      Autorestart = "never"
)
