package state

import (
	"os"
	"testing"
)

func TestOnlyADirectoryOfItsOwnIsMadePrivate(t *testing.T) {
	for content, want := range map[string]os.FileMode{"": 0o700, "index.php": 0o755} {
		d := Dir(t.TempDir())
		check := func(err error) {
			t.Helper()
			if err != nil {
				t.Fatal(err)
			}
		}
		check(os.Chmod(string(d), 0o755))
		if content != "" {
			check(os.WriteFile(d.File(content), nil, 0o600))
		}
		lock, err := d.Lock(Holder{Pid: 1})
		check(err)
		socket, err := d.Listen("")
		check(err)
		for name, want := range map[string]os.FileMode{".": want, socketName: 0o600, lockName: 0o600} {
			info, err := os.Stat(d.File(name))
			if check(err); info.Mode().Perm() != want {
				t.Errorf("beside %q, %s has mode %o, want %o", content, name, info.Mode().Perm(), want)
			}
		}
		check(socket.Close())
		lock.Close()
	}
}
