package core

import (
	"cmp"
	"flag"
	"maps"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/beanrow/beanrow/queue"
)

// modelJob and model say what the Queue does in the plainest way: by searching all jobs each time.
type modelJob struct {
	id       uint64
	tube     string
	state    State
	priority uint32
	attempts uint32
	due      Time // the end of a delay or a TTR
	entered  int  // when it got its state
	holder   *modelClient
}

type modelClient struct {
	*Client
	tubes   []string
	ordered bool
	waiting bool
	woken   bool
}

type model struct {
	q       *Queue
	now     Time
	steps   int
	lastID  uint64
	jobs    map[uint64]*modelJob
	pauses  map[string]Time
	clients []*modelClient
	logged  map[uint64]Job

	cursor   *Cursor
	unwalked []*modelJob
}

const modelTTR = 5

var modelTubes = []string{"default", "a", "b"}

func (m *model) Created(j *Job)       { m.logged[j.ID] = *j }
func (m *model) Changed(j *Job)       { m.logged[j.ID] = *j }
func (m *model) Deleted(j *Job)       { delete(m.logged, j.ID) }
func (m *model) Failed(*Job, int)     {}
func (m *model) Paused(string, Pause) {}

func (m *model) connect(tubes []string, ordered bool) *modelClient {
	c := &modelClient{tubes: tubes, ordered: ordered}
	wake := func() { c.woken = true }
	if ordered {
		c.Client = m.q.Consume(tubes, wake)
		return c
	}
	c.Client = m.q.Connect(wake)
	for _, tube := range tubes {
		_ = m.q.Watch(c.Client, tube)
	}
	return c
}

func (m *model) start() {
	m.pauses, m.cursor, m.unwalked = map[string]Time{}, nil, nil
	m.clients = []*modelClient{
		m.connect(modelTubes, false), m.connect(modelTubes[:2], false),
		m.connect([]string{"b", "a"}, true), m.connect([]string{"b", "a"}, true),
	}
}

func (m *model) set(j *modelJob, state State, wait time.Duration) {
	if m.steps++; state == Ready && wait > 0 {
		state = Delayed
	}
	j.state, j.due, j.entered, j.holder = state, m.now.Add(wait), m.steps, nil
	m.unwalked = slices.DeleteFunc(m.unwalked, func(other *modelJob) bool { return other == j })
}

func (m *model) where(keep func(*modelJob) bool) []*modelJob {
	all := slices.SortedFunc(maps.Values(m.jobs), func(a, b *modelJob) int { return a.entered - b.entered })
	return slices.DeleteFunc(all, func(j *modelJob) bool { return !keep(j) })
}

func (m *model) pick(t *rapid.T, states ...State) (*modelJob, *Job) {
	jobs := m.where(func(j *modelJob) bool { return slices.Contains(states, j.state) })
	if len(jobs) == 0 {
		t.Skip()
	}
	j := jobs[rapid.IntRange(0, len(jobs)-1).Draw(t, "job")]
	return j, m.q.Job(j.id)
}

func (m *model) next(c *modelClient) *modelJob {
	jobs := m.where(func(j *modelJob) bool {
		return j.state == Ready && slices.Contains(c.tubes, j.tube) && m.pauses[j.tube] <= m.now
	})
	if len(jobs) == 0 {
		return nil
	}
	return slices.MinFunc(jobs, func(a, b *modelJob) int {
		if c.ordered && a.tube != b.tube {
			return slices.Index(c.tubes, a.tube) - slices.Index(c.tubes, b.tube)
		}
		return cmp.Or(cmp.Compare(a.priority, b.priority), cmp.Compare(a.id, b.id))
	})
}

func (m *model) hold(c *modelClient, j *modelJob) {
	m.set(j, Reserved, modelTTR*time.Second)
	j.holder = c
	j.attempts++
	if c.ordered {
		j.due = Never
	}
}

