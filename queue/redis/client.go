package redis

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"os"
	"strings"
	"time"

	goredis "github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"
	"github.com/redis/go-redis/v9/maintnotifications"

	"github.com/beanrow/beanrow/internal/eager"
	"github.com/beanrow/beanrow/queue"
	"github.com/beanrow/beanrow/queue/redis/redisurl"
)

// maxConnections is how many requests a Queue has with one server at a time, besides the lookout's blocked ones.
const maxConnections = 16

func init() {
	// The library would write to standard error past our log, and what it writes can quote a command with its password.
	// Each failure also comes back as an error.
	logging.Disable()
}

// newClient returns a client that has not connected yet. A buffer of 0 is the library's default.
func newClient(u redisurl.URL, connections, buffer int) goredis.UniversalClient {
	options := &goredis.UniversalOptions{
		Addrs: u.Addrs, IsClusterMode: u.Cluster, MasterName: u.Master, DB: u.Database,
		Username: u.User, Password: u.Password, SentinelUsername: u.SentinelUser, SentinelPassword: u.SentinelPassword,
		Dialer: func(ctx context.Context, _, addr string) (net.Conn, error) { return dial(ctx, u, addr) },

		PoolSize: connections, MaxActiveConns: connections, PipelinePoolSize: -1,
		ReadBufferSize: buffer, WriteBufferSize: buffer,
		DialTimeout: patience, ReadTimeout: patience, ContextTimeoutEnabled: true,
		DialerRetries: 1, MaxRetries: 1, MaxRetryBackoff: 50 * time.Millisecond,

		Protocol: 2, DisableIdentity: true,
		MaintNotificationsConfig: &maintnotifications.Config{Mode: maintnotifications.ModeDisabled},
	}
	if u.Socket != "" {
		options.Addrs = []string{u.Socket}
	}
	if u.Cluster {
		cluster := options.Cluster()
		// A node that died sends no redirect, so only a reload finds the replica that took its place.
		cluster.ClusterStateReloadInterval = time.Second
		cluster.DisableRoutingPolicies = true
		if u.TLS {
			cluster.TLSConfig = &tls.Config{} // dial has the real one; this makes the library ask for the nodes' TLS ports
		}
		return goredis.NewClusterClient(cluster)
	}
	if u.Master != "" {
		// The library moves on to another sentinel only if the one in use fails, several times over, before the dial as a
		// whole times out. A dial goes on in the background after its request has given up.
		options.DialTimeout, options.ReadTimeout = 30*time.Second, 500*time.Millisecond
		return goredis.NewFailoverClient(options.Failover()).WithTimeout(patience)
	}
	return goredis.NewClient(options.Simple())
}

func dial(ctx context.Context, u redisurl.URL, addr string) (net.Conn, error) {
	network, dialer := "tcp", &net.Dialer{Timeout: patience / 2}
	if u.Socket != "" {
		network = "unix"
	}
	if !u.TLS {
		conn, err := dialer.DialContext(ctx, network, addr)
		if err != nil {
			return nil, err
		}
		return eager.NewConn(conn), nil
	}
	config, err := tlsConfig(u)
	if err != nil {
		return nil, err
	}
	dialer.Timeout = patience // it covers the handshake too
	return (&tls.Dialer{NetDialer: dialer, Config: config}).DialContext(ctx, network, addr)
}

// tlsConfig reads the files for each connection, so renewed certificates need no restart.
func tlsConfig(u redisurl.URL) (*tls.Config, error) {
	config := &tls.Config{ServerName: u.ServerName, InsecureSkipVerify: u.Unverified}
	if u.CA != "" {
		certificates, err := os.ReadFile(u.CA)
		if err != nil {
			return nil, fmt.Errorf("ca: %w", err)
		}
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(certificates) {
			return nil, fmt.Errorf("ca: %s holds no certificate in PEM form", u.CA)
		}
	}
	if u.Cert != "" {
		pair, err := tls.LoadX509KeyPair(u.Cert, cmp.Or(u.Key, u.Cert))
		if err != nil {
			return nil, fmt.Errorf("cert and key: %w", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}

// advice holds what to do about an error, by a piece of its text.
var advice = [][2]string{
	{"NOAUTH", "give the password, as in redis://:PASSWORD@HOST"},
	{"unauthenticated", "give the password, as in redis://:PASSWORD@HOST"},
	{"WRONGPASS", "check the user and the password"},
	{"NOPERM", "the user needs the commands and keys that docs/redis.md lists"},
	{"WRONGTYPE", "a key of this tube holds something else; check the tube's name, the prefix and the layout"},
	{"CROSSSLOT", "on a cluster a tube's keys must share a slot: put braces around the name of a Laravel queue, " +
		`as in {default}, and around the "*" in delay_set`},
	{"MOVED", "this server is part of a cluster; start the URL with redis+cluster://"},
	{"READONLY", "this server is a replica; name the master, or use redis+sentinel://"},
	{"Unknown Redis command", "beanrow needs Redis 6.2 or later, or Valkey"},
	{"cluster support disabled", "this is a single server; start the URL with redis://"},
	{"unknown command 'sentinel'", "this server is no sentinel; name the sentinels, which mostly have port 26379"},
	{"can't parse", "the answer is not Redis's; check the port"},
	{"unknown authority", "add ?ca=PATH to the URL, with the certificate of your authority"},
}

// explain names the server and the fix in an error from the client, and keeps passwords out of it.
func (q *Queue) explain(err error) error {
	if err == nil {
		return nil
	}
	if errors.Is(err, context.Canceled) {
		return err
	}
	if errors.Is(err, context.DeadlineExceeded) || errors.Is(err, os.ErrDeadlineExceeded) {
		// Not wrapped: callers would take it for the end of their own context.
		return fmt.Errorf("%s: the server did not answer in time", q.url)
	}
	// A server that does not know a command quotes its arguments, and those of HELLO and AUTH are secret.
	text, _, _ := strings.Cut(err.Error(), ", with args beginning")
	text = strings.ReplaceAll(text, "\n", "; ")
	if strings.Contains(text, "OOM command not allowed") {
		return fmt.Errorf("%s: %w: Redis has reached its maxmemory", q.url, queue.ErrFull)
	}
	if strings.Contains(text, "UNKNOWN_COMMAND") {
		return fmt.Errorf("%s: this server speaks beanstalkd, not Redis; start the URL with beanstalkd://", q.url)
	}
	if q.url.Cluster && strings.Contains(text, "MOVED") {
		return fmt.Errorf("%s: %s; the nodes do not agree on which of them has this tube", q.url, text)
	}
	for _, entry := range advice {
		if strings.Contains(text, entry[0]) {
			return fmt.Errorf("%s: %s; %s", q.url, strings.TrimRight(text, ". "), entry[1])
		}
	}
	return fmt.Errorf("%s: %s", q.url, text)
}
