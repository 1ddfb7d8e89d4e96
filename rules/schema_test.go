package rules

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v3"

	"github.com/kubetend/tend/rules/yamldoc"
)

// schemaChecker returns a function that checks one document against Schema, as an editor would.
func schemaChecker(t *testing.T) func(*yaml.Node) error {
	t.Helper()
	compiler := jsonschema.NewCompiler()
	if err := compiler.AddResource("tend.schema.json", must(jsonschema.UnmarshalJSON(bytes.NewReader(Schema())))); err != nil {
		t.Fatal(err)
	}
	schema := must(compiler.Compile("tend.schema.json"))
	return func(document *yaml.Node) error {
		var value any
		if err := document.Decode(&value); err != nil {
			t.Fatal(err)
		}
		return schema.Validate(value)
	}
}

func TestTheSchemaTakesTheExamples(t *testing.T) {
	t.Parallel()
	check := schemaChecker(t)
	paths := slices.Concat(must(filepath.Glob("../examples/*/*.yaml")), must(filepath.Glob("../examples/*/*/*.yaml")))
	paths = slices.DeleteFunc(paths, func(path string) bool { return !strings.Contains("\n"+string(must(os.ReadFile(path))), "\nrules:\n") })
	if len(paths) < 10 {
		t.Fatalf("found only %v", paths)
	}
	for _, path := range append(paths, "testdata/every-field.yaml") {
		for _, document := range must(yamldoc.Parse(strings.NewReader(string(must(os.ReadFile(path)))))) {
			if err := check(document); err != nil {
				t.Errorf("%s: %v", path, err)
			}
		}
	}
}

// The schema may pass what the loader refuses, as it knows no CEL, but never the reverse. On unknown keys and nulls they agree.
func TestTheSchemaAgreesWithTheLoader(t *testing.T) {
	t.Parallel()
	check := schemaChecker(t)
	document := must(yamldoc.Parse(strings.NewReader(everyField())))[0]
	scalar := func(tag, text string) *yaml.Node { return &yaml.Node{Kind: yaml.ScalarNode, Tag: tag, Value: text} }
	list := child(document, "rules")
	for _, rule := range slices.Clone(list.Content) {
		list.Content = []*yaml.Node{rule}
		compare := func(n *yaml.Node, content []*yaml.Node, mustAgree bool) {
			saved := n.Content
			n.Content = content
			defer func() { n.Content = saved }()
			schemaErr := check(document)
			if schemaErr == nil && !mustAgree {
				return
			}
			text := string(must(yaml.Marshal(document)))
			if _, loadErr := load(text); (loadErr == nil) != (schemaErr == nil) {
				t.Errorf("the loader says: %v\nthe schema says: %v\n%s", loadErr, schemaErr, text)
			}
		}
		walk(rule, func(n *yaml.Node) {
			if n.Kind != yaml.MappingNode {
				return
			}
			compare(n, append(slices.Clone(n.Content), scalar("!!str", "extra"), scalar("!!null", "null")), true)
			for i := 0; i < len(n.Content); i += 2 {
				compare(n, slices.Delete(slices.Clone(n.Content), i, i+2), false)
				compare(n, slices.Replace(slices.Clone(n.Content), i+1, i+2, scalar("!!null", "null")), n.Content[i].Value != "name")
				compare(n, slices.Replace(slices.Clone(n.Content), i+1, i+2, scalar("!!int", "1")), false)
			}
		})
	}
}
