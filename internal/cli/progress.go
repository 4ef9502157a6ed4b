package cli

import (
	"fmt"
	"io"
	"os"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/beanrow/beanrow/internal/jobs"
)

func isTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// progress tells on standard error how a long operation goes: in one changing line on a terminal, and elsewhere in a
// line every few seconds.
type progress struct {
	w        io.Writer
	terminal bool
	last     time.Time
	shown    bool
}

func newProgress(cmd *cobra.Command) *progress {
	return &progress{w: cmd.ErrOrStderr(), terminal: isTerminal(cmd.ErrOrStderr()), last: time.Now()}
}

func (p *progress) show(text string) {
	switch since := time.Since(p.last); {
	case p.terminal && since >= 150*time.Millisecond:
		fmt.Fprint(p.w, "\r\x1b[K"+text)
		p.last, p.shown = time.Now(), true
	case since >= 5*time.Second:
		fmt.Fprintln(p.w, text)
		p.last = time.Now()
	}
}

// of shows the progress of a scan, in which verb is what happens to the jobs that match.
func (p *progress) of(verb string) func(jobs.Progress) {
	return func(at jobs.Progress) {
		p.show(fmt.Sprintf("looked at %s of %s, %s %s", comma(at.Scanned), countOfJobs(max(at.Total, at.Scanned)),
			verb, comma(at.Count)))
	}
}

// end clears the line.
func (p *progress) end() {
	if p.shown {
		fmt.Fprint(p.w, "\r\x1b[K")
		p.shown = false
	}
}
