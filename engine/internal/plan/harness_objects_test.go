package plan_test

import (
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"

	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/rules"
)

// key reads "Kind namespace/name" or "Kind name".
func (w *world) key(name string) kube.Key {
	w.t.Helper()
	kind, path, _ := strings.Cut(name, " ")
	t, err := w.catalog.Lookup(kind)
	w.must(err)
	if namespace, name, namespaced := strings.Cut(path, "/"); namespaced {
		return kube.Key{Type: t, Namespace: namespace, Name: name}
	}
	return kube.Key{Type: t, Name: path}
}

// each reads YAML such as "Pod a/web: {labels: {app: web}, spec: {}}". As in rule tests,
// labels, annotations and finalizers stand for those of metadata.
func (w *world) each(objects string, do func(kube.Key, kube.Object)) {
	w.t.Helper()
	text, err := yaml.YAMLToJSONStrict([]byte(objects))
	w.must(err)
	var byName map[string]any
	w.must(json.Unmarshal(text, &byName))
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		obj, metadata := kube.Object{}, map[string]any{}
		maps.Copy(obj, kube.Object(byName).Map(name))
		maps.Copy(metadata, obj.Map("metadata"))
		for _, field := range []string{"labels", "annotations", "finalizers"} {
			if value, given := obj[field]; given {
				metadata[field] = value
				delete(obj, field)
			}
		}
		obj["metadata"] = metadata
		do(w.key(name), obj)
	}
}

// create stores objects on the API server, and the Namespaces that they lack.
func (w *world) create(objects string) {
	w.t.Helper()
	w.each(objects, func(key kube.Key, obj kube.Object) {
		metadata := map[string]any{"name": key.Name}
		if key.Namespace != "" {
			metadata["namespace"] = key.Namespace
			if w.get("Namespace "+key.Namespace) == nil {
				w.create("Namespace " + key.Namespace + ":")
			}
		}
		obj = obj.Merged(kube.Object{"apiVersion": key.Type.APIVersion(), "kind": key.Type.Kind, "metadata": metadata})
		w.noteWritten(key.Type)
		_, err := w.server.Create(key.Type, obj, w.now)
		w.must(err)
	})
}

// patch sends merge patches, as another writer.
func (w *world) patch(objects string) {
	w.t.Helper()
	w.each(objects, func(key kube.Key, patch kube.Object) {
		_, err := w.server.Patch(key, patch, "")
		w.must(err)
	})
}

// delete deletes objects, as another writer.
func (w *world) delete(names ...string) {
	w.t.Helper()
	for _, name := range names {
		_, err := w.server.Delete(w.key(name), rules.Delete{}, w.now)
		w.must(err)
	}
}

// get returns an object of the API server, or nil.
func (w *world) get(name string) kube.Object {
	w.t.Helper()
	return w.server.Get(w.key(name))
}

// patchStatus sends merge patches to the status, as the objects' controller.
func (w *world) patchStatus(objects string) {
	w.t.Helper()
	w.each(objects, func(key kube.Key, patch kube.Object) {
		_, err := w.server.Patch(key, patch, "status")
		w.must(err)
	})
}
