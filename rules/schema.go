package rules

import (
	"encoding/json"
	"maps"
)

// jsonSchema is a JSON Schema (draft 7), by keyword.
type jsonSchema map[string]any

// with returns a copy of s that has one more keyword.
func (s jsonSchema) with(keyword string, value any) jsonSchema {
	extended := jsonSchema{}
	maps.Copy(extended, s)
	extended[keyword] = value
	return extended
}

// Schema returns the JSON Schema of a rules file. It describes the file's
// shape; only Load checks expressions, types and how the parts fit together.
func Schema() []byte {
	schema := documentSyntax(nil).schema().
		with("$schema", "http://json-schema.org/draft-07/schema#").
		with("title", "tend rules")
	data, err := json.MarshalIndent(schema, "", "  ")
	if err != nil {
		panic(err) // the declarations have only strings, numbers, lists and maps
	}
	return append(data, '\n')
}
