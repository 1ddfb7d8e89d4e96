package bind_test

import (
	"errors"
	"testing"

	"github.com/kubetend/tend/engine/internal/bind"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/manifest"
	"github.com/kubetend/tend/rules"
	"github.com/kubetend/tend/rules/typecheck"
)

func TestTheServedSchemaDecidesWhetherAFieldIsMisspelt(t *testing.T) {
	set, err := rules.Load([]rules.Source{{Data: []byte("rules: [{name: r, resource: pods, when: '!has(object.newer)', actions: [delete: {}]}]")}})
	if err != nil {
		t.Fatal(err)
	}
	catalog, err := manifest.NewCatalog(nil, set)
	if err != nil {
		t.Fatal(err)
	}
	with := func(field string, served *typecheck.Schema) *typecheck.Schema {
		return &typecheck.Schema{Type: typecheck.Map, Fields: map[string]*typecheck.Schema{field: nil}, Served: func() *typecheck.Schema { return served }}
	}
	for name, c := range map[string]struct {
		schema *typecheck.Schema
		err    error
		runs   bool
	}{
		"the server has the field":  {schema: with("spec", with("newer", nil)), runs: true},
		"the server lacks it too":   {schema: with("spec", with("spec", nil))},
		"only tend's own schema":    {schema: with("spec", nil)},
		"the schema cannot be read": {err: errors.New("timeout")},
		"the server publishes none": {err: typecheck.ErrNoSchema, runs: true},
	} {
		program := bind.Bind(set, catalog, bind.Config{Schema: func(*kube.Type) (*typecheck.Schema, error) { return c.schema, c.err }})
		if runs := len(program.Standings()[0].Subjects) > 0; runs != c.runs {
			t.Errorf("%s: the rule runs: %t", name, runs)
		}
	}
}
