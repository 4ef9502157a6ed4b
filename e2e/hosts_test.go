package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/beanrow/beanrow/internal/control"
	"github.com/beanrow/beanrow/internal/fleet"
	"github.com/beanrow/beanrow/internal/testenv"
)

// shared is a site whose queue several hosts use. On the bundled queue, the first host that it makes runs that queue
// and the others reach it over TCP.
type shared struct {
	*site
	servers []*testenv.Server // the shards, the nodes, or the master, its replica and their sentinel
	hosts   int
}

var sharedQueues = []string{"bundled", "beanstalkd", "shards", "redis", "sentinel", "cluster"}

func onEachShared(t *testing.T, queues []string, test func(s *shared)) {
	t.Parallel()
	for _, queue := range queues {
		t.Run(queue, func(t *testing.T) { test(newShared(t, queue)) })
	}
}

func newShared(t *testing.T, queue string) *shared {
	s := &shared{site: newSite(t).on(queue)}
	switch queue {
	case "shards":
		var urls []string
		for range 2 {
			server := testenv.Beanstalkd(t, "-b", t.TempDir())
			s.servers, urls = append(s.servers, server), append(urls, "beanstalkd://"+server.Addr)
		}
		s.queue = "queue: {url: [" + strings.Join(urls, ", ") + "]}\n"
	case "sentinel":
		sentinel, master, replica := testenv.RedisSentinel(t)
		s.servers, s.queue = []*testenv.Server{master, replica, sentinel}, "queue: redis+sentinel://"+sentinel.Addr+"/jobs\n"
	case "cluster":
		s.servers = testenv.RedisCluster(t)
		s.queue = "queue: redis+cluster://" + s.servers[0].Addr + "," + s.servers[1].Addr + "\n"
	}
	return s
}

// host returns a site with a folder and a state directory of its own. $SITE stays the folder that all hosts share.
func (s *shared) host() *site {
	s.hosts++
	h := *s.site
	h.dir = s.path(fmt.Sprint("host", s.hosts))
	h.env = append(slices.Clone(s.env), "BEANROW_STATE_DIR="+h.path("state"), fmt.Sprint("HOST=", s.hosts))
	if strings.Contains(s.queue, "listen") && s.hosts > 1 {
		h.queue = "queue: beanstalkd://" + s.addr + "\n"
	}
	s.check(os.Mkdir(h.dir, 0o755))
	return &h
}

// join starts a host whose w.sh is a script.
func (s *shared) join(script, configuration string) *instance {
	s.Helper()
	h := s.host()
	h.write("w.sh", script)
	h.configure(configuration)
	return h.run()
}

// awaitHosts waits until "status --fleet" lists so many hosts.
func (s *site) awaitHosts(count int) []fleet.Host {
	s.Helper()
	var status control.FleetStatus
	s.await(fmt.Sprintf("the fleet has %d hosts", count), func() bool {
		status = control.FleetStatus{}
		r := s.try("status", "--fleet", "--json")
		return r.code == 0 && json.Unmarshal([]byte(r.stdout), &status) == nil && len(status.Hosts) == count
	})
	return status.Hosts
}

// label is how a fleet names an instance, since all of a test's have one host name.
func (i *instance) label() string {
	name, _ := os.Hostname()
	return fmt.Sprintf("%s/%d", name, i.client.Instance.Pid)
}
