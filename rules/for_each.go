package rules

import (
	"go.yaml.in/yaml/v3"

	"github.com/kubetend/tend/rules/expr"
)

// forEach declares the key that runs an action once for each element of a list. Keys declared after it can use `item`.
func (a *Action) forEach(f *form) {
	f.optional("forEach", "CEL: a list. The entry runs for each element, as item.", expression(&a.ForEach, expr.Items).then(func(p *parser, _ *yaml.Node) {
		p.scope.Each = a.ForEach
	}))
	f.check(func(p *parser, action *yaml.Node) {
		n := child(action, "forEach")
		_, raises := a.Verb.(*Event)
		switch effects := a.Effects(); {
		case a.ForEach == nil:
		case a.Target != "":
			p.Errorf(n, "forEach and target both give item its value: use one of them")
		case effects.Destroys:
			p.Errorf(n, "%s would remove the rule's own object, not the elements: use target, or apply with prune", a.Verb.Name())
		case effects.finalizes:
			p.Errorf(n, "%s cannot take forEach, though the steps of a cleanup can", a.Verb.Name())
		case effects.Records || raises:
			// What is done once for an element is remembered by the element's whole value.
			if whole, err := expr.Compile("item", p.scope, expr.Any, ""); err == nil {
				p.rule.Reads.Merge(whole.Reads())
			}
		}
	})
}
