package app

import (
	"strings"
	"testing"

	"github.com/beanrow/beanrow/config"
	"github.com/beanrow/beanrow/internal/testenv"
)

func TestEachRiskyRedisGetsOneWarning(t *testing.T) {
	evicting := testenv.Redis(t, "--maxmemory-policy", "allkeys-lru").Addr
	safe, down := testenv.Redis(t).Addr, testenv.Addr(testenv.FreePort(t))
	cfg := new(config.Config)
	for _, addr := range []string{evicting, safe, evicting, down} {
		var pool config.Pool
		pool.Queue.URLs = []string{"redis://" + addr}
		cfg.Pools = append(cfg.Pools, pool)
	}
	got := QueueWarnings(t.Context(), cfg)
	if len(got) != 2 || !strings.Contains(got[0], "allkeys-lru") || !strings.Contains(got[1], down) {
		t.Fatalf("got %q", got)
	}
}
