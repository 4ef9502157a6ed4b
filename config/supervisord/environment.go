package supervisord

import (
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

type pair struct {
	at          place
	name, value string
}

// token matches what supervisord's lexer takes for one token of an environment: a quoted text, a comment, a word, or
// any other single character.
var token = regexp.MustCompile(`"[^"]*"|'[^']*'|#.*|[\w/.+\-():\x00][\w/.+\-():\x00"']*|\S`)

// parsePairs reads A=1,B="two". It also reports whether supervisord would pass over some of the text.
func parsePairs(at place, text string) (pairs []pair, dropped, ok bool) {
	all := token.FindAllString(text, -1)
	tokens := slices.DeleteFunc(slices.Clone(all), func(t string) bool { return t[0] == '#' })
	if slices.Contains(tokens, `"`) || slices.Contains(tokens, "'") {
		return nil, false, false
	}
	dropped = len(tokens) < len(all)
	for group := range slices.Chunk(tokens, 4) {
		if len(group) < 3 || group[1] != "=" || strings.Contains(group[0], mark) {
			return nil, false, false
		}
		pairs = append(pairs, pair{at, group[0], strings.Trim(group[2], `'"`)})
		dropped = dropped || len(group) == 4 && group[3] != "," && group[3] != ";"
	}
	return pairs, dropped, true
}

// environment reads an expanded environment option. Later options see its variables as %(ENV_NAME)s, through vars.
func (c *converter) environment(o *option, text string, vars map[string]string) []pair {
	pairs, dropped, ok := parsePairs(o.place, text)
	if !ok {
		pairs, dropped, ok = parsePairs(o.place, c.dissolved(text))
		c.noteWrittenOut(o)
	}
	if !ok {
		c.fail(o, `expected NAME="value",OTHER="value"; put quotes around each value and a comma between them`)
	}
	if dropped {
		c.warn(o.place, "environment: supervisord drops some of this text, and so does beanrow; put quotes around each value")
	}
	for _, p := range pairs {
		vars["ENV_"+p.name] = p.value
	}
	return pairs
}

// addEnvironment adds an env key. Of two variables with one name, the later wins.
func (c *converter) addEnvironment(parent *yaml.Node, pairs []pair) {
	last := map[string]int{}
	for i, p := range pairs {
		last[p.name] = i
	}
	c.addMap(parent, "env", pairs[0].at, func(env *yaml.Node) {
		for i, p := range pairs {
			if last[p.name] == i {
				c.add(env, p.name, c.scalar(p.at, p.value)).Tag = "!!str"
			}
		}
	})
}
