package text

import (
	"errors"
	"fmt"
	"strings"
)

// Dialect is a set of quoting rules. Dialects differ only in what a backslash escapes.
type Dialect struct {
	inQuotes  string // what it escapes between double quotes
	continues bool   // whether it joins two lines
}

// The dialects of sh and of Python's shlex, which supervisord uses.
var (
	Shell = Dialect{inQuotes: "\"\\$`\n", continues: true}
	Shlex = Dialect{inQuotes: `"\`}
)

// Split cuts a command into words. It also returns the first unquoted thing that only a shell would act on, such as
// "|" or a newline that starts another command; that stays in the words as plain text.
func (d Dialect) Split(command string) (words []string, operator string, err error) {
	var word strings.Builder
	var quote byte
	inWord := false
	for i := 0; i < len(command); i++ {
		c := command[i]
		switch {
		case c == '\\' && quote != '\'' && i+1 == len(command):
			return nil, "", errors.New("nothing follows the backslash at the end")
		case c == '\\' && (quote == 0 || quote == '"' && strings.IndexByte(d.inQuotes, command[i+1]) >= 0):
			if i++; command[i] != '\n' || !d.continues {
				word.WriteByte(command[i])
				inWord = true
			}
		case quote != 0 && c == quote:
			quote = 0
		case quote != 0:
			word.WriteByte(c)
		case c == '"' || c == '\'':
			quote, inWord = c, true
		default:
			if operator == "" {
				operator = operatorAt(command[i:])
			}
			if strings.IndexByte(" \t\r\n", c) < 0 {
				word.WriteByte(c)
				inWord = true
			} else if inWord {
				words, inWord = append(words, word.String()), false
				word.Reset()
			}
		}
	}
	if quote != 0 {
		return nil, "", fmt.Errorf("a %c quote is not closed", quote)
	}
	if inWord {
		words = append(words, word.String())
	}
	return words, operator, nil
}

// NoBreakSpace comes with a command that was copied from a web page. It separates no words, so Split reports it as it
// does an operator.
const NoBreakSpace = "\u00a0"

func operatorAt(rest string) string {
	if strings.IndexByte("&|>$;<`\n"+NoBreakSpace, rest[0]) < 0 {
		return ""
	}
	for _, operator := range []string{"&&", "||", ">>", "$(", "|", "&", ";", ">", "<", "`", NoBreakSpace} {
		if strings.HasPrefix(rest, operator) {
			return operator
		}
	}
	// A line that is indented or starts with an option goes on with the same command.
	if len(rest) > 1 && rest[0] == '\n' && strings.IndexByte(" \t\n-", rest[1]) < 0 {
		return "\n"
	}
	return ""
}
