package supervisor

import (
	"strings"
	"sync"

	"github.com/beanrow/beanrow/config"
	"github.com/beanrow/beanrow/internal/logs"
	"github.com/beanrow/beanrow/queue"
)

// capture sends a process's output to the log under the id of its job, and keeps the end of it to explain a failure.
// Outside a job it keeps stdout too, because that is where PHP reports a fatal error.
type capture struct {
	log    *logs.Output
	joined bool // both streams go to one file

	mu    sync.Mutex
	job   string
	tail  []byte
	dirty bool // the log may hold a partial line
}

func (s *Supervisor) capture(cfg *config.Pool, slot int) (*capture, error) {
	files := cfg.Log // named by the slot's index, while lines are tagged with its number
	files.Stdout.Path = config.Template(files.Stdout.Path.For(slot))
	files.Stderr.Path = config.Template(files.Stderr.Path.For(slot))
	log, err := s.Logs.Output(cfg.Name, cfg.FirstSlot+slot, files)
	if err != nil {
		return nil, err
	}
	return &capture{log: log, joined: files.Stdout.Path != "" && files.Stdout.Path == files.Stderr.Path}, nil
}

func (c *capture) Stdout(chunk []byte) { c.write(logs.Stdout, chunk) }
func (c *capture) Stderr(chunk []byte) { c.write(logs.Stderr, chunk) }
func (c *capture) Joined() bool        { return c.joined }
func (c *capture) Close()              { c.log.Close() }

func (c *capture) write(stream logs.Stream, chunk []byte) {
	c.mu.Lock()
	job := c.job
	if stream == logs.Stderr || job == "" || c.joined {
		c.tail = append(c.tail, chunk[max(0, len(chunk)-queue.MaxStderr):]...)
		c.tail = c.tail[:copy(c.tail, c.tail[max(0, len(c.tail)-queue.MaxStderr):])]
	}
	c.dirty = true
	c.mu.Unlock()
	c.log.Write(stream, job, chunk)
}

// tag says whose output comes next: a job's, or with "" the worker's own.
func (c *capture) tag(job string) {
	c.mu.Lock()
	dirty := c.dirty
	c.job, c.dirty = job, false
	if job != "" {
		c.tail = c.tail[:0]
	}
	c.mu.Unlock()
	if dirty {
		c.log.Flush()
	}
}

func (c *capture) text() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return strings.ToValidUTF8(string(c.tail), "?")
}
