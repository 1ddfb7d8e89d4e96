// Package kube is the engine's vocabulary: types, keys and objects as plain JSON.
package kube

import (
	"cmp"
	"errors"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubetend/tend/rules"
)

// Type is a resource type at one version. Types come from Intern, so equal
// types are the same pointer.
type Type struct {
	schema.GroupVersionResource
	Kind       string
	Namespaced bool
	// HasStatus is set when the type has a status subresource.
	HasStatus bool
}

var interned sync.Map

// Intern returns the one pointer that stands for t.
func Intern(t Type) *Type {
	shared, _ := interned.LoadOrStore(t, &t)
	return shared.(*Type)
}

// APIVersion is the type's apiVersion field.
func (t *Type) APIVersion() string { return t.GroupVersion().String() }

// String is plural.group.
func (t *Type) String() string { return t.GroupResource().String() }

// IsNamespace reports whether objects of this type are Namespaces.
func (t *Type) IsNamespace() bool { return t.Is("", "namespaces") }

// Is reports whether this is the type with that group and plural, at any version.
func (t *Type) Is(group, resource string) bool { return t.Group == group && t.Resource == resource }

// ErrNotInstalled says that the cluster does not serve a type.
var ErrNotInstalled = errors.New("is not installed")

// Catalog says which types a cluster serves.
type Catalog interface {
	// Resolve fails with an error that names the type, and wraps ErrNotInstalled if that is the cause.
	Resolve(rules.Resource) (*Type, error)
	// ResolveKind fails as Resolve does.
	ResolveKind(apiVersion, kind string) (*Type, error)
	// Wildcard is what `resource: "*"` stands for.
	Wildcard() []*Type
	// Stored is Wildcard for a look-up, in a new slice. It fails if objects may exist that are of none of the types.
	Stored() ([]*Type, error)
}

// Key names an object.
type Key struct {
	Type            *Type
	Namespace, Name string
}

// KeyOf names obj, which is of type t.
func KeyOf(t *Type, obj Object) Key { return Key{t, obj.Namespace(), obj.Name()} }

// String is "Kind namespace/name".
func (k Key) String() string {
	if k.Namespace == "" {
		return k.Type.Kind + " " + k.Name
	}
	return k.Type.Kind + " " + k.Namespace + "/" + k.Name
}

// Compare orders keys by namespace, name and type.
func (k Key) Compare(other Key) int {
	if order := cmp.Or(cmp.Compare(k.Namespace, other.Namespace), cmp.Compare(k.Name, other.Name)); order != 0 {
		return order
	}
	return cmp.Or(cmp.Compare(k.Type.Resource, other.Type.Resource), cmp.Compare(k.Type.Group, other.Type.Group))
}

// Home is the namespace that the object is in or, for a Namespace, its own name.
func (k Key) Home() string {
	if k.Type.IsNamespace() {
		return k.Name
	}
	return k.Namespace
}

// Item is an object and its key.
type Item struct {
	Key    Key
	Object Object
}

// Jobs is the type that the job verb creates.
var Jobs = Intern(Type{
	GroupVersionResource: schema.GroupVersionResource{Group: "batch", Version: "v1", Resource: "jobs"}, Kind: "Job", Namespaced: true, HasStatus: true,
})
