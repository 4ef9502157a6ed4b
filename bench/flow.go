package main

import (
	"bufio"
	"bytes"
	"fmt"
	"math/rand/v2"
	"net"
	"strconv"
	"time"
)

// flow is a backlog that one client puts, and then works off while it watches each of the tubes.
type flow struct {
	jobs, size, tubes int
	mixed             bool // priorities are random, and as many jobs again stay delayed
}

// rate returns the jobs that go in and out in a second.
func (f flow) rate(s *queueServer) float64 {
	jobs, p := s.t.size(f.jobs), s.t.connect(s.addr)
	for n := range f.tubes {
		p.exchange([]byte("watch t"+strconv.Itoa(n)+"\r\n"), 1, "WATCHING ")
	}
	r := bufio.NewReaderSize(p.raw, 64<<10)
	began := time.Now()
	s.t.check(f.put(p.raw, r, jobs))
	for range jobs {
		s.t.check(workOne(p.raw, r, f.size))
	}
	seconds := time.Since(began).Seconds()
	p.exchange([]byte("reserve-with-timeout 0\r\n"), 1, "TIMED_OUT")
	return float64(jobs) / seconds
}

func (f flow) put(w net.Conn, r *bufio.Reader, jobs int) (err error) {
	random := rand.New(rand.NewPCG(1, 1))
	body := append(bytes.Repeat([]byte("x"), f.size), "\r\n"...)
	for n := 0; n < jobs && err == nil; n++ {
		commands, priority := net.Buffers{fmt.Appendf(nil, "use t%d\r\n", n%f.tubes)}, 1024
		replies := []string{"USING ", "INSERTED "}
		if f.mixed {
			priority = random.IntN(1 << 20)
			commands = append(commands, fmt.Appendf(nil, "put 0 %d 60 %d\r\n", 1000+random.IntN(100_000), f.size), body)
			replies = append(replies, "INSERTED ")
		}
		commands = append(commands, fmt.Appendf(nil, "put %d 0 60 %d\r\n", priority, f.size), body)
		_, err = commands.WriteTo(w)
		for i := 0; i < len(replies) && err == nil; i++ {
			_, err = expect(r, replies[i])
		}
	}
	return err
}
