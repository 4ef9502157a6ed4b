package logs

import (
	"testing"

	"github.com/beanrow/beanrow/config"
)

func TestOutputComesAsWholeTaggedLines(t *testing.T) {
	h, out := newHub(t, config.Log{})
	w := worker(h, "emails", 2)
	w.Write(Stdout, "", []byte("booted\r\n\nwaiting"))
	w.Write(Stdout, "42", []byte("sen"))
	w.Write(Stderr, "42", []byte("slow server\nno newline"))
	w.Write(Stdout, "42", []byte("t\n"))
	w.Flush()
	w.Flush()
	w.Write(Stdout, "", []byte("bye"))
	w.Close()
	w.Write(Stdout, "", []byte("too late\n"))
	h.Close()
	wantLines(t, out.lines(),
		"stdout emails/2: booted",
		"stdout emails/2: ",
		"stdout emails/2: waiting",
		"stderr emails/2 job=42: slow server",
		"stdout emails/2 job=42: sent",
		"stderr emails/2 job=42: no newline",
		"stdout emails/2: bye")
}
