package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// Redis starts the real redis-server, with any further flags. It keeps nothing on disk unless they say so.
func Redis(t testing.TB, flags ...string) *Server {
	t.Helper()
	port := FreePort(t)
	return Serve(t, port, "redis-server", append([]string{
		"--bind", "127.0.0.1", "--port", strconv.Itoa(port), "--dir", t.TempDir(), "--save", "",
	}, flags...)...)
}

// RedisCLI runs one command and returns its output. Arguments such as "-a" may come first.
func RedisCLI(t testing.TB, s *Server, args ...string) string {
	t.Helper()
	_, port, _ := strings.Cut(s.Addr, ":")
	args = append([]string{"--no-auth-warning", "-h", "127.0.0.1", "-p", port}, args...)
	output, err := exec.Command(Need(t, "redis-cli"), args...).CombinedOutput()
	if err != nil {
		t.Fatalf("redis-cli %q: %v: %s", args, err, output)
	}
	return strings.TrimSpace(string(output))
}

// RedisCluster starts a cluster of three masters. Each calls flags, if given, for further ones.
func RedisCluster(t testing.TB, flags ...func() []string) []*Server {
	t.Helper()
	var nodes []*Server
	for i, slots := range [][2]string{{"0", "5460"}, {"5461", "10922"}, {"10923", "16383"}} {
		var settings []string
		for _, more := range flags {
			settings = append(settings, more()...)
		}
		node := clusterNode(t, settings...)
		RedisCLI(t, node, "cluster", "addslotsrange", slots[0], slots[1])
		// Nodes with equal epochs settle that among themselves later, and a failover meanwhile can lose to its old master.
		RedisCLI(t, node, "cluster", "set-config-epoch", strconv.Itoa(i+1))
		nodes = append(nodes, node)
	}
	form(t, nodes)
	return nodes
}

// RedisClusterReplica adds a replica of the first node to a cluster, and waits until it could take that node's place.
func RedisClusterReplica(t testing.TB, nodes []*Server) *Server {
	t.Helper()
	replica := clusterNode(t)
	form(t, append(slices.Clone(nodes), replica))
	if answer := RedisCLI(t, replica, "cluster", "replicate", RedisCLI(t, nodes[0], "cluster", "myid")); answer != "OK" {
		t.Fatal(answer)
	}
	for _, node := range nodes {
		Eventually(t, "each node knows the replica's role", func() bool {
			return strings.Contains(RedisCLI(t, node, "cluster", "nodes"), " slave ")
		})
	}
	return replica
}

func clusterNode(t testing.TB, flags ...string) *Server {
	t.Helper()
	return Redis(t, append([]string{
		"--cluster-enabled", "yes", "--cluster-port", strconv.Itoa(FreePort(t)), "--cluster-announce-ip", "127.0.0.1",
		"--cluster-require-full-coverage", "no", "--repl-diskless-sync-delay", "0",
	}, flags...)...)
}

// form introduces the nodes, and waits until each knows the owner of each slot. That news travels later than a node's
// name does, and a replica that is promoted without it claims no slot.
func form(t testing.TB, nodes []*Server) {
	t.Helper()
	for i, node := range nodes {
		host, port, _ := strings.Cut(node.Addr, ":")
		setting := func(name string) string {
			return strings.TrimPrefix(RedisCLI(t, node, "config", "get", name), name+"\n")
		}
		if setting("tls-cluster") == "yes" {
			port = setting("tls-port") // a node sends clients to the port that it was told, until a ping corrects it
		}
		bus := setting("cluster-port")
		for _, earlier := range nodes[:i] {
			RedisCLI(t, earlier, "cluster", "meet", host, port, bus)
		}
	}
	for _, node := range nodes {
		Eventually(t, "the cluster has formed", func() bool {
			info := RedisCLI(t, node, "cluster", "info")
			return strings.Contains(info, "cluster_state:ok") && strings.Contains(info, "cluster_slots_ok:16384")
		})
	}
}

// RedisSentinel starts a master, its replica, and a sentinel that knows them as "jobs". It fails over only after
// KillMaster.
func RedisSentinel(t testing.TB) (sentinel, master, replica *Server) {
	t.Helper()
	master = Redis(t, "--repl-diskless-sync-delay", "0")
	address := strings.Split(master.Addr, ":")
	replica = Redis(t, "--replicaof", address[0], address[1])
	Eventually(t, "the replica is in sync", func() bool {
		return strings.Contains(RedisCLI(t, master, "info", "replication"), "state=online")
	})
	return Sentinel(t, master), master, replica
}

// Sentinel starts a sentinel for a master that has a replica.
func Sentinel(t testing.TB, master *Server) *Server {
	t.Helper()
	file := filepath.Join(t.TempDir(), "sentinel.conf")
	settings := "sentinel monitor jobs " + strings.Replace(master.Addr, ":", " ", 1) + " 1\n" +
		"sentinel down-after-milliseconds jobs 600000\nsentinel failover-timeout jobs 3000\n"
	if err := os.WriteFile(file, []byte(settings), 0o600); err != nil {
		t.Fatal(err)
	}
	port := FreePort(t)
	sentinel := Serve(t, port, "redis-server", file, "--sentinel", "--bind", "127.0.0.1", "--port", strconv.Itoa(port))
	Eventually(t, "the sentinel knows the replica", func() bool {
		return strings.Contains(RedisCLI(t, sentinel, "sentinel", "replicas", "jobs"), "master-link-status\nok")
	})
	return sentinel
}

// KillMaster kills a master, and only then makes its sentinel quick to fail over. One that was quick from the start
// would take a master on a busy machine for dead.
func KillMaster(t testing.TB, sentinel, master *Server) {
	t.Helper()
	master.Kill()
	if answer := RedisCLI(t, sentinel, "sentinel", "set", "jobs", "down-after-milliseconds", "2000"); answer != "OK" {
		t.Fatal(answer)
	}
}
