package supervisor

import (
	"slices"
	"sync"
	"time"

	"github.com/beanrow/beanrow/supervisor/policy"
)

// budget shares max_workers among the pools. Its lock is taken inside a pool's.
type budget struct {
	mu       sync.Mutex
	limit    int // 0 for none
	accounts []*account
}

type account struct {
	pool  *pool
	claim policy.Claim
	held  int // slots that the pool has, or has just been granted
}

func (b *budget) setLimit(limit int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.limit = limit
	b.pokeAll()
}

func (b *budget) pokeAll() {
	for _, a := range b.accounts {
		a.pool.poke()
	}
}

// grant returns how many slots a pool may have. It grows only into room that the others have really given up.
func (b *budget) grant(p *pool, claim policy.Claim, held int, now time.Time) int {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.limit == 0 {
		return claim.Want
	}
	i := slices.IndexFunc(b.accounts, func(a *account) bool { return a.pool == p })
	if i < 0 {
		i, b.accounts = len(b.accounts), append(b.accounts, &account{pool: p})
	}
	own, before := b.accounts[i], *b.accounts[i]
	own.claim, own.held = claim, 0
	room := b.limit
	for _, a := range b.accounts {
		room -= a.held
	}
	granted := min(b.shares(now)[i], max(room, held))
	if own.held = max(held, granted); *own != before {
		b.pokeAll()
	}
	return granted
}

// shares rotates only while there are more pools with work than workers, because each turn replaces some.
func (b *budget) shares(now time.Time) []int {
	const turnSeconds = 5
	claims := make([]policy.Claim, len(b.accounts))
	for i, a := range b.accounts {
		claims[i] = a.claim
	}
	shares := policy.Share(b.limit, claims, 0)
	for i, share := range shares {
		if share == 0 && claims[i].Want > 0 {
			return policy.Share(b.limit, claims, int(now.Unix()/turnSeconds))
		}
	}
	return shares
}

// room returns the most workers that a pool can be sure of, or false where there is no limit.
func (b *budget) room(p *pool) (int, bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	room := b.limit
	for _, a := range b.accounts {
		if a.pool != p {
			room -= a.claim.Floor
		}
	}
	return room, b.limit > 0
}

func (b *budget) leave(p *pool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.accounts = slices.DeleteFunc(b.accounts, func(a *account) bool { return a.pool == p })
	b.pokeAll()
}
