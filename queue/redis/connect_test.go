package redis_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/beanrow/beanrow/internal/testenv"
	"github.com/beanrow/beanrow/queue"
	"github.com/beanrow/beanrow/queue/queuetest"
	"github.com/beanrow/beanrow/queue/redis"
)

func expectWorking(t *testing.T, url string) {
	t.Helper()
	q := open(t, url, redis.Options{})
	queuetest.Put(t, q, "a", "x")
	c := queuetest.Consume(t, q, "a")
	queuetest.Expect(t, c, "x", 1)
	queuetest.Settle(t, c, queue.Delete)
}

func expectRefused(t *testing.T, url, advice string) {
	t.Helper()
	q := open(t, url, redis.Options{})
	_, put := q.Put(t.Context(), []queue.NewJob{queuetest.Job("a", "x")})
	_, stats := q.Stats(t.Context(), []string{"a"})
	_, reserve := queuetest.Consume(t, q, "a*").Reserve(t.Context())
	for _, err := range []error{put, stats, reserve} {
		if expectError(t, err, advice); strings.Contains(err.Error(), "s3cret") {
			t.Fatalf("the password shows in: %v", err)
		}
	}
}

func TestPasswordsDatabasesAndSockets(t *testing.T) {
	t.Parallel()
	folder, err := os.MkdirTemp("", "redis") // t.TempDir is too long for a socket on macOS
	queuetest.Must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(folder) })
	socket := filepath.Join(folder, "sock")
	server := testenv.Redis(t, "--requirepass", "s3cret/#@", "--unixsocket", socket)
	expectWorking(t, "redis://:s3cret/#@@"+server.Addr+"/3")
	expectWorking(t, "redis+unix://:s3cret%2F%23%40@"+socket+"?db=3")
	if count := testenv.RedisCLI(t, server, "-a", "s3cret/#@", "-n", "3", "get", "{a}:beanrow:deleted"); count != "2" {
		t.Fatalf("database 3 has seen %q jobs", count)
	}
	expectRefused(t, urlOf(server), "give the password")
	expectRefused(t, "redis://:s3cret@"+server.Addr, "check the user and the password")

	// This server quotes the password in its answer.
	deaf := testenv.Redis(t, "--rename-command", "hello", "", "--rename-command", "auth", "")
	expectRefused(t, "redis://:s3cret@"+deaf.Addr, "unknown command")
}

func TestUserWithTheDocumentedRightsKeepsTheContract(t *testing.T) {
	t.Parallel()
	page, err := os.ReadFile("../../docs/redis.md")
	queuetest.Must(t, err)
	server := testenv.Redis(t)
	rule := strings.Fields(regexp.MustCompile("(?s)ACL SETUSER .*?\n```").FindString(string(page)))
	testenv.RedisCLI(t, server, rule[:len(rule)-1]...)
	testenv.RedisCLI(t, server, "acl", "setuser", "default", "off")
	runContract(t, "redis://beanrow:PASSWORD@"+server.Addr+"/1", redis.List)
}

// certificate writes a certificate for 127.0.0.1 that is its own authority, with its key.
func certificate(t *testing.T) string {
	public, private, err := ed25519.GenerateKey(rand.Reader)
	queuetest.Must(t, err)
	template := &x509.Certificate{
		IPAddresses: []net.IP{{127, 0, 0, 1}}, NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour),
		IsCA: true, BasicConstraintsValid: true,
	}
	template.Subject.CommonName = "test"
	cert, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	queuetest.Must(t, err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	queuetest.Must(t, err)
	path := filepath.Join(t.TempDir(), "cert.pem")
	queuetest.Must(t, os.WriteFile(path, append(
		pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...), 0o600))
	return path
}

func TestTLS(t *testing.T) {
	t.Parallel()
	cert, port := certificate(t), testenv.FreePort(t)
	server := testenv.Redis(t, "--tls-port", strconv.Itoa(port),
		"--tls-cert-file", cert, "--tls-key-file", cert, "--tls-ca-cert-file", cert)
	url := "rediss://" + testenv.Addr(port)
	expectWorking(t, url+"?ca="+cert+"&cert="+cert+"&key="+cert)
	testenv.RedisCLI(t, server, "config", "set", "tls-auth-clients", "no")
	expectWorking(t, url+"?ca="+cert)
	expectWorking(t, url+"?verify=false")
	expectRefused(t, url+"?ca="+certificate(t), "certificate")
	expectRefused(t, url+"?ca="+cert+"&server_name=other", "other")
	expectRefused(t, url+"?ca="+cert+".missing", "no such file")
}

func TestOnlyAPolicyThatEvictsJobsGetsAWarning(t *testing.T) {
	t.Parallel()
	server := testenv.Redis(t)
	q := open(t, urlOf(server), redis.Options{})
	for policy, evicts := range map[string]bool{"noeviction": false, "volatile-lru": false, "allkeys-lru": true} {
		testenv.RedisCLI(t, server, "config", "set", "maxmemory-policy", policy)
		warning, err := q.EvictionWarning(t.Context())
		if err != nil || (warning != "") != evicts || evicts && !strings.Contains(warning, policy) {
			t.Errorf("%s gave %q, %v", policy, warning, err)
		}
	}
}

func TestAServerOfAnotherKindIsNamed(t *testing.T) {
	t.Parallel()
	beanstalkd, single := testenv.Beanstalkd(t).Addr, testenv.Redis(t).Addr
	expectRefused(t, "redis://"+beanstalkd, "start the URL with beanstalkd://")
	expectRefused(t, "redis://:s3cret@"+beanstalkd, "start the URL with beanstalkd://")
	expectRefused(t, "redis+cluster://"+single, "start the URL with redis://")
}
