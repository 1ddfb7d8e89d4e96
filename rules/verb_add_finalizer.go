package rules

import (
	"strings"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/util/validation"
)

// AddFinalizer keeps a finalizer on matching objects that are not being deleted.
type AddFinalizer struct {
	Finalizer     string
	KeepOnUnmatch bool
}

// Name is "addFinalizer".
func (*AddFinalizer) Name() string { return "addFinalizer" }

func (v *AddFinalizer) syntax(a *Action) value {
	name := literal(&v.Finalizer).then(func(p *parser, n *yaml.Node) {
		onBuiltin := p.rule.Wildcard || len(p.rule.changedBuiltins(a)) > 0
		switch problems := validation.IsQualifiedName(v.Finalizer); {
		case problems != nil:
			p.Errorf(n, "%s is not a valid finalizer: %s", quoted(v.Finalizer), problems[0])
		case onBuiltin && !strings.Contains(v.Finalizer, "/"):
			p.Errorf(n, `built-in types take only finalizers with a "/", such as "example.com/%s"`, v.Finalizer)
		}
	})
	return either(yaml.MappingNode, mapping(func(f *form) {
		f.required("name", "The finalizer, such as example.com/teardown.", name)
		f.optional("onUnmatch", "What becomes of it on a live object that stops matching. Default: remove.", toggle(&v.KeepOnUnmatch, "remove", "keep"))
	}), name)
}

func (*AddFinalizer) effects(*Action) Effects { return Effects{finalizes: true} }
