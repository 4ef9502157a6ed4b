package config

import (
	"maps"
	"slices"
	"strings"
)

// schema is a piece of JSON Schema.
type schema = map[string]any

// form describes a kind of value to people and to editors. The loader takes a few more spellings than the shapes do.
type form struct {
	name   string   // as the reference calls it
	shapes []schema // a value fits one of them
}

var (
	anyText     = schema{"type": []string{"string", "number", "boolean"}}
	anyVariable = schema{"$ref": "#/definitions/variable"}

	textForm    = form{"text", []schema{anyText}}
	pathForm    = textForm.called("path")
	nameForm    = textForm.called("name")
	addressForm = textForm.called("address")
	commandForm = textForm.orList().called("command")
	sourceForm  = textForm.orList().called("URL")
	booleanForm = form{"boolean", []schema{{"enum": []any{true, false, "yes", "no", "on", "off", 0, 1}}, anyVariable}}
	rateForm    = form{"rate", []schema{matching(`^\d+ */`), anyVariable}}
	sizeForm    = form{"size", []schema{matching(`^[\d.]+ *([KMGTkmgt][Ii]?[Bb]?|[Bb])$`), {"const": 0}, anyVariable}}

	durationForm    = form{"duration", []schema{matching(`^[\d.]`), {"type": "number", "minimum": 0}, anyVariable}}
	fsyncForm       = wordForm("always", "never").also(durationForm.shapes[:2]...).called("`always`, `never` or duration")
	autorestartForm = wordForm("always", "unexpected", "never").also(booleanForm.shapes[0])

	poolForm     = form{"map", []schema{{"$ref": "#/definitions/pool"}}}
	alertsForm   = form{"map", []schema{{"$ref": "#/definitions/alerts"}}}
	scheduleForm = form{"map", []schema{{"$ref": "#/definitions/schedule"}}}
)

func matching(pattern string) schema {
	return schema{"type": "string", "pattern": pattern}
}

// rangeForm is the form of an "integer" or a "number".
func rangeForm[T int | int64 | float64](name string, least, most T) form {
	return form{name, []schema{{"type": name, "minimum": least, "maximum": most}, anyVariable}}
}

func wordForm(words ...string) form {
	return form{"`" + strings.Join(words, "`, `") + "`", []schema{{"enum": words}, anyVariable}}
}

func choiceForm[T any](choices map[string]T) form {
	return wordForm(slices.Sorted(maps.Keys(choices))...)
}

func (f form) called(name string) form {
	return form{name, f.shapes}
}

func (f form) also(shapes ...schema) form {
	return form{f.name, slices.Concat(f.shapes, shapes)}
}

// orOff takes false as well, which is how an editor that follows YAML 1.1 reads "off".
func (f form) orOff() form {
	return f.also(schema{"enum": []any{"off", false}}).called(f.name + " or `off`")
}

func (f form) orList() form {
	return f.also(schema{"type": "array", "items": f.schema()}).called(f.name + " or list")
}

// byName is the form of a map whose keys the user chooses.
func (f form) byName() form {
	return form{"map", []schema{{"type": []string{"object", "null"}, "additionalProperties": f.schema()}}}
}

func (f form) schema() schema {
	if len(f.shapes) == 1 {
		return maps.Clone(f.shapes[0])
	}
	return schema{"anyOf": f.shapes}
}