func (m *model) client(t *rapid.T) *modelClient {
	c := m.clients[rapid.IntRange(0, len(m.clients)-1).Draw(t, "client")]
	if c.waiting {
		m.q.StopWaiting(c.Client)
		c.waiting = false
	}
	return c
}

func drawDelay(t *rapid.T) time.Duration {
	return rapid.SampledFrom([]time.Duration{0, 0, 0, 2 * time.Second, 7 * time.Second}).Draw(t, "delay")
}

func drawPriority(t *rapid.T) uint32 { return rapid.Uint32Range(1022, 1025).Draw(t, "priority") }

func (m *model) put(t *rapid.T) {
	m.lastID++
	j := &modelJob{id: m.lastID, tube: rapid.SampledFrom(modelTubes).Draw(t, "tube"), priority: drawPriority(t)}
	delay := drawDelay(t)
	m.jobs[j.id] = j
	m.set(j, Ready, delay)
	_ = m.q.Put(&Job{ID: j.id, TTR: modelTTR, Status: Status{Priority: j.priority, Delay: delay}}, j.tube, m.now)
}

func (m *model) reserve(t *rapid.T) {
	c := m.client(t)
	want, got := m.next(c), m.q.Reserve(c.Client, m.now)
	switch {
	case want == nil && got == nil:
		m.q.Wait(c.Client)
		c.waiting = true
	case want == nil || got == nil || want.id != got.ID:
		t.Fatalf("reserved %+v, want %+v", got, want)
	default:
		m.hold(c, want)
	}
}

func (m *model) actions() map[string]func(*rapid.T) {
	return map[string]func(*rapid.T){
		"": m.check, "put": m.put, "put2": m.put, "put3": m.put, "reserve": m.reserve, "reserve2": m.reserve,
		"reserve-job": func(t *rapid.T) {
			j, actual := m.pick(t, Ready, Delayed, Buried)
			c := m.client(t)
			m.q.ReserveJob(c.Client, actual, m.now)
			m.hold(c, j)
		},
		"delete": func(t *rapid.T) {
			j, actual := m.pick(t, Ready, Delayed, Reserved, Buried)
			m.q.Delete(actual)
			m.set(j, Ready, 0)
			delete(m.jobs, j.id)
		},
		"release": func(t *rapid.T) {
			j, actual := m.pick(t, Reserved)
			delay, refund := drawDelay(t), rapid.Bool().Draw(t, "refund")
			if j.priority = drawPriority(t); refund {
				j.attempts--
			}
			m.q.Release(actual, j.priority, delay, refund, m.now)
			m.set(j, Ready, delay)
		},
		"bury": func(t *rapid.T) {
			j, actual := m.pick(t, Reserved)
			m.q.Fail(actual, queue.Failure{Reason: "reason"})
			m.q.Bury(actual, j.priority, m.now)
			m.set(j, Buried, 0)
		},
		"touch": func(t *rapid.T) {
			j, actual := m.pick(t, Reserved)
			m.q.Touch(actual, m.now)
			j.due = max(j.due, m.now.Add(modelTTR*time.Second))
		},
		"kick": func(t *rapid.T) {
			j, actual := m.pick(t, Delayed, Buried)
			m.q.Kick(actual, m.now)
			m.set(j, Ready, 0)
			j.attempts = 0
		},
		"pause": func(t *rapid.T) {
			tube, length := rapid.SampledFrom(modelTubes).Draw(t, "tube"), drawDelay(t)
			m.q.Pause(m.q.Tube(tube), length, m.now)
			m.pauses[tube] = m.now.Add(length)
		},
		"tick": func(t *rapid.T) {
			m.now = m.now.Add(time.Duration(rapid.IntRange(1, 4).Draw(t, "seconds")) * time.Second)
			m.q.Tick(m.now, 1000)
			for _, j := range m.where(func(j *modelJob) bool { return j.state != Ready && j.state != Buried }) {
				if j.due <= m.now {
					m.set(j, Ready, 0)
				}
			}
		},
		"reconnect": func(t *rapid.T) {
			c := m.client(t)
			m.clients[slices.Index(m.clients, c)] = m.connect(c.tubes, c.ordered)
			m.q.Disconnect(c.Client, m.now)
			for _, j := range m.where(func(j *modelJob) bool { return j.holder == c }) {
				m.set(j, Ready, 0)
			}
		},
		"walk": m.walk, "restart": m.restart,
	}
}

