package verb

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/kubetend/tend/engine/internal/change"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/rules"
	"github.com/kubetend/tend/rules/expr"
)

func create(v *rules.Create, b Binding) Verb {
	of, unbound := b.ResolveKind(v.APIVersion, v.Kind)
	render := func(in Input) (kube.Item, error) {
		if unbound != nil {
			return kube.Item{}, change.General(unbound)
		}
		return manifest(in, of, v.Object, v.Owned)
	}
	return Verb{Creates: of, Unbound: unbound, Manifest: render, Decide: func(in Input) (Decision, error) {
		wanted, err := render(in)
		if err != nil {
			return Decision{}, err
		}
		if found, err := in.Get(wanted.Key); err != nil || found != nil {
			return Decision{}, err
		}
		return Decision{Change: &change.Change{
			Kind: change.KindCreate, Reason: "absent, and wanted by " + in.Subject.Key.String(), Key: wanted.Key, Op: change.Create{Object: wanted.Object},
		}}, nil
	}}
}

// manifest renders an object, in the subject's namespace unless it names another.
func manifest(in Input, of *kube.Type, template *expr.Template, owned bool) (kube.Item, error) {
	obj, err := in.renderMap("object", template)
	if err != nil {
		return kube.Item{}, err
	}
	key, owner := kube.Key{Type: of, Name: obj.Name()}, in.Subject.Key
	metadata := map[string]any{"namespace": nil}
	if of.Namespaced {
		key.Namespace = cmp.Or(obj.Namespace(), owner.Home())
		metadata["namespace"] = key.Namespace
	}
	switch {
	case key.Name == "":
		return kube.Item{}, errors.New("metadata.name comes out empty")
	case of.Namespaced && (key.Namespace == "" || obj.Field("metadata", "namespace") == ""):
		return kube.Item{}, errors.New("metadata.namespace is needed")
	case owned && owner.Type.Namespaced && key.Namespace != owner.Namespace:
		// The garbage collector would take the owner for missing, and delete what we made.
		return kube.Item{}, fmt.Errorf("%s cannot own %s outside its namespace", owner, key)
	case owned:
		metadata["ownerReferences"] = append(slices.Clone(obj.List("metadata", "ownerReferences")), map[string]any{
			"apiVersion": owner.Type.APIVersion(), "kind": owner.Type.Kind, "name": owner.Name, "uid": in.Subject.Object.UID(),
		})
	}
	return kube.Item{Key: key, Object: obj.Merged(kube.Object{"metadata": metadata})}, nil
}
