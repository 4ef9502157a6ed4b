package config

import (
	"errors"
	"net"
	"net/url"
	"strconv"
	"strings"
)

// parseListen reads a TCP address to listen on. A bare port stays on loopback.
func parseListen(text string) (string, error) {
	if isOff(text) {
		return "", nil
	}
	address := text
	if !strings.Contains(address, ":") {
		address = "127.0.0.1:" + address
	}
	_, port, _ := net.SplitHostPort(address)
	if _, err := strconv.ParseUint(port, 10, 16); err != nil || strings.Contains(address, "/") {
		return "", errors.New("write HOST:PORT, such as 127.0.0.1:11300, or off")
	}
	return address, nil
}

func isWebURL(text string) bool {
	u, err := url.Parse(text)
	return err == nil && (u.Scheme == "http" || u.Scheme == "https") && u.Hostname() != ""
}

func parsePublicURL(text string) (string, error) {
	if !isWebURL(text) || strings.ContainsAny(text, "@?#") {
		return "", errors.New("write a scheme, a host and at most a path, such as https://ops.example.com/beanrow")
	}
	return text, nil
}

func parseWebhook(text string) (string, error) {
	if !isWebURL(text) {
		return "", errors.New("this is not a URL such as https://example.com/hook") // the text may be the secret
	}
	return text, nil
}
