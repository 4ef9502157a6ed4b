package server

import (
	"errors"
	"io"
	"net"
	"strconv"

	"github.com/beanrow/beanrow/queue"
	"github.com/beanrow/beanrow/queue/bundled"
	"github.com/beanrow/beanrow/queue/core"
)

const (
	badFormat      = "BAD_FORMAT"
	unknownCommand = "UNKNOWN_COMMAND"
	notFound       = "NOT_FOUND"
	outOfMemory    = "OUT_OF_MEMORY"
	internalError  = "INTERNAL_ERROR"
)

// A body of this size is sent from where it lies instead of being copied.
const largeBody = 16 << 10

// replies collects what a client is told once its changes are committed.
type replies struct {
	text     []byte
	body     []byte // a large one that ends the last reply
	promises []promise
}

// promise is a reply that holds only if the commit succeeds.
type promise struct {
	from, to int
	put      bool
}

func (r *replies) word(word string) {
	r.text = append(append(r.text, word...), crlf...)
}

func (r *replies) numbers(word string, numbers ...uint64) {
	r.text = append(r.text, word...)
	for _, n := range numbers {
		r.text = strconv.AppendUint(append(r.text, ' '), n, 10)
	}
	r.text = append(r.text, crlf...)
}

// job answers with a job, or that there is none.
func (r *replies) job(word string, j *core.Job) {
	if j == nil {
		r.word(notFound)
		return
	}
	r.numbers(word, j.ID, uint64(len(j.Body)))
	r.data(j.Body)
}

func (r *replies) data(data []byte) {
	if len(data) >= largeBody {
		r.body = data
	} else {
		r.text = append(append(r.text, data...), crlf...)
	}
}

// promise marks all that was added since the text had a length.
func (r *replies) promise(from int, put bool) {
	r.promises = append(r.promises, promise{from, len(r.text), put})
}

// full reports that the replies must be sent before another is added.
func (r *replies) full() bool {
	return r.body != nil || len(r.text) >= largeBuffer-largeBody
}

// retract replaces the promises that a failed commit has broken.
func (r *replies) retract(err error) {
	old, kept := r.text, 0
	r.text = nil
	for _, p := range r.promises {
		if p.put || !errors.Is(err, queue.ErrFull) {
			r.text = append(r.text, old[kept:p.from]...)
			r.word(refusal(err))
			if kept = p.to; kept == len(old) {
				r.body = nil
			}
		}
	}
	r.text = append(r.text, old[kept:]...)
}

func (r *replies) send(w io.Writer) (err error) {
	if r.body != nil {
		_, err = (&net.Buffers{r.text, r.body, crlf}).WriteTo(w)
	} else if len(r.text) > 0 {
		_, err = w.Write(r.text)
	}
	r.text, r.body, r.promises = r.text[:0], nil, r.promises[:0]
	return err
}

// refusal returns the protocol's word for an error of the queue.
func refusal(err error) string {
	switch {
	case errors.Is(err, bundled.ErrDraining):
		return "DRAINING"
	case errors.Is(err, queue.ErrTooBig):
		return "JOB_TOO_BIG"
	case errors.Is(err, queue.ErrFull), errors.Is(err, core.ErrTooManyTubes), errors.Is(err, core.ErrTooManyWatches):
		return outOfMemory
	}
	return internalError
}
