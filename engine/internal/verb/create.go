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
	binding Binding
}

// NewCreate resolves the type of the verb's object.
func NewCreate(v *rules.Create, b Binding) Create {
	of, unbound := b.ResolveKind(v.APIVersion, v.Kind)
	return Create{v, of, unbound, b}
}

// Makes implements Maker.
func (v Create) Makes() (*kube.Type, error) { return v.of, v.unbound }

// Reads implements Maker.
func (Create) Reads() *expr.Fields { return nil }

// Decide implements Verb.
func (v Create) Decide(in Input) (Decision, error) {
	key, err := v.Names(in)
	if err != nil {
		return Decision{}, err
	}
	if found, err := in.Get(key); err != nil || found != nil {
		return Decision{}, err
	}
	wanted, err := v.Manifest(in, kube.Item{Key: key})
	if err != nil {
		return Decision{}, err
	}
	if v.spec.Generates {
		wanted = wanted.Merged(kube.Nest(kube.GeneratedFor(in.Subject.Object), "metadata", "labels", kube.GeneratedLabel))
	}
	return Decision{Change: &change.Change{
		Kind: change.KindCreate, Reason: "absent, and wanted by " + in.Subject.Key.String(), Key: key, Mask: v.Mask(in),
		Op: change.Create{Object: v.WithLineage(in.Subject, kube.Item{Key: key, Object: wanted})},
	}}, nil
}

// Names implements Maker. The object is in the subject's namespace unless it names another.
func (v Create) Names(in Input) (kube.Key, error) {
	if v.unbound != nil {
		return kube.Key{}, change.General(v.unbound)
	}
	if v.spec.Identity.Secrecy(in.Eval().Exposure()) == expr.Secret {
		return kube.Key{}, expr.RefuseSecret("metadata.name or metadata.namespace")
	}
	obj, err := in.renderMap("object", v.spec.Identity)
	if err != nil {
		return kube.Key{}, err
	}
	key, owner := kube.Key{Type: v.of, Name: obj.Name()}, in.Subject.Key
	if v.of.Namespaced {
		key.Namespace = cmp.Or(obj.Namespace(), owner.Home())
	}
	switch {
	case key.Name == "":
		return kube.Key{}, errors.New("metadata.name comes out empty")
	case v.of.Namespaced && (key.Namespace == "" || obj.Field("metadata", "namespace") == ""):
		return kube.Key{}, errors.New("metadata.namespace is needed")
	case v.spec.Owned && owner.Type.Namespaced && key.Namespace != owner.Namespace:
		// The garbage collector would take the owner for missing, and delete what we made.
		return kube.Key{}, fmt.Errorf("%s cannot own %s outside its namespace", owner, key)
	}
	return key, nil
}

// Namespace implements Maker.
func (v Create) Namespace(in Input) string {
	obj, err := in.renderMap("object", v.spec.Namespace)
	if err != nil || !v.of.Namespaced {
		return ""
	}
	return cmp.Or(obj.Namespace(), in.Subject.Key.Home())
}

// Manifest renders the object that Names has named. The stored Object is nil if there is none yet.
func (v Create) Manifest(in Input, stored kube.Item) (kube.Object, error) {
	obj, err := in.renderMap("object", v.spec.Object)
	if err != nil {
		return nil, err
	}
	metadata := map[string]any{"namespace": nil}
	if v.of.Namespaced {
		metadata["namespace"] = stored.Key.Namespace
	}
	if owner := in.Subject; v.spec.Owned {
		reference := map[string]any{"apiVersion": owner.Key.Type.APIVersion(), "kind": owner.Key.Type.Kind, "name": owner.Key.Name, "uid": owner.Object.UID()}
		if !controlledByAnother(obj, owner.Key) && !controlledByAnother(stored.Object, owner.Key) {
			reference["controller"] = true
		}
		metadata["ownerReferences"] = append(slices.Clone(obj.List("metadata", "ownerReferences")), reference)
	}
	return obj.Merged(kube.Object{"metadata": metadata}), nil
}

// controlledByAnother reports whether the server would refuse owner as a second controller.
// It goes by name, since a restored owner replaces its own reference.
func controlledByAnother(obj kube.Object, owner kube.Key) bool {
	return slices.ContainsFunc(obj.Objects("metadata", "ownerReferences"), func(reference kube.Object) bool {
		return reference["controller"] == true && (reference.Text("kind") != owner.Type.Kind || reference.Text("name") != owner.Name)
	})
}

// Mask is that of the object which Manifest has given.
func (v Create) Mask(in Input) change.Mask {
	if !in.hides(v.spec.Object) {
		return nil
	}
	obj, _ := in.renderMap("object", v.spec.Object) // Manifest has reported any error.
	return in.mask(v.spec.Object, obj)
}
