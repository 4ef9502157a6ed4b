package server

import (
	"bytes"
	"strconv"
	"time"

	"github.com/beanrow/beanrow/queue"
)

type verb uint8

// The verbs before reserveJob are those that stats counts, in its order.
const (
	put verb = iota
	peek
	peekReady
	peekDelayed
	peekBuried
	reserve
	reserveWithTimeout
	deleteJob
	release
	use
	watch
	ignore
	bury
	kick
	touch
	stats
	statsJob
	statsTube
	listTubes
	listTubeUsed
	listTubesWatched
	pauseTube
	reserveJob
	kickJob
	quit
	pin
	verbs
)

// grammar has a letter for each argument of a verb: i is an id, n a 32-bit number and t a tube name.
var grammar = [verbs]struct{ name, arguments string }{
	put:                {"put", "nnnn"},
	peek:               {"peek", "i"},
	peekReady:          {"peek-ready", ""},
	peekDelayed:        {"peek-delayed", ""},
	peekBuried:         {"peek-buried", ""},
	reserve:            {"reserve", ""},
	reserveWithTimeout: {"reserve-with-timeout", "n"},
	deleteJob:          {"delete", "i"},
	release:            {"release", "inn"},
	use:                {"use", "t"},
	watch:              {"watch", "t"},
	ignore:             {"ignore", "t"},
	bury:               {"bury", "in"},
	kick:               {"kick", "n"},
	touch:              {"touch", "i"},
	stats:              {"stats", ""},
	statsJob:           {"stats-job", "i"},
	statsTube:          {"stats-tube", "t"},
	listTubes:          {"list-tubes", ""},
	listTubeUsed:       {"list-tube-used", ""},
	listTubesWatched:   {"list-tubes-watched", ""},
	pauseTube:          {"pause-tube", "tn"},
	reserveJob:         {"reserve-job", "i"},
	kickJob:            {"kick-job", "i"},
	quit:               {"quit", ""},
	pin:                {"pin", "tn"},
}

// request is a command line.
type request struct {
	verb    verb
	id      uint64
	tube    string
	numbers [4]uint32
}

func seconds(n uint32) time.Duration {
	return time.Duration(n) * time.Second
}

var space = []byte(" ")

// parse reads a line, or returns the reply that refuses it.
func parse(line []byte) (r request, mistake string) {
	if len(line) > maxLine-len(crlf) || bytes.IndexByte(line, 0) >= 0 {
		return r, badFormat
	}
	name, rest, more := bytes.Cut(line, space)
	for r.verb < verbs && grammar[r.verb].name != string(name) {
		r.verb++
	}
	if r.verb == verbs {
		return r, unknownCommand
	}
	numbers := 0
	for _, kind := range grammar[r.verb].arguments {
		var word []byte
		var err error
		if kind != 't' {
			rest = bytes.TrimLeft(rest, " ")
		}
		word, rest, more = bytes.Cut(rest, space)
		switch kind {
		case 't':
			r.tube = string(word)
			err = queue.CheckTube(r.tube)
		case 'i':
			r.id, err = strconv.ParseUint(string(word), 10, 64)
		default:
			var n uint64
			n, err = strconv.ParseUint(string(word), 10, 32)
			r.numbers[numbers] = uint32(n)
			numbers++
		}
		if err != nil {
			return r, badFormat
		}
		if kind != 't' && len(bytes.TrimLeft(rest, " ")) == 0 {
			more = false
		}
	}
	if more {
		return r, badFormat
	}
	return r, ""
}
