package state

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/user"
	"strconv"
)

const socketName = "control.sock"

// Listen opens the control socket of a directory that the caller has locked, so that any socket in it is stale. Only
// the owner may use it, and the members of group if that is not empty.
func (d Dir) Listen(group string) (net.Listener, error) {
	if err := d.restrict(group); err != nil {
		return nil, err
	}
	_ = os.Remove(d.File(socketName))
	var listener *net.UnixListener
	err := d.withSocket(func(path string) (err error) {
		listener, err = net.ListenUnix("unix", &net.UnixAddr{Name: path})
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("cannot open the control socket in %s: %w", d, err)
	}
	listener.SetUnlinkOnClose(false) // the path that it knows may be that of a closed descriptor
	if err := share(d.File(socketName), group, 0o600, 0o660); err != nil {
		_ = listener.Close()
		return nil, err
	}
	return socket{listener, d}, nil
}

type socket struct {
	net.Listener
	dir Dir
}

func (s socket) Close() error {
	_ = os.Remove(s.dir.File(socketName))
	return s.Listener.Close()
}

// restrict lets only group into a private directory. One that is open to others, such as a project's folder, has uses
// that depend on that, and beanrow's files in it are private by themselves.
func (d Dir) restrict(group string) error {
	if info, err := os.Stat(string(d)); err == nil && info.Mode().Perm()&^0o710 != 0 {
		return nil
	}
	if err := share(string(d), group, 0o700, 0o710); err != nil && group != "" {
		return err
	}
	return nil
}

func share(path, group string, private, shared os.FileMode) error {
	if group == "" {
		return os.Chmod(path, private)
	}
	gid, err := strconv.Atoi(group)
	if err != nil {
		found, err := user.LookupGroup(group)
		if err != nil {
			return fmt.Errorf("control.group: %w", err)
		}
		gid, _ = strconv.Atoi(found.Gid)
	}
	if err := os.Chown(path, -1, gid); err != nil {
		return fmt.Errorf("control.group: %w; beanrow's user must be root or a member of %s", err, group)
	}
	return os.Chmod(path, shared)
}

// Dial connects to the control socket.
func (d Dir) Dial(ctx context.Context) (conn net.Conn, err error) {
	err = d.withSocket(func(path string) error {
		conn, err = new(net.Dialer).DialContext(ctx, "unix", path)
		return err
	})
	return conn, err
}

// withSocket calls use with a path of the socket that fits into a socket address.
func (d Dir) withSocket(use func(path string) error) error {
	const longest = 103
	if path := d.File(socketName); len(path) <= longest {
		return use(path)
	}
	dir, err := os.Open(string(d))
	if err != nil {
		return err
	}
	defer dir.Close()
	return use(fmt.Sprintf("/proc/self/fd/%d/%s", dir.Fd(), socketName))
}
