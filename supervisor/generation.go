package supervisor

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/beanrow/beanrow/config"
	"github.com/beanrow/beanrow/queue"
)

// A generation is one release of a pool's code, with all that is needed to start a worker in it.
type generation struct {
	*program
	cfg    *config.Pool
	mode   mode
	source *source // nil where the pool has no tubes, or only a worker can tell

	number int
	proven bool // one of its workers has booted
}

// prepare looks up what a pool's settings refer to, and runs its check.
func (s *Supervisor) prepare(ctx context.Context, cfg *config.Pool) (gen *generation, err error) {
	gen = &generation{cfg: cfg, mode: modes[cfg.Mode]}
	if gen.source, err = s.sourceOf(cfg); err != nil {
		return nil, err
	}
	if gen.program, err = resolve(cfg.Process, s.Env); err != nil {
		return nil, err
	}
	if len(cfg.Check) > 0 {
		check := errand{spec: gen.spec(cfg.Check, 0, poolVariables(cfg, 0)), timeout: cfg.BootTimeout, pool: cfg}
		if err := s.runErrand(ctx, check); err != nil {
			return nil, fmt.Errorf("the check failed: %w", err)
		}
	}
	return gen, nil
}

// source is where jobs come from.
type source struct {
	broker queue.Queue
	name   string // for people; it holds no password
	tubes  []string
	whole  *source // if this one has only some of its tubes
}

// narrow returns the source with some of the tubes that it first had.
func (s *source) narrow(tubes []string) *source {
	whole := cmp.Or(s.whole, s)
	if slices.Equal(tubes, whole.tubes) {
		return whole
	}
	return &source{s.broker, s.name, tubes, whole}
}

func (s *Supervisor) sourceOf(cfg *config.Pool) (*source, error) {
	if len(cfg.Tubes) == 0 {
		return nil, nil
	}
	broker, err := s.Open(cfg.Queue)
	if err != nil {
		return nil, err
	}
	return &source{broker: broker, name: cfg.Queue.String(), tubes: cfg.Tubes}, nil
}

func (s *source) equal(other *source) bool {
	return s == other || s != nil && other != nil && s.broker == other.broker && slices.Equal(s.tubes, other.tubes)
}
