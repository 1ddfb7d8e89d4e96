package kube

import (
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubetend/tend/rules"
)

// The types that lead to a volume's data, or open it.
var (
	Volumes      = Intern(Type{GroupVersionResource: schema.GroupVersionResource{Version: "v1", Resource: "persistentvolumes"}, Kind: "PersistentVolume", HasStatus: true})
	Claims       = Intern(Type{GroupVersionResource: schema.GroupVersionResource{Version: "v1", Resource: "persistentvolumeclaims"}, Kind: "PersistentVolumeClaim", Namespaced: true, HasStatus: true})
	Secrets      = Intern(Type{GroupVersionResource: schema.GroupVersionResource{Version: "v1", Resource: "secrets"}, Kind: "Secret", Namespaced: true})
	StatefulSets = Intern(Type{GroupVersionResource: schema.GroupVersionResource{Group: "apps", Version: "v1", Resource: "statefulsets"}, Kind: "StatefulSet", Namespaced: true, HasStatus: true})
)

// IsClaim reports whether objects of this type are PersistentVolumeClaims.
func (t *Type) IsClaim() bool { return t.GroupResource() == Claims.GroupResource() }

// IsStatefulSet reports whether objects of this type are StatefulSets.
func (t *Type) IsStatefulSet() bool { return t.GroupResource() == StatefulSets.GroupResource() }

// MayTakeClaims reports whether Kubernetes may delete a claim when an object of this type is removed.
func (t *Type) MayTakeClaims() bool {
	return t.IsClaim() || t.IsStatefulSet() || t.IsNamespace() || t.IsCustom()
}

// MayHoldData is false for the types that a template makes again as they were.
func (t *Type) MayHoldData() bool {
	return t.MayTakeClaims() || t.HasContents() || t.GroupResource() == Volumes.GroupResource()
}

// IsCustom reports whether the type is not built into Kubernetes.
func (t *Type) IsCustom() bool {
	_, builtIn := rules.FindBuiltin(t.Group, t.Resource)
	return !builtIn
}
