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

// Create is the verb create, on which apply builds.
type Create struct {
	spec *rules.Create
	of   *kube.Type
	// unbound says why the cluster has no such type.
	unbound error
}

// NewCreate resolves the type of the verb's object.
func NewCreate(v *rules.Create, b Binding) Create {
	of, unbound := b.ResolveKind(v.APIVersion, v.Kind)
	return Create{v, of, unbound}
}

// Makes implements Maker.
func (v Create) Makes() (*kube.Type, error) { return v.of, v.unbound }

// Reads implements Maker.
func (Create) Reads() *expr.Fields { return nil }

// Decide implements Verb.
func (v Create) Decide(in Input) (Decision, error) {
	wanted, err := v.Manifest(in)
	if err != nil {
		return Decision{}, err
	}
	if found, err := in.Get(wanted.Key); err != nil || found != nil {
		return Decision{}, err
	}
	return Decision{Change: &change.Change{
		Kind: change.KindCreate, Reason: "absent, and wanted by " + in.Subject.Key.String(), Key: wanted.Key, Op: change.Create{Object: wanted.Object},
	}}, nil
}

// Manifest renders an object, in the subject's namespace unless it names another.
func (v Create) Manifest(in Input) (kube.Item, error) {
	if v.unbound != nil {
		return kube.Item{}, change.General(v.unbound)
	}
	of, owned := v.of, v.spec.Owned
	obj, err := in.renderMap("object", v.spec.Object)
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
