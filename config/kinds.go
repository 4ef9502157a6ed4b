package config

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
)

// kind is a form of value, tied to the field that receives it.
type kind struct {
	form       form // for a section, that of the plain value that may replace it
	set        func(value) error
	mayBeEmpty bool

	keys  []key    // in place of set, for a map with fixed keys
	short []string // the keys that a plain value stands for, where one may replace the map
}

func section(keys ...key) kind {
	return kind{form: form{name: "map"}, keys: keys}
}

// or lets a plain value stand for some keys of a section.
func (k kind) or(short ...string) kind {
	plain := find(k.keys, short[0]).kind.form
	k.form, k.short = plain.called(plain.name+" or map"), short
	return k
}

// store is the kind of a value that read turns into the content of a field.
func store[T any](f form, field *T, read func(value) (T, error)) kind {
	return kind{form: f, set: func(v value) error {
		result, err := read(v)
		if err == nil {
			*field = result
		}
		return err
	}}
}

// scalar is the kind of a single value that parse understands.
func scalar[T any](f form, field *T, parse func(string) (T, error)) kind {
	return store(f, field, parsed(parse))
}

func parsed[T any](parse func(string) (T, error)) func(value) (T, error) {
	return func(v value) (result T, err error) {
		text, err := v.text()
		if err != nil {
			return result, err
		}
		return parse(strings.TrimSpace(text))
	}
}

// each reads a list, or a single value as a list of one.
func each[T any](read func(value) (T, error)) func(value) ([]T, error) {
	return func(v value) (list []T, _ error) {
		var failures fewErrors
		for _, item := range v.items() {
			result, err := read(item)
			list = append(list, result)
			if failures.add(err); failures.enough() {
				break
			}
		}
		return list, errors.Join(failures...)
	}
}

// orOff lets "off" stand for the zero value.
func orOff[T any](parse func(string) (T, error)) func(string) (T, error) {
	return func(text string) (zero T, err error) {
		if isOff(text) {
			return zero, nil
		}
		return parse(text)
	}
}

func positive[T ~int64](parse func(string) (T, error)) func(string) (T, error) {
	return func(text string) (T, error) {
		result, err := parse(text)
		if err == nil && result == 0 {
			err = errors.New("must be more than 0")
		}
		return result, err
	}
}

func between[T int | uint32](least, most T) func(string) (T, error) {
	return func(text string) (T, error) {
		number, err := strconv.ParseInt(text, 10, 64)
		if err != nil || number < int64(least) || number > int64(most) {
			return 0, fmt.Errorf("%.40q is not a whole number from %d to %d", text, least, most)
		}
		return T(number), nil
	}
}

func oneOf[T any](choices map[string]T) func(string) (T, error) {
	return func(text string) (T, error) {
		choice, known := choices[strings.ToLower(text)]
		if !known {
			return choice, fmt.Errorf("%.40q is not one of %s", text, strings.Join(slices.Sorted(maps.Keys(choices)), ", "))
		}
		return choice, nil
	}
}

func word[T any](field *T, choices map[string]T) kind {
	return scalar(choiceForm(choices), field, oneOf(choices))
}

func plainText(field *string) kind {
	return store(textForm, field, value.text)
}

func integer(field *int, least, most int) kind {
	return scalar(rangeForm("integer", least, most), field, between(least, most))
}

func number(field *float64, least, most float64) kind {
	return scalar(rangeForm("number", least, most), field, func(text string) (float64, error) {
		result, err := strconv.ParseFloat(text, 64)
		if inRange := result >= least && result <= most; err != nil || !inRange {
			return 0, fmt.Errorf("%.40q is not a number from %g to %g", text, least, most)
		}
		return result, nil
	})
}

func duration(field *time.Duration) kind {
	return scalar(durationForm, field, ParseDuration)
}

func positiveDuration(field *time.Duration) kind {
	return scalar(durationForm, field, positive(ParseDuration))
}

func countLimit(field *int) kind {
	return scalar(rangeForm("integer", 0, maxCount).orOff(), field, orOff(between(0, maxCount)))
}

func timeLimit(field *time.Duration) kind {
	return scalar(durationForm.orOff(), field, orOff(ParseDuration))
}

func sizeLimit(field *int64) kind {
	return scalar(sizeForm.orOff(), field, orOff(ParseSize))
}

// parseName checks the name of an instance, pool, group or schedule, which appears in paths and on command lines.
func parseName(name string) (string, error) {
	const longest = 100
	forbidden := func(r rune) bool {
		return !unicode.IsGraphic(r) || unicode.IsSpace(r) || strings.ContainsRune("/:*", r)
	}
	switch {
	case name == "" || len(name) > longest:
		return "", fmt.Errorf("a name must have 1 to %d bytes", longest)
	case name[0] == '-' || name[0] == '.' || strings.ContainsFunc(name, forbidden):
		return "", fmt.Errorf(`the name %q cannot hold spaces, "/", ":" or "*", or start with "-" or "."`, name)
	}
	return name, nil
}
