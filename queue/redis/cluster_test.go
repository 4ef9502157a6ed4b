package redis_test

import (
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/beanrow/beanrow/internal/testenv"
	"github.com/beanrow/beanrow/queue"
	"github.com/beanrow/beanrow/queue/queuetest"
	"github.com/beanrow/beanrow/queue/redis"
)

func TestClusterIsReachedOnItsTLSPorts(t *testing.T) {
	t.Parallel()
	cert, port := certificate(t), 0
	testenv.RedisCluster(t, func() []string {
		port = testenv.FreePort(t)
		return []string{
			"--tls-port", strconv.Itoa(port), "--tls-cluster", "yes",
			"--tls-cert-file", cert, "--tls-key-file", cert, "--tls-ca-cert-file", cert,
		}
	})
	q := open(t, "rediss+cluster://"+testenv.Addr(port)+"?ca="+cert+"&cert="+cert, redis.Options{})
	for _, tube := range []string{"b", "c", "a"} { // one on each node
		queuetest.Put(t, q, tube, "x")
	}
}

func TestFrozenNodeHoldsUpNoDueJobOfAnother(t *testing.T) {
	t.Parallel()
	nodes := testenv.RedisCluster(t)
	q := open(t, "redis+cluster://"+nodes[1].Addr, redis.Options{})
	queuetest.Put(t, q, "c", "the client has seen the cluster whole")
	nodes[0].Signal(syscall.SIGSTOP)
	c := queuetest.Consume(t, q, "b", "a")
	_, err := c.Reserve(t.Context())
	expectError(t, err, "did not answer")

	// Only a sweep finds this job.
	testenv.RedisCLI(t, nodes[2], "zadd", "{a}:delayed", strconv.FormatInt(time.Now().Unix()+2, 10), "due")
	queuetest.ExpectBody(t, queuetest.Await(t.Context(), t, c), "due")
}

func TestReplicaOfAClusterNodeTakesOverItsJobsAndLeases(t *testing.T) {
	t.Parallel()
	nodes := testenv.RedisCluster(t)
	master, replica := nodes[0], testenv.RedisClusterReplica(t, nodes)
	q := open(t, "redis+cluster://"+master.Addr, redis.Options{})
	queuetest.Put(t, q, "b", "held", "ready")
	holder := queuetest.Consume(t, q, "b")
	queuetest.Reserve(t, holder)
	testenv.Eventually(t, "the replica has the lease", func() bool {
		return strings.Contains(testenv.RedisCLI(t, replica, "keys", "*"), "leases")
	})
	master.Kill()
	if answer := testenv.RedisCLI(t, replica, "cluster", "failover", "takeover"); answer != "OK" {
		t.Fatal(answer)
	}
	queuetest.Must(t, persist(t, func() error { return holder.Settle(queue.Outcome{Action: queue.Delete}) }))
	queuetest.ExpectBody(t, queuetest.Await(t.Context(), t, holder), "ready")
}
