package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/beanrow/beanrow/internal/testenv"
)

func TestLaravelPoolTakesItsRedisFromTheApp(t *testing.T) {
	t.Parallel()
	const password = "s3cret p@ss/word"
	at := func(server *testenv.Server) string {
		host, port, _ := strings.Cut(server.Addr, ":")
		return fmt.Sprintf("'host' => '%s', 'port' => %s", host, port)
	}
	// Each returns the "redis" section of config/database.php.
	for name, section := range map[string]func(*site) string{
		"password, database and prefix": func(s *site) string {
			return "'options' => ['prefix' => 'a b&'], 'default' => [" + at(testenv.Redis(s, "--requirepass", password)) +
				", 'database' => '3', 'password' => '" + password + "']"
		},
		"URL": func(s *site) string {
			return "'default' => ['port' => 1, 'url' => 'redis://:s3cret@" +
				testenv.Redis(s, "--requirepass", "s3cret").Addr + "/2']"
		},
		"socket": func(s *site) string {
			testenv.Redis(s, "--unixsocket", s.path("r"))
			return "'default' => ['host' => '" + s.path("r") + "', 'port' => 0]"
		},
		"cluster": func(s *site) string {
			return "'options' => ['cluster' => 'redis', 'prefix' => 'app_'], 'clusters' => ['default' => [[" +
				at(testenv.RedisCluster(s)[0]) + "]]]"
		},
		"Predis": func(s *site) string {
			return "'client' => 'predis', 'options' => ['prefix' => 'app_'], 'default' => [" +
				at(testenv.Redis(s, "--requirepass", password)) + ", 'database' => 3, 'password' => '" + password + "']"
		},
		"sentinel": func(s *site) string {
			sentinel, _, _ := testenv.RedisSentinel(s)
			return "'client' => 'predis', 'default' => ['tcp://" + sentinel.Addr + "', 'options' => " +
				"['replication' => 'sentinel', 'service' => 'jobs', 'parameters' => ['database' => 1]]]"
		},
	} {
		t.Run(name, func(t *testing.T) {
			l := newLaravel(t, "bundled")
			l.queue, l.env = "", append(l.env, "QUEUE_CONNECTION=redis")
			l.write("config/zz.php", `<?php class_exists('Predis\Client') || require 'Predis/autoload.php';
				config(['database.redis' => [`+section(l.site)+`]]); return [];`)
			i := l.work("--queue={mail}")
			l.probe(`j|throw,ok|{"queue":"{mail}","tries":2}`)
			l.awaitStory("j", "run 1, run 2")
			i.awaitDrained("q")
			shown := i.log() + l.must("status", "--json") + l.must("failures", "--json") + l.must("tubes")
			if strings.Contains(shown, "s3cret") {
				l.Fatalf("the password shows:\n%s", shown)
			}
		})
	}
}
