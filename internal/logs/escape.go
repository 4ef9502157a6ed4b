package logs

import (
	"encoding/binary"
	"strings"
	"unicode"
	"unicode/utf8"
)

// appendEscaped appends text so that it can neither end the line nor drive a terminal. The standard encoders
// allocate for each line, and the JSON one lets DEL and the C1 controls through.
func (f format) appendEscaped(dst, text []byte) []byte {
	copied := 0
	for i := f.skipPlain(text, 0); i < len(text); i = f.skipPlain(text, i) {
		r, size := utf8.DecodeRune(text[i:])
		invalid := r == utf8.RuneError && size == 1
		if invalid || f.escapes(r) {
			dst = f.appendEscape(append(dst, text[copied:i]...), r, text[i])
			copied = i + size
		}
		i += size
	}
	return append(dst, text[copied:]...)
}

// skipPlain returns the index of the first byte from i on that is not printable ASCII or that JSON must escape. It
// tests eight bytes at a time: the top bit of a byte is set in the sums below if it is out of range or, after the
// exclusive or, zero.
func (f format) skipPlain(text []byte, i int) int {
	const each, topBits = 0x0101010101010101, 0x8080808080808080
	for ; i+8 <= len(text) && text[i] < utf8.RuneSelf; i += 8 {
		word := binary.LittleEndian.Uint64(text[i:])
		found := word | (word + each) | (word - ' '*each)
		if f == jsonFormat {
			found |= ((word ^ '"'*each) - each) | ((word ^ '\\'*each) - each)
		}
		if found&topBits != 0 {
			break
		}
	}
	for ; i < len(text); i++ {
		if c := text[i]; c < ' ' || c > '~' || f == jsonFormat && (c == '"' || c == '\\') {
			break
		}
	}
	return i
}

func (f format) escapes(r rune) bool {
	switch {
	case r == '\t' || r == '"' || r == '\\':
		return f == jsonFormat
	case r >= '\u2028' && r <= '\u202e', r >= '\u2066' && r <= '\u2069':
		return true // these break a line or reverse the text after them
	default:
		return unicode.IsControl(r)
	}
}

// appendEscape appends the escape for r, whose first byte is first. An invalid byte comes as utf8.RuneError.
func (f format) appendEscape(dst []byte, r rune, first byte) []byte {
	const hex = "0123456789abcdef"
	switch r {
	case '\n':
		return append(dst, `\n`...)
	case '\r':
		return append(dst, `\r`...)
	case '\t':
		return append(dst, `\t`...)
	case '"', '\\':
		return append(dst, '\\', first)
	}
	if f == textFormat && (r < utf8.RuneSelf || r == utf8.RuneError) {
		return append(dst, '\\', 'x', hex[first>>4], hex[first&15])
	}
	return append(dst, '\\', 'u', hex[r>>12&15], hex[r>>8&15], hex[r>>4&15], hex[r&15])
}

// Escape returns text that cannot drive a terminal. Newlines and tabs stay.
func Escape(text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = string(textFormat.appendEscaped(nil, []byte(line)))
	}
	return strings.Join(lines, "\n")
}
