package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/beanrow/beanrow/internal/control"
	"github.com/beanrow/beanrow/internal/jobs"
	"github.com/beanrow/beanrow/queue"
)

// selection is the flags that choose among the jobs of a tube.
type selection struct {
	states       []string
	grep, reason string
	limit        int
}

// newSelection adds the flags to a command whose first argument is the tube.
func newSelection(cmd *cobra.Command, states string, limit int) *selection {
	s := &selection{}
	cmd.Flags().StringSliceVar(&s.states, "state", nil, "the `states` to take: "+states)
	cmd.Flags().StringVar(&s.grep, "grep", "", "only jobs with this `text` in their body, reason or stderr")
	cmd.Flags().StringVar(&s.reason, "reason", "", "only jobs that failed for exactly this `reason`; - for an unknown one")
	cmd.Flags().IntVar(&s.limit, "limit", limit, "at most this `many` jobs")
	cmd.Args, cmd.ValidArgsFunction = oneTube, completeTubes
	// An unset variable in a script must not widen a command to every job.
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error {
		for name, empty := range map[string]string{"grep": "", "reason": "", "state": "[]", "id": "[]"} {
			if flag := cmd.Flag(name); flag != nil && flag.Changed && flag.Value.String() == empty {
				return control.Usagef("--%s is empty; give it a value, or leave it out", name)
			}
		}
		if limit == 0 && s.limit == 0 && cmd.Flag("limit").Changed {
			return control.Usagef("--limit is 0; for all the jobs, leave it out")
		}
		return nil
	}
	return s
}

func oneTube(cmd *cobra.Command, args []string) error {
	switch {
	case len(args) == 1:
		return nil
	case len(args) > 1 && cmd.Flag("id") != nil:
		return fmt.Errorf("name one tube, and any jobs with --id: %s TUBE --id ID", cmd.CommandPath())
	}
	return fmt.Errorf("name one tube: %s TUBE", cmd.CommandPath())
}

// noReason is how a table shows a reason that is not known.
const noReason = "-"

func (s *selection) of(d *desk, tube string) jobs.Selection {
	sel := jobs.Selection{Place: d.place, Tube: tube, Grep: s.grep, Limit: s.limit}
	for _, state := range s.states {
		sel.States = append(sel.States, queue.State(strings.ToLower(strings.TrimSpace(state))))
	}
	if s.reason == noReason {
		sel.Reason = new("")
	} else if s.reason != "" {
		sel.Reason = &s.reason
	}
	return sel
}

func completeTubes(cmd *cobra.Command, args []string, _ string) (names []string, _ cobra.ShellCompDirective) {
	if d, err := openDesk(cmd); err == nil && len(args) == 0 {
		census, _ := d.Tubes(cmd.Context(), d.place)
		for _, tube := range census.Tubes {
			names = append(names, tube.Tube)
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

func addTubeFlag(cmd *cobra.Command) *string {
	return cmd.Flags().String("tube", "", "the job's `tube`, which also tells on which queue it is")
}
