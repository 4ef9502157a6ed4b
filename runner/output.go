package runner

import (
	"os"
	"sync/atomic"
	"time"
)

// Output receives what a process and its descendants print. It must not keep a chunk.
type Output interface {
	Stdout(chunk []byte)
	Stderr(chunk []byte)
	// Joined asks for both streams through Stdout, in one pipe, which alone keeps the order between them.
	Joined() bool
	// Close is called when the last writer has gone, which a background child can put off past the process's end.
	Close()
}

// SyncOutput returns once all that has been printed so far has reached the Output.
func (p *Process) SyncOutput() {
	now := time.Now()
	for _, pump := range p.pumps {
		pump.sync(now)
	}
}

func startOutput(output Output, stdout, stderr *os.File) []*pump {
	if stderr == nil {
		return []*pump{startPump(stdout, output.Stdout, output.Close)}
	}
	var closed atomic.Int32
	onClose := func() {
		if closed.Add(1) == 2 {
			output.Close()
		}
	}
	return []*pump{startPump(stdout, output.Stdout, onClose), startPump(stderr, output.Stderr, onClose)}
}
