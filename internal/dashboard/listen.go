package dashboard

import (
	"errors"
	"fmt"
	"net"
	"net/url"
	"strings"
	"syscall"
)

// Listen opens a TCP address. Its error sends users to the setting that named the address.
func Listen(address, setting string) (net.Listener, error) {
	listener, err := net.Listen("tcp", address)
	if err == nil {
		return listener, nil
	}
	if op, ok := errors.AsType[*net.OpError](err); ok {
		err = op.Err
	}
	fix := "choose"
	if errors.Is(err, syscall.EADDRINUSE) {
		fix = "stop the program that has it, which may be another beanrow, or choose"
	}
	return nil, fmt.Errorf("cannot serve HTTP on %s: %w; %s another address with %s", address, err, fix, setting)
}

// Address is where a browser on this host finds a listener.
func Address(listener net.Listener) string {
	address := *listener.Addr().(*net.TCPAddr)
	if address.IP.IsUnspecified() {
		address.IP = net.IPv4(127, 0, 0, 1)
	}
	return "http://" + address.String() + "/"
}

// Link puts the token in the fragment, which browsers send to no server: it reaches no access log and no Referer.
func Link(address, token string) string {
	return strings.TrimRight(address, "/") + "/#token=" + url.QueryEscape(token)
}
