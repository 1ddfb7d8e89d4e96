package rules

import (
	"encoding/json"
	"maps"

	"github.com/kubetend/tend/rules/recipe"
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

// orParam also allows ${params.NAME}. A schema with keys to complete keeps them where they are.
func (s jsonSchema) orParam() jsonSchema {
	items, _ := s["items"].(jsonSchema)
	if s["properties"] != nil || items["properties"] != nil {
		return s.with("type", []any{s["type"], "string"}).with("pattern", paramPattern)
	}
	return jsonSchema{"anyOf": []jsonSchema{s, {"type": "string", "pattern": paramPattern}}}
}

const paramPattern = `\$\{\s*params\.`

// entrySchema is that of an entry of `rules`: a rule, or the use of a recipe.
func entrySchema() jsonSchema {
	rule, used := ruleSyntax(&Rule{}).schema(), new(use).syntax().schema()
	var recipes []jsonSchema
	for _, r := range recipe.Library() {
		properties, required := jsonSchema{}, []string{}
		for _, p := range r.Params() {
			schema := jsonSchema{"type": p.Type()}.orParam().with("description", p.Description)
			if p.Default == nil {
				required = append(required, p.Name)
			} else {
				var value any
				_ = p.Default.Decode(&value) // The library's tests decode each.
				schema["default"] = value
			}
			properties[p.Name] = schema
		}
		then := jsonSchema{"properties": jsonSchema{"with": jsonSchema{"properties": properties, "required": required, "additionalProperties": false}}}
		if len(required) > 0 {
			then["required"] = []string{"with"}
		}
		recipes = append(recipes, jsonSchema{"if": jsonSchema{"properties": jsonSchema{"use": jsonSchema{"const": r.Name}}}, "then": then})
	}
	// The keys of both stand at the top, where an editor completes them before it can tell which of the two is meant.
	keys := used["properties"].(jsonSchema)
	top := rule["properties"].(jsonSchema).with("use", keys["use"]).with("with", keys["with"]).with("limit", keys["limit"])
	asRule := jsonSchema{"required": rule["required"], "properties": jsonSchema{"with": false, "limit": rule["properties"].(jsonSchema)["limit"]}}
	return jsonSchema{
		"type": "object", "additionalProperties": false, "properties": top,
		"if": jsonSchema{"required": []string{"use"}}, "then": used.with("allOf", recipes), "else": asRule,
	}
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
