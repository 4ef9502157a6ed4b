package logs

import (
	"strconv"
	"strings"
	"unicode"
)

const (
	timeLayout    = "2006-01-02T15:04:05.000Z07:00"
	continuesMark = " [line continues]"
)

// format is the form of the main log. A line is a head, which holds the tags, then the message, then a tail.
type format bool

const (
	textFormat format = false
	jsonFormat format = true
)

func (f format) appendEntry(dst []byte, e *Entry) []byte {
	t := e.tags()
	dst = f.appendHead(dst, &t)
	dst = f.appendEscaped(dst, []byte(e.Message))
	return f.appendTail(dst, e.Continues, e.Attrs)
}

func (f format) appendHead(dst []byte, t *tags) []byte {
	if f == jsonFormat {
		return appendJSONHead(dst, t)
	}
	return appendTextHead(dst, t)
}

func (f format) appendTail(dst []byte, continues bool, attrs []Attr) []byte {
	if f == jsonFormat {
		return appendJSONTail(dst, continues, attrs)
	}
	return appendTextTail(dst, continues, attrs)
}

func appendTextHead(dst []byte, t *tags) []byte {
	dst = append(t.time.AppendFormat(dst, timeLayout), ' ')
	column := len(dst)
	dst = append(append(dst, t.level...), t.stream...)
	for len(dst) < column+len(Stdout) {
		dst = append(dst, ' ')
	}
	untagged := len(dst)
	if t.pool != "" {
		dst = appendWord(append(dst, ' '), t.pool)
	}
	if t.slot != noSlot {
		dst = strconv.AppendInt(append(dst, '/'), int64(t.slot), 10)
	}
	if t.job != "" {
		dst = appendWord(append(dst, " job="...), t.job)
	}
	if len(dst) > untagged {
		dst = append(dst, ':')
	}
	return append(dst, ' ')
}

func appendTextTail(dst []byte, continues bool, attrs []Attr) []byte {
	if continues {
		dst = append(dst, continuesMark...)
	}
	for _, a := range attrs {
		dst = appendWord(append(dst, ' '), a.Key)
		dst = appendWord(append(dst, '='), a.Value)
	}
	return append(dst, '\n')
}

// appendWord quotes a value that could otherwise be read as several, or as more than text.
func appendWord(dst []byte, word string) []byte {
	needsQuotes := func(r rune) bool {
		return r == ' ' || r == '"' || r == '=' || r == unicode.ReplacementChar || !strconv.IsPrint(r)
	}
	if word == "" || strings.ContainsFunc(word, needsQuotes) {
		return strconv.AppendQuote(dst, word)
	}
	return append(dst, word...)
}

func appendJSONHead(dst []byte, t *tags) []byte {
	dst = append(t.time.AppendFormat(append(dst, `{"time":"`...), timeLayout), '"')
	if t.stream != "" {
		dst = appendJSONString(append(dst, `,"stream":`...), string(t.stream))
	} else {
		dst = appendJSONString(append(dst, `,"level":`...), t.level)
	}
	if t.pool != "" {
		dst = appendJSONString(append(dst, `,"pool":`...), t.pool)
	}
	if t.slot != noSlot {
		dst = strconv.AppendInt(append(dst, `,"slot":`...), int64(t.slot), 10)
	}
	if t.job != "" {
		dst = appendJSONString(append(dst, `,"job":`...), t.job)
	}
	return append(dst, `,"msg":"`...)
}

func appendJSONTail(dst []byte, continues bool, attrs []Attr) []byte {
	dst = append(dst, '"')
	if continues {
		dst = append(dst, `,"continues":true`...)
	}
	for _, a := range attrs {
		dst = append(appendJSONString(append(dst, ','), a.Key), ':')
		if a.literal {
			dst = append(dst, a.Value...)
		} else {
			dst = appendJSONString(dst, a.Value)
		}
	}
	return append(dst, '}', '\n')
}

func appendJSONString(dst []byte, s string) []byte {
	return append(jsonFormat.appendEscaped(append(dst, '"'), []byte(s)), '"')
}
