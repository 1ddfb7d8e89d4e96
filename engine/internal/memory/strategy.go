package memory

import (
	"encoding/base64"
	"fmt"
	"reflect"
	"slices"

	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/rules"
)

// writablePart is what the server takes from a patch sent to this subresource.
func writablePart(t *kube.Type, patch kube.Object, subresource string) (kube.Object, error) {
	builtin, isBuiltin := rules.FindBuiltin(t.Group, t.Resource)
	status, patchesStatus := patch["status"]
	switch {
	case subresource == "" && t.HasStatus:
		return without(patch, "status"), nil
	case subresource == "":
		return patch, nil
	case subresource == "status" && t.HasStatus:
		if !patchesStatus {
			return nil, nil
		}
		return kube.Object{"status": status}, nil
	case subresource == "scale" && (builtin.Scale || !isBuiltin):
		value := patch.Field("spec", "replicas")
		if replicas, whole := value.(int64); !whole || replicas < 0 {
			return nil, fmt.Errorf("spec.replicas must be a whole number of at least 0, not %#v", value)
		}
		return kube.Nest(value, "spec", "replicas"), nil
	}
	return nil, fmt.Errorf("%s have no %s subresource", t, subresource)
}

func without(obj kube.Object, keys ...string) kube.Object {
	rest := obj.Merged(nil)
	for _, key := range keys {
		delete(rest, key)
	}
	return rest
}

// normalize changes what the server changes of every object that it stores.
func normalize(t *kube.Type, obj kube.Object) kube.Object {
	for _, field := range []string{"labels", "annotations", "finalizers", "ownerReferences"} {
		if isEmpty(obj.Field("metadata", field)) {
			obj = withMetadata(obj, field, nil)
		}
	}
	if builtin, found := rules.FindBuiltin(t.Group, t.Resource); found && !builtin.Conditions && obj.Field("status", "conditions") != nil {
		obj = obj.Merged(kube.Nest(nil, "status", "conditions"))
		if !builtin.Status {
			obj = without(obj, "status")
		}
	}
	switch {
	case t.IsNamespace():
		obj = obj.Merged(kube.Nest(obj.Name(), "metadata", "labels", "kubernetes.io/metadata.name"))
	case isCore(t, "secrets") && obj["stringData"] != nil:
		encoded := map[string]any{}
		for key := range obj.Map("stringData") {
			encoded[key] = base64.StdEncoding.EncodeToString([]byte(obj.Text("stringData", key)))
		}
		obj = obj.Merged(kube.Object{"data": encoded, "stringData": nil})
	}
	return obj
}

func isEmpty(value any) bool {
	switch value := value.(type) {
	case map[string]any:
		return len(value) == 0
	case []any:
		return len(value) == 0
	}
	return false
}

func hasGeneration(t *kube.Type) bool {
	builtin, found := rules.FindBuiltin(t.Group, t.Resource)
	if t.Group == "" {
		return slices.Contains([]string{"pods", "podtemplates", "replicationcontrollers"}, t.Resource)
	}
	return !found || builtin.Status
}

func specChanged(t *kube.Type, before, after kube.Object) bool {
	if t.Group == "apps" && t.Resource == "deployments" &&
		!reflect.DeepEqual(before.Map("metadata", "annotations"), after.Map("metadata", "annotations")) {
		return true
	}
	uncounted := []string{"metadata"}
	if t.HasStatus {
		uncounted = append(uncounted, "status")
	}
	return !reflect.DeepEqual(without(before, uncounted...), without(after, uncounted...))
}

func nextGeneration(obj kube.Object) kube.Object {
	if generation, counted := obj.Field("metadata", "generation").(int64); counted {
		return withMetadata(obj, "generation", generation+1)
	}
	return obj
}
