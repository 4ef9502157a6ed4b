package jobs

import (
	"bytes"
	"encoding/json"

	"github.com/beanrow/beanrow/queue"
)

// readPlain reads a line as export and most programs write it, several times as fast as encoding/json: one object of
// strings and unsigned numbers. It judges nothing. What it is not sure of, it leaves to that decoder.
func readPlain(text []byte) (l line, ok bool) {
	rest, ok := bytes.CutPrefix(bytes.Trim(text, " \t\r"), []byte("{"))
	for ok {
		var key, value []byte
		if key, rest = plainValue(rest); len(rest) == 0 || rest[0] != ':' {
			break
		}
		if value, rest = plainValue(rest[1:]); len(rest) == 0 || !l.set(key, value) {
			break
		}
		if string(rest) == "}" {
			return l, true
		}
		rest, ok = bytes.CutPrefix(rest, []byte(","))
	}
	return line{}, false
}

// plainValue cuts a string or a number off the start of text. If there is neither, rest is empty.
func plainValue(text []byte) (value, rest []byte) {
	for len(text) > 0 && text[0] == ' ' {
		text = text[1:]
	}
	if len(text) > 0 && text[0] == '"' {
		for i := 1; i < len(text) && text[i] >= ' '; i++ {
			switch text[i] {
			case '"':
				return text[:i+1], text[i+1:]
			case '\\':
				if i++; i == len(text) || plainEscapes[text[i]] == 0 {
					return nil, nil
				}
			}
		}
		return nil, nil
	}
	end := digits(text)
	if end == 0 || end > 1 && text[0] == '0' {
		return nil, nil
	}
	if end < len(text) && text[end] == '.' && digits(text[end+1:]) > 0 {
		end += 1 + digits(text[end+1:])
	}
	return text[:end], text[end:]
}

func digits(text []byte) (count int) {
	for count < len(text) && text[count] >= '0' && text[count] <= '9' {
		count++
	}
	return count
}

var plainEscapes = [256]byte{'"': '"', '\\': '\\', '/': '/', 'n': '\n', 'r': '\r', 't': '\t'}

// unquote returns a copy of what a valid JSON string holds, unless that has other escapes than the plain ones.
func unquote(quoted []byte) (text []byte, ok bool) {
	text = make([]byte, 0, len(quoted)-2)
	for i := 1; i < len(quoted)-1; i++ {
		char := quoted[i]
		if char == '\\' {
			i++
			if char = plainEscapes[quoted[i]]; char == 0 {
				return nil, false
			}
		}
		text = append(text, char)
	}
	return text, true
}

// set reports whether it knows the key, with that kind of value.
func (l *line) set(key, value []byte) bool {
	text := func() string {
		text, _ := unquote(value)
		return string(text)
	}
	quoted := value[0] == '"'
	switch string(key) {
	case `"id"`, `"queue"`, `"age_seconds"`, `"attempts"`, `"size"`:
		return true
	case `"body"`:
		l.Body = value
		return true
	case `"priority"`:
		l.Priority = json.Number(value)
		return !quoted
	case `"delay_seconds"`:
		l.Delay = json.Number(value)
		return !quoted
	case `"ttr_seconds"`:
		l.TTR = json.Number(value)
		return !quoted
	}
	if !quoted {
		return false
	}
	switch string(key) {
	case `"tube"`:
		l.Tube = text()
	case `"state"`:
		l.State = queue.State(text())
	case `"reason"`:
		l.Reason = text()
	case `"stderr"`:
		l.Stderr = text()
	case `"body_base64"`:
		l.Binary = new(text())
	default:
		return false
	}
	return true
}
