package runner

import (
	"errors"
	"fmt"
	"os"
	"os/user"
	"strconv"
	"syscall"
)

// User is an account to run processes under.
type User struct {
	Name, Home string
	UID, GID   uint32
	Groups     []uint32
}

// LookupUser finds an account by name or number, and checks that this process can become it.
func LookupUser(name string) (*User, error) {
	lookup := user.Lookup
	if _, err := strconv.Atoi(name); err == nil {
		lookup = user.LookupId
	}
	account, err := lookup(name)
	if err != nil {
		return nil, fmt.Errorf("cannot run as user %q: %w", name, err)
	}
	groups, err := account.GroupIds()
	if err != nil {
		return nil, fmt.Errorf("cannot list the groups of user %q: %w", name, err)
	}
	u := &User{Name: account.Username, Home: account.HomeDir, UID: number(account.Uid), GID: number(account.Gid)}
	for _, group := range groups {
		u.Groups = append(u.Groups, number(group))
	}
	if os.Geteuid() != 0 && u.credential() != nil {
		return nil, fmt.Errorf("cannot run as user %q: only root can change user; start beanrow as root or as %[1]s", name)
	}
	return u, nil
}

func number(id string) uint32 {
	n, _ := strconv.ParseUint(id, 10, 32) // always decimal on Unix
	return uint32(n)
}

// credential is nil where the account is already ours.
func (u *User) credential() *syscall.Credential {
	if u == nil || int(u.UID) == os.Geteuid() {
		return nil
	}
	return &syscall.Credential{Uid: u.UID, Gid: u.GID, Groups: u.Groups}
}

// own hands pipes to the account. Opening /dev/stdin or /dev/stderr by name fails on a pipe that belongs to root.
func (u *User) own(pipes []*os.File) {
	if u.credential() == nil {
		return
	}
	for _, pipe := range pipes {
		_ = pipe.Chown(int(u.UID), int(u.GID)) // the descriptors themselves work regardless
	}
}

// BecomeUser gives up root for an account, in this process and for good.
func BecomeUser(name string) error {
	u, err := LookupUser(name)
	if err != nil || u.credential() == nil {
		return err
	}
	groups := make([]int, len(u.Groups))
	for i, group := range u.Groups {
		groups[i] = int(group)
	}
	// The order matters: only root may change its groups.
	if err := errors.Join(syscall.Setgroups(groups), syscall.Setgid(int(u.GID)), syscall.Setuid(int(u.UID))); err != nil {
		return fmt.Errorf("cannot become user %q: %w", name, err)
	}
	return errors.Join(os.Setenv("HOME", u.Home), os.Unsetenv("XDG_STATE_HOME"))
}
