package config

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"

	"github.com/beanrow/beanrow/queue"
)

// maxFromVariables bounds what variables bring into a configuration, and into the env files of a process.
const maxFromVariables = 8 << 20

var (
	reference = regexp.MustCompile(`\$\$\{|\$\{[^}]*\}?`)
	variable  = regexp.MustCompile(`^\$\{([A-Za-z_]\w*)(?:(:-)([^}]*)|:0([1-9]))?\}$`)
)

// expand replaces ${VAR} and ${VAR:-default}. The pool is nil where a value cannot speak of pool and slot. No error
// quotes the text, which may be a password.
func expand(text string, pool *poolFacts, lookUp func(name string) (string, bool)) (string, error) {
	if strings.Contains(text, slotMark) {
		return "", errors.New("the value holds a NUL character; remove it")
	}
	if !strings.Contains(text, "${") {
		return text, nil
	}
	var failures fewErrors
	expanded := reference.ReplaceAllStringFunc(text, func(ref string) string {
		if failures.enough() {
			return ""
		}
		result, err := resolve(ref, pool, lookUp)
		failures.add(err)
		return result
	})
	return expanded, errors.Join(failures...)
}

func resolve(ref string, pool *poolFacts, lookUp func(string) (string, bool)) (string, error) {
	if ref == "$${" {
		return "${", nil
	}
	match := variable.FindStringSubmatch(ref)
	if match == nil || match[4] != "" && match[1] != "BEANROW_SLOT" || strings.Contains(match[3], "${") {
		return "", errors.New(`"${" must start ${NAME} or ${NAME:-default}; write "$${" for the characters themselves`)
	}
	name, hasDefault, fallback := match[1], match[2] != "", match[3]

	// A worker inherits these and may run beanrow itself, so they never come from the environment.
	switch name {
	case "BEANROW_POOL", "BEANROW_SLOT":
		if pool == nil {
			return "", fmt.Errorf("${%s} works only in a pool's commands, env, log and process_name", name)
		}
		if name == "BEANROW_POOL" {
			return pool.name, nil
		}
		width, _ := strconv.Atoi(match[4])
		return slotNumber(pool.firstSlot, width), nil
	case "BEANROW_MODE", "BEANROW_TUBE", "BEANROW_JOB_ID", "BEANROW_ATTEMPT":
		return "", fmt.Errorf("${%s} is set only in a worker's environment; read it there, as in sh -c 'echo $%[1]s'", name)
	}

	value, set := lookUp(name)
	switch {
	case value == "" && hasDefault:
		return fallback, nil
	case !set:
		return "", fmt.Errorf("variable %s is not set; set it, or write ${%[1]s:-default}", name)
	}
	return value, nil
}

// expand is the function of that name, with the variables of the environment, within a limit for the whole load.
func (v value) expand(text string) (string, error) {
	before := v.fromVariables
	expanded, err := expand(text, v.pool, func(name string) (string, bool) {
		content, set := os.LookupEnv(name)
		if v.fromVariables += len(content); v.fromVariables > maxFromVariables {
			return "", true
		}
		return content, set
	})
	if v.fromVariables > max(before, maxFromVariables) {
		return "", fmt.Errorf("variables expand beyond the limit of %s", queue.FormatSize(maxFromVariables))
	}
	return expanded, err
}