func (m *model) walk(t *rapid.T) {
	if m.cursor == nil {
		j, actual := m.pick(t, Ready, Delayed, Reserved, Buried)
		m.cursor = actual.Tube.Walk(j.state)
		m.unwalked = m.where(func(other *modelJob) bool { return other.tube == j.tube && other.state == j.state })
		return
	}
	got := m.cursor.Next()
	i := slices.IndexFunc(m.unwalked, func(j *modelJob) bool { return got != nil && j.id == got.ID })
	switch {
	case got == nil && len(m.unwalked) == 0:
		m.cursor.Close()
		m.cursor = nil
	case i < 0:
		t.Fatalf("the walk gave %+v with %d jobs to go", got, len(m.unwalked))
	default:
		m.unwalked = slices.Delete(m.unwalked, i, i+1)
	}
}

// restart keeps only what the journal was told.
func (m *model) restart(*rapid.T) {
	m.q = New(m)
	for _, j := range m.logged {
		m.q.Load(&Job{ID: j.ID, TTR: j.TTR, Status: j.Status, Failure: j.Failure}, []byte(j.Tube.Name))
	}
	m.q.Resume(nil, m.now)
	for _, j := range m.where(func(j *modelJob) bool { return j.state == Reserved }) {
		m.set(j, Ready, 0)
	}
	m.start()
}

func (m *model) check(t *rapid.T) {
	for _, c := range m.clients {
		if c.woken {
			got := m.q.StopWaiting(c.Client)
			j := m.jobs[got.ID]
			if !c.waiting || j.state != Ready || !slices.Contains(c.tubes, j.tube) || m.pauses[j.tube] > m.now {
				t.Fatalf("%+v was handed %+v", c, j)
			}
			m.hold(c, j)
			c.woken, c.waiting = false, false
		}
	}
	for _, c := range m.clients {
		if j := m.next(c); c.waiting && j != nil {
			t.Fatalf("%+v waits beside %+v", c, j)
		}
	}
	var counts Counts
	var memory int64
	for _, j := range m.jobs {
		got := m.q.Job(j.id)
		if got.State != j.state || got.Priority != j.priority || got.Attempts != j.attempts ||
			j.holder != nil && !j.holder.Holds(got) {
			t.Fatalf("got %+v, want %+v", got, j)
		}
		counts.add(got, 1)
		memory += got.memory()
	}
	if m.q.Stats().Counts != counts || m.q.Memory() != memory || m.q.Deadline() <= m.now {
		t.Fatalf("got %+v and %d bytes, want %+v and %d", m.q.Stats(), m.q.Memory(), counts, memory)
	}
	for _, tube := range modelTubes {
		buried := m.where(func(j *modelJob) bool { return j.tube == tube && j.state == Buried })
		if len(buried) > 0 && m.q.Tube(tube).First(Buried).ID != buried[0].id {
			t.Fatalf("the first buried job is not %+v", buried[0])
		}
	}
}

func TestQueueAgreesWithAModel(t *testing.T) {
	if seed := flag.Lookup("rapid.seed").Value; seed.String() == "0" {
		_, _ = seed.Set("1"), flag.Set("rapid.steps", "150")
	}
	rapid.Check(t, func(t *rapid.T) {
		m := &model{now: 1, jobs: map[uint64]*modelJob{}, logged: map[uint64]Job{}}
		m.q = New(m)
		m.start()
		t.Repeat(m.actions())
	})
}
