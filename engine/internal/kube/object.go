package kube

import (
	"maps"
	"slices"
	"time"
)

// IgnoreAnnotation protects an object from every rule when it is "true".
const IgnoreAnnotation = "kubetend.io/ignore"

// RestoringLabel does the same for the moment in which a restore has yet to give an object its rules' records.
// It is a label because a Deployment's annotations are copied to its ReplicaSets, for good.
const RestoringLabel = "kubetend.io/restoring"

// Object is a Kubernetes object as plain JSON, with whole numbers as int64.
// Objects are shared between goroutines and never changed in place.
type Object map[string]any

// Field returns the value at path, or nil.
func (o Object) Field(path ...string) any {
	var value any = map[string]any(o)
	for _, key := range path {
		parent, _ := value.(map[string]any)
		value = parent[key]
	}
	return value
}

// Text returns the string at path, or "".
func (o Object) Text(path ...string) string {
	text, _ := o.Field(path...).(string)
	return text
}

// Map returns the map at path, or nil.
func (o Object) Map(path ...string) map[string]any {
	entries, _ := o.Field(path...).(map[string]any)
	return entries
}

// List returns the list at path, or nil.
func (o Object) List(path ...string) []any {
	elements, _ := o.Field(path...).([]any)
	return elements
}

// Time returns the RFC 3339 time at path, or the zero time.
func (o Object) Time(path ...string) time.Time {
	parsed, _ := time.Parse(time.RFC3339, o.Text(path...))
	return parsed
}

// Name is metadata.name.
func (o Object) Name() string { return o.Text("metadata", "name") }

// Namespace is metadata.namespace.
func (o Object) Namespace() string { return o.Text("metadata", "namespace") }

// UID is metadata.uid.
func (o Object) UID() string { return o.Text("metadata", "uid") }

// ResourceVersion is metadata.resourceVersion.
func (o Object) ResourceVersion() string { return o.Text("metadata", "resourceVersion") }

// Deleting reports whether the object is being deleted.
func (o Object) Deleting() bool { return o.Text("metadata", "deletionTimestamp") != "" }

// Ignored reports whether the object carries IgnoreAnnotation or RestoringLabel.
func (o Object) Ignored() bool {
	return o.Text("metadata", "annotations", IgnoreAnnotation) == "true" || o.Labels().Has(RestoringLabel)
}

// Finalizers is metadata.finalizers.
func (o Object) Finalizers() []any { return o.List("metadata", "finalizers") }

// HasFinalizer reports whether the object carries the finalizer.
func (o Object) HasFinalizer(name string) bool { return slices.Contains(o.Finalizers(), any(name)) }

// FinalizersWithout returns the object's other finalizers, in order.
func (o Object) FinalizersWithout(names ...string) []any {
	return slices.DeleteFunc(slices.Clone(o.Finalizers()), func(finalizer any) bool {
		name, _ := finalizer.(string)
		return slices.Contains(names, name)
	})
}

// Condition returns the entry of status.conditions with that type and its place in the list, or nil and -1.
func (o Object) Condition(conditionType string) (Object, int) {
	for i, element := range o.List("status", "conditions") {
		if condition, _ := element.(map[string]any); condition["type"] == conditionType {
			return condition, i
		}
	}
	return nil, -1
}

// ConditionIsTrue reports whether the object has a condition of that type with the status True.
func (o Object) ConditionIsTrue(conditionType string) bool {
	condition, _ := o.Condition(conditionType)
	return condition.Text("status") == "True"
}

// Objects returns the maps in the list at path.
func (o Object) Objects(path ...string) (objects []Object) {
	for _, element := range o.List(path...) {
		if entries, isMap := element.(map[string]any); isMap {
			objects = append(objects, entries)
		}
	}
	return objects
}

// Labels is metadata.labels, as selectors take it.
func (o Object) Labels() Labels { return o.Map("metadata", "labels") }

// Labels implements labels.Labels without a copy.
type Labels map[string]any

// Has reports whether the label is set.
func (l Labels) Has(key string) bool {
	_, found := l[key]
	return found
}

// Get returns the label's value, or "".
func (l Labels) Get(key string) string {
	value, _ := l[key].(string)
	return value
}

// Lookup returns the label's value and whether it is set.
func (l Labels) Lookup(key string) (string, bool) { return l.Get(key), l.Has(key) }

// Merged returns the object with a JSON merge patch (RFC 7386) applied. It
// works on the tree so that untouched subtrees stay shared.
func (o Object) Merged(patch Object) Object {
	merged := make(Object, len(o)+len(patch))
	maps.Copy(merged, o)
	for key, value := range patch {
		switch value := value.(type) {
		case nil:
			delete(merged, key)
		case map[string]any:
			merged[key] = map[string]any(Object(o.Map(key)).Merged(value))
		default:
			merged[key] = value
		}
	}
	return merged
}

// Nest returns an object that holds value at path and nothing else.
func Nest(value any, path ...string) Object {
	for _, key := range slices.Backward(path[1:]) {
		value = map[string]any{key: value}
	}
	return Object{path[0]: value}
}

// GracePeriod is metadata.deletionGracePeriodSeconds, or zero.
func (o Object) GracePeriod() int64 {
	seconds, _ := o.Field("metadata", "deletionGracePeriodSeconds").(int64)
	return seconds
}
