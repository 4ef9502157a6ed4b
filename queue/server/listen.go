package server

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/netip"
	"os"
	"strings"
	"syscall"
	"time"
)

// Listen opens an address of the form host:port or unix:PATH. It replaces a socket file on which nothing listens.
func Listen(addr string) (net.Listener, error) {
	network, target := "tcp", addr
	if path, found := strings.CutPrefix(addr, "unix:"); found {
		network, target = "unix", path
		if err := clearStale(path); err != nil {
			return nil, fmt.Errorf("the queue cannot listen on %s: %w", addr, err)
		}
	} else if ip, err := netip.ParseAddrPort(addr); err == nil && ip.Addr().Is4() {
		network = "tcp4" // or 0.0.0.0 would open IPv6 too, which a firewall for beanstalkd does not cover
	}
	l, err := net.Listen(network, target)
	if err == nil {
		return l, nil
	}
	if op, ok := errors.AsType[*net.OpError](err); ok {
		err = op.Err
	}
	var fix string
	switch {
	case errors.Is(err, syscall.EADDRINUSE):
		fix = "; another program has it, most likely beanstalkd or another beanrow: stop that, or choose another " +
			"address with queue.listen (-l and -p for serve)"
	case errors.Is(err, syscall.EADDRNOTAVAIL):
		fix = "; this host has no such address"
	case errors.Is(err, syscall.EACCES) && network != "unix":
		fix = "; a port below 1024 needs root"
	case errors.Is(err, syscall.EINVAL) && network == "unix":
		fix = "; the path of a socket can have about 100 bytes"
	}
	return nil, fmt.Errorf("the queue cannot listen on %s: %w%s", addr, err, fix)
}

func clearStale(path string) error {
	info, err := os.Lstat(path)
	if err != nil {
		return nil // nothing is there, or listening will say what is wrong
	}
	if info.Mode().Type() != fs.ModeSocket {
		return errors.New("a file that is not a socket is there; move it or choose another path")
	}
	conn, err := net.DialTimeout("unix", path, time.Second)
	if errors.Is(err, syscall.ECONNREFUSED) {
		return os.Remove(path)
	}
	if err == nil {
		_ = conn.Close()
	}
	return nil
}
