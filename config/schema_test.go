package config

import (
	"bytes"
	"encoding/json"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v3"
)

// validator returns a function that holds a YAML document against the schema, as an editor would.
func validator(t *testing.T) func(document string) error {
	t.Helper()
	asJSON := func(text []byte, err error) any {
		equal(t, err, nil)
		value, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
		equal(t, err, nil)
		return value
	}
	compiler := jsonschema.NewCompiler()
	equal(t, compiler.AddResource("workers.schema.json", asJSON(Schema())), nil)
	compiled, err := compiler.Compile("workers.schema.json")
	if err != nil {
		t.Fatal(err)
	}
	return func(document string) error {
		var root yaml.Node
		var value any
		equal(t, yaml.Unmarshal([]byte(document), &root), nil)
		quoteKeys(&root)
		equal(t, root.Decode(&value), nil)
		return compiled.Validate(asJSON(json.Marshal(value)))
	}
}

// quoteKeys turns keys such as exit codes into text, which is all that JSON has.
func quoteKeys(node *yaml.Node) {
	for i, child := range node.Content {
		if node.Kind == yaml.MappingNode && i%2 == 0 && child.Tag != "!!merge" {
			child.Tag = "!!str"
		}
		quoteKeys(child)
	}
}

func TestCommittedSchemaIsCurrent(t *testing.T) {
	generated, err := Schema()
	if err != nil || string(generated) != read(t, "../docs/workers.schema.json") {
		t.Errorf("run: go run ./cmd/beanrow schema > docs/workers.schema.json (%v)", err)
	}
}

func TestSchemaTakesEachDefault(t *testing.T) {
	var presets func(keys []key) map[string]any
	presets = func(keys []key) map[string]any {
		all := map[string]any{}
		for _, k := range keys {
			if k.kind.keys != nil {
				all[k.name] = presets(k.kind.keys)
			} else if k.preset != "" {
				all[k.name] = &yaml.Node{Kind: yaml.ScalarNode, Value: k.preset}
			}
		}
		return all
	}
	top := presets(topKeys(new(Config), new(parts)))
	top["defaults"] = presets(poolKeys(newPoolDraft()))
	top["schedules"] = map[string]any{"s": presets(scheduleKeys(new(scheduleDraft)))}
	document, err := yaml.Marshal(top)
	equal(t, err, nil)
	equal(t, validator(t)(string(document)), nil)
}

func TestSchemaAndLoaderAgree(t *testing.T) {
	t.Setenv("N", "2")
	validate := validator(t)
	for line, valid := range map[string]bool{
		"numprocs: 3": true, "numprocs: ${N}": true, "numprocs: {min: 0, max: 9}": true, "numprocs: 1001": false,
		"numprocs: 2.5": false, "numprocs: {most: 2}": false, "numproc: 3": false, "x-note: [a]": true,
		"mode: stream": true, "mode: steam": false, "autostart: no": true, "autostart: maybe": false,
		"max_memory: 128mb": true, "max_memory: 1.5GiB": true, "max_memory: off": true, "max_memory: 128": false,
		"timeout: 30": true, "timeout: 1h30m": true, "timeout: soon": false, "timeout: -1": false,
		"tubes: a": true, "tubes: [a, 7]": true, "tubes: {a: b}": false, "retry:": true, "retry: 3": false,
		"env: {A: 1, B: , C: true}": true, "env: [A=1]": false, "env: {A: [1]}": false, "umask: 022": true,
		"exit_codes: {3: bury}": true, "exit_codes: {3: burn}": false, "rate_limit: 10/s": true, "rate_limit: 10": false,
		"on_failure: [a, b]": true, "on_failure: {command: a, timeout: 5s}": true, "on_failure: {run: a}": false,
		"log: a.log": true, "breaker: 5": true, "retry: {jitter: 2}": false,
	} {
		document := pool(line)
		_, loadErr := Load(file(t, document), nil)
		if schemaErr := validate(document); (loadErr == nil) != valid || (schemaErr == nil) != valid {
			t.Errorf("%s: valid is %t, but the loader says %v, and the schema says %v", line, valid, loadErr, schemaErr)
		}
	}
}
