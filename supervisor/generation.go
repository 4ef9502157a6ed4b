package supervisor

import (
	"context"
	"fmt"

	"github.com/beanrow/beanrow/config"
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
