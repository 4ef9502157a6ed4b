package redisurl

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

var (
	schemes = regexp.MustCompile(`^(?:redis|valkey)(s?)(?:\+(unix|sentinel|cluster))?$`)
	// People paste passwords without escaping them, so only what looks like an option ends the search for the "@".
	queryStart = regexp.MustCompile(`\?[a-z_]+(\.[^=@]+)?=`)
)

// Parse reads a URL. No error quotes any part of it, because a mistake can put a password anywhere.
func Parse(text string) (URL, error) {
	scheme, rest, found := strings.Cut(strings.TrimSpace(text), "://")
	match := schemes.FindStringSubmatch(strings.ToLower(scheme))
	if !found || match == nil {
		return URL{}, errors.New("a Redis URL starts with redis://, redis+sentinel://, redis+cluster:// or " +
			"redis+unix://, and with rediss for TLS")
	}
	u := URL{TLS: match[1] != "", Cluster: match[2] == "cluster"}
	rest, err := u.readUser(rest)
	if err != nil {
		return URL{}, err
	}
	place, query, _ := strings.Cut(rest, "?")
	if err := cmp.Or(u.readPlace(match[2], place), u.readOptions(query), u.Check()); err != nil {
		return URL{}, err
	}
	return u, nil
}

func (u *URL) readUser(text string) (rest string, err error) {
	end := len(text)
	if query := queryStart.FindStringIndex(text); query != nil {
		end = query[0]
	}
	at := strings.LastIndex(text[:end], "@")
	if at < 0 {
		return text, nil
	}
	user, password, both := strings.Cut(text[:at], ":")
	if !both {
		user, password = "", user // as redis-cli reads it
	}
	if u.User, err = url.PathUnescape(user); err == nil {
		u.Password, err = url.PathUnescape(password)
	}
	if err != nil {
		return "", errors.New(`write a "%" in the user or the password as %25`)
	}
	return text[at+1:], nil
}

func (u *URL) readPlace(kind, place string) (err error) {
	if kind == "unix" {
		if u.Socket, err = url.PathUnescape(place); err != nil || !filepath.IsAbs(u.Socket) {
			return errors.New("a socket needs an absolute path, as in redis+unix:///run/redis.sock")
		}
		return nil
	}
	hosts, path, _ := strings.Cut(place, "/")
	usualPort := "6379"
	if kind == "sentinel" {
		usualPort = "26379"
		u.Master, path, _ = strings.Cut(path, "/")
		if u.Master, err = url.PathUnescape(u.Master); err != nil || u.Master == "" {
			return errors.New("name the master, as in redis+sentinel://HOST:26379,HOST:26379/mymaster")
		}
	}
	for host := range strings.SplitSeq(hosts, ",") {
		server, err := url.Parse("//" + strings.TrimSpace(host))
		if err != nil || server.Hostname() == "" || server.Fragment != "" {
			return errHost
		}
		port, err := strconv.ParseUint(cmp.Or(server.Port(), usualPort), 10, 16)
		if err != nil || port == 0 {
			return errHost
		}
		u.Addrs = append(u.Addrs, net.JoinHostPort(strings.ToLower(server.Hostname()), strconv.FormatUint(port, 10)))
	}
	slices.Sort(u.Addrs)
	u.Addrs = slices.Compact(u.Addrs)
	return u.Set("db", cmp.Or(strings.TrimSuffix(path, "/"), "0"))
}

var errHost = errors.New("write a Redis server as HOST or HOST:PORT, with a port from 1 to 65535, " +
	"and a password as in redis://:PASSWORD@HOST")

func (u *URL) readOptions(query string) error {
	options, err := url.ParseQuery(query)
	if err != nil {
		return errors.New(`write options as ?NAME=VALUE&NAME=VALUE, with "%" as %25 and ";" as %3B`)
	}
	for _, name := range slices.Sorted(maps.Keys(options)) {
		if len(options[name]) > 1 {
			return errors.New("the URL gives an option twice; remove one")
		}
		if err := u.Set(name, options.Get(name)); err != nil {
			return err
		}
	}
	return nil
}

// Set stores one of the options that may follow the "?".
func (u *URL) Set(name, value string) (err error) {
	texts := u.textOptions()
	switch tube, single := strings.CutPrefix(name, delaySetOf); {
	case texts[name] != nil:
		*texts[name] = value
	case single && tube != "" && value != "":
		if u.DelaySets == nil {
			u.DelaySets = map[string]string{}
		}
		u.DelaySets[tube] = value
	case name == "layout":
		u.Layout = Layout(strings.ToLower(value))
	case name == "db":
		if u.Database, err = strconv.Atoi(value); err != nil || u.Database < 0 {
			return errors.New("the database must be a number, as in redis://HOST:6379/0")
		}
	case name == "lease":
		if strings.Trim(value, "0123456789.") == "" {
			value += "s"
		}
		if u.Lease, err = time.ParseDuration(value); err != nil || u.Lease == 0 {
			return errLease
		}
	case name == "verify":
		verify, err := strconv.ParseBool(value)
		if err != nil {
			return errors.New("verify must be true or false")
		}
		u.Unverified = !verify
	default:
		return fmt.Errorf("the URL has an unknown option; Redis takes db, layout, lease, verify, %s and delay_set.TUBE",
			strings.Join(slices.Sorted(maps.Keys(texts)), ", "))
	}
	return nil
}

var errLease = errors.New("the lease must be a duration of at least 1s, such as 90s")

// Check reports settings that cannot work, or that would have no effect.
func (u URL) Check() error {
	files := u.CA + u.Cert + u.Key
	relative := func(path string) bool { return path != "" && !filepath.IsAbs(path) }
	switch {
	case len(u.Addrs) > 1 && !u.Cluster && u.Master == "":
		return errors.New("several Redis servers need redis+sentinel:// or redis+cluster://")
	case u.Cluster && u.Database != 0:
		return errors.New("a Redis Cluster has only database 0; keep queues apart with a prefix")
	case u.Master == "" && u.SentinelUser+u.SentinelPassword != "":
		return errors.New("sentinel_user and sentinel_password need redis+sentinel://")
	case !u.TLS && (files+u.ServerName != "" || u.Unverified):
		return errors.New("ca, cert, key, server_name and verify need TLS; start the URL with rediss")
	case slices.ContainsFunc([]string{u.CA, u.Cert, u.Key}, relative):
		return errors.New("ca, cert and key need absolute paths")
	case u.Key != "" && u.Cert == "":
		return errors.New("key needs cert, the path of the certificate that it belongs to")
	case u.Layout != "" && u.Layout != List && u.Layout != Laravel:
		return errors.New("the layout must be list or laravel")
	case u.Layout == Laravel && (u.DelaySet != "" || u.DelaySets != nil):
		return errors.New("the laravel layout has delay sets of its own; remove delay_set")
	case u.DelaySet == "*" || u.DelaySet != "" && strings.Count(u.DelaySet, "*") != 1:
		return errors.New(`each tube needs its own delay set: write a name with one "*" for the key of the list, ` +
			`such as *:later, or put delay_set.TUBE=KEY in the URL`)
	case u.Lease != 0 && u.Lease < time.Second:
		return errLease
	}
	return nil
}
