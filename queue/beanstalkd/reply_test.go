package beanstalkd

import (
	"bufio"
	"bytes"
	"errors"
	"net"
	"strconv"
	"testing"
)

// Whatever a server sends gives bodies that it really sent, and then an error that closes the connection.
func FuzzReplies(f *testing.F) {
	f.Add([]byte("WATCHING 2\r\nRESERVED 7 4\r\na\r\nb\r\nINSERTED 8\r\nBURIED\r\nFOUND 1 0\r\n\r\n"))
	f.Add([]byte("OK 25\r\n---\ntube: \"a\"\nage: -1\nx:\n\r\nOUT_OF_MEMORY\r\n"))
	f.Add([]byte("RESERVED 1 -2\r\n"))
	f.Add([]byte("RESERVED 1 1\r\nabc\r\n"))
	f.Fuzz(func(t *testing.T, sent []byte) {
		near, far := net.Pipe()
		defer far.Close()
		c := &conn{socket: &socket{Conn: near}, in: bufio.NewReader(bytes.NewReader(sent))}
		for {
			r, err := c.read(replyReserved, replyFound, replyOK, replyInserted, replyBuried, replyNotFound)
			if err != nil {
				if !errors.Is(err, ErrUnreachable) || c.err == nil {
					t.Fatalf("%v leaves the connection in use", err)
				}
				return
			}
			if r.body != nil && !bytes.Contains(sent, []byte(strconv.Itoa(len(r.body))+"\r\n"+string(r.body)+"\r\n")) {
				t.Fatalf("%q gives the body %q", sent, r.body)
			}
			for _, value := range fields(r.body) {
				if number(value) < 0 {
					t.Fatalf("%q gives a count below zero", value)
				}
			}
		}
	})
}
