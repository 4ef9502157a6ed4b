package config

import (
	"encoding/json"

	"go.yaml.in/yaml/v3"
)

// Schema returns the JSON Schema of workers.yaml, for editors. It knows each key and the form of its value, but not
// the rules that span several keys.
func Schema() ([]byte, error) {
	root := tableSchema(topKeys(new(Config), new(parts)))
	root["$schema"] = "http://json-schema.org/draft-07/schema#"
	root["title"] = "beanrow workers.yaml"
	root["definitions"] = schema{
		"pool":     tableSchema(poolKeys(newPoolDraft())),
		"schedule": tableSchema(scheduleKeys(new(scheduleDraft))),
		"alerts":   tableSchema(alertKeys(new(Alerts))),
		"variable": matching(`\$\{`),
	}
	document, err := json.MarshalIndent(root, "", "  ")
	return append(document, '\n'), err
}

func tableSchema(keys []key) schema {
	properties := schema{}
	for _, k := range keys {
		properties[k.name] = k.schema()
	}
	return schema{
		"type": []string{"object", "null"}, "properties": properties,
		"patternProperties": schema{"^" + anchorPrefix: true}, "additionalProperties": false,
	}
}

func (k key) schema() schema {
	accepted := k.kind.form
	if k.kind.keys != nil {
		accepted = accepted.also(tableSchema(k.kind.keys))
	}
	result := accepted.schema()
	if _, isReference := result["$ref"]; isReference {
		result = schema{"allOf": []schema{result}} // this draft ignores whatever stands beside a reference
	}
	result["description"] = k.about
	if preset := any(nil); k.preset != "" && yaml.Unmarshal([]byte(k.preset), &preset) == nil {
		result["default"] = preset
	}
	return result
}
