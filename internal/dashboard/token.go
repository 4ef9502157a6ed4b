package dashboard

import (
	"crypto/rand"
	"fmt"
	"os"
	"strings"
	"sync"
)

// TokenFile keeps the token through restarts. It is read at each use, so deleting the file revokes the token at once.
type TokenFile struct {
	Path string

	issuing sync.Mutex
}

// Current returns "" where no token has been issued, or the file has lost part of it.
func (f *TokenFile) Current() string {
	const shortest = 26 // what rand.Text gives
	content, _ := os.ReadFile(f.Path)
	if token := strings.TrimSpace(string(content)); len(token) >= shortest {
		return token
	}
	return ""
}

// Issue returns the token, and makes one if there is none.
func (f *TokenFile) Issue() (string, error) {
	f.issuing.Lock()
	defer f.issuing.Unlock()
	if token := f.Current(); token != "" {
		return token, nil
	}
	token := rand.Text()
	_ = os.Remove(f.Path) // a file that is there would keep its mode
	if err := os.WriteFile(f.Path, []byte(token+"\n"), 0o600); err != nil {
		return "", fmt.Errorf("cannot keep the dashboard's token: %w", err)
	}
	return token, nil
}
