package kube

import (
	"slices"
	"strings"

	"github.com/kubetend/tend/engine/internal/state"
	"github.com/kubetend/tend/rules/expr"
)

// HasContents reports whether Kubernetes deletes objects along with one of this type that do not name it as their owner.
func (t *Type) HasContents() bool {
	return t.IsNamespace() || t.Is("apiextensions.k8s.io", "customresourcedefinitions")
}

// Contains reports whether an object goes with this Namespace or CRD.
func (k Key) Contains(other Key) bool {
	if k.Type.IsNamespace() {
		return other.Namespace == k.Name
	}
	return other.Type.String() == k.Name
}

// HasMark reports whether the object has a label or an annotation that is, or may be meant to be, a wish to keep it.
func (o Object) HasMark() bool { return len(markKeys(o, "annotations"))+len(markKeys(o, "labels")) > 0 }

func markKeys(obj Object, section string) (keys []string) {
	for key := range obj.Map("metadata", section) {
		if Spares(key) {
			keys = append(keys, key)
		}
	}
	return keys
}

// Spares reports whether a key is that of a sparing annotation, or looks like one.
func Spares(key string) bool { return meantFor(key) != "" }

// MarkFields are what MarkedByPeople reads, with the marks themselves.
func MarkFields() *expr.Fields {
	fields := &expr.Fields{}
	for _, name := range []string{"name", "namespace", "uid", "deletionTimestamp"} {
		fields.Add("metadata", name)
	}
	fields.Add("metadata", "ownerReferences", "uid")
	fields.Add("metadata", "managedFields", "manager")
	for _, section := range []string{"annotations", "labels"} {
		fields.At("metadata", section).Prefixes = []string{MarkerPrefix}
		fields.At("metadata", "managedFields", "fieldsV1", "f:metadata", "f:"+section).Prefixes = []string{"f:" + MarkerPrefix}
	}
	fields.At("metadata", "annotations").Prefixes = []string{MarkerPrefix, RevisionAnnotation}
	return fields
}

// MarkedByPeople returns the objects of a type that people have asked to keep.
func MarkedByPeople(t *Type, objects []Object) (marked []Item) {
	for _, obj := range objects {
		if item := (Item{Key: KeyOf(t, obj), Object: obj}); item.markedByPerson() {
			marked = append(marked, item)
		}
	}
	if t.Is("apps", "replicasets") {
		for _, set := range undoneMarks(objects) {
			marked = append(marked, Item{Key: KeyOf(t, set), Object: set})
		}
	}
	return marked
}

// MarkedHomes returns those of some Namespaces whose marks spare one of the objects.
func MarkedHomes(t *Type, namespaces, objects []Object) []Item {
	return slices.DeleteFunc(MarkedByPeople(t, namespaces), func(home Item) bool {
		return !slices.ContainsFunc(objects, func(obj Object) bool { return obj.Namespace() == home.Key.Name && !obj.Deleting() })
	})
}

// markedByPerson reports whether an object that is to stay has a mark which is neither tend's own, nor Kubernetes' copy of its owner's.
func (i Item) markedByPerson() bool {
	obj, of := i.Object, i.Key.Type
	if !obj.HasMark() || obj.Deleting() {
		return false
	}
	writtenBy := func(manager string) bool {
		var writers []Object
		for _, section := range []string{"annotations", "labels"} {
			for _, key := range markKeys(obj, section) {
				writers = append(writers, obj.WritersOf(section, key)...)
			}
		}
		return len(writers) > 0 && !slices.ContainsFunc(writers, func(entry Object) bool { return entry["manager"] != manager })
	}
	labels := obj.Labels()
	switch owned := len(obj.List("metadata", "ownerReferences")) > 0; {
	case of.Is("", "persistentvolumeclaims"): // Whoever marks a claim template means the data.
		return true
	case owned:
		return !of.Is("apps", "replicasets") && !of.Is("apps", "controllerrevisions") && !writtenBy("kube-controller-manager")
	case of.Group == "rbac.authorization.k8s.io" && labels.Has(MarkerPrefix+"chart"):
		return false
	case labels.Has(MarkerPrefix + "archive"), labels.Has(MarkerPrefix + "history"), of.Is("batch", "jobs") && labels.Has(MarkerPrefix+"instance"):
		return false
	}
	stored := of.Is("coordination.k8s.io", "leases") || of.Is("", "configmaps") && (strings.HasSuffix(i.Key.Name, "-state") || strings.HasSuffix(i.Key.Name, "-last-good"))
	return !stored || !writtenBy(state.FieldManager)
}
