package manifest

import (
	"cmp"
	"maps"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/state"
	"github.com/kubetend/tend/rules/expr"
)

// Load decodes the objects of the types in needs, each trimmed to those fields,
// and supplies the metadata and the Namespaces that a cluster would have.
func (c *Catalog) Load(items []*Item, needs map[*kube.Type]*expr.Fields, now time.Time) ([]kube.Item, error) {
	var identity expr.Fields
	for _, key := range []string{"name", "generateName", "namespace"} {
		identity.Add("metadata", key)
	}
	fields := map[*kube.Type]*expr.Fields{}
	for t, needed := range needs {
		fields[t] = &expr.Fields{}
		fields[t].Merge(needed)
		fields[t].Merge(&identity)
	}
	created := now.UTC().Format(time.RFC3339)
	entries := make([]kube.Item, len(items))
	err := inParallel(len(items), func(i int) error {
		t := c.byKind[items[i].groupKind()]
		obj, err := items[i].Decode(cmp.Or(fields[t], &identity))
		if err == nil {
			entries[i], err = complete(t, obj, items[i], created)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	seen := make(map[kube.Key]*Item, len(items))
	namespaces := map[string]bool{}
	for i, entry := range entries {
		if first := seen[entry.Key]; first != nil {
			return nil, items[i].errorf("%s is given twice, first at %s", entry.Key, first.Position())
		}
		seen[entry.Key] = items[i]
		namespaces[entry.Key.Namespace] = true
	}
	namespaceType := c.byKind[groupKind("v1", "Namespace")]
	for _, name := range slices.Sorted(maps.Keys(namespaces)) {
		if name != "" && seen[kube.Key{Type: namespaceType, Name: name}] == nil {
			implied, _ := complete(namespaceType, kube.Object{ // It has a name, and nothing else to be wrong.
				"apiVersion": "v1", "kind": "Namespace",
				"metadata": map[string]any{"name": name}, "status": map[string]any{"phase": "Active"},
			}, nil, created)
			entries = append(entries, implied)
		}
	}
	return slices.DeleteFunc(entries, func(entry kube.Item) bool { return fields[entry.Key.Type] == nil }), nil
}

// inParallel calls do for 0 to n-1, and returns the error of the lowest.
func inParallel(n int, do func(int) error) error {
	errs := make([]error, runtime.GOMAXPROCS(0))
	var workers sync.WaitGroup
	for w := range errs {
		workers.Go(func() {
			for i := w * n / len(errs); i < (w+1)*n/len(errs) && errs[w] == nil; i++ {
				errs[w] = do(i)
			}
		})
	}
	workers.Wait()
	return cmp.Or(errs...)
}

func complete(t *kube.Type, obj kube.Object, item *Item, created string) (kube.Item, error) {
	metadata := obj.Map("metadata")
	if item != nil && item.raw == nil {
		metadata = maps.Clone(metadata) // It may be the item's own.
		obj["metadata"] = metadata
	}
	if prefix := obj.Text("metadata", "generateName"); obj.Name() == "" && prefix != "" {
		metadata["name"] = prefix + state.Hash(item.Position())[:5]
	}
	if obj.Name() == "" {
		return kube.Item{}, item.errorf("the %s has no metadata.name", t.Kind)
	}
	if !t.Namespaced {
		delete(metadata, "namespace")
	} else if metadata["namespace"] == nil || metadata["namespace"] == "" {
		metadata["namespace"] = "default"
	}
	key := kube.KeyOf(t, obj)
	if problem := CheckMetadata(obj); problem != "" {
		return kube.Item{}, item.errorf("%s: %s", key, problem)
	}
	if obj.UID() == "" {
		metadata["uid"] = UID(t.String(), key.Namespace, key.Name)
	}
	if metadata["creationTimestamp"] == nil {
		metadata["creationTimestamp"] = created
	}
	if metadata["resourceVersion"] == nil {
		metadata["resourceVersion"] = "1"
	}
	switch {
	case t.String() == "secrets" && obj.Text("type") == "":
		obj["type"] = "Opaque"
	case t.String() == "pods" && obj.Deleting() && metadata["deletionGracePeriodSeconds"] == nil && len(obj.Finalizers()) == 0:
		// With no finalizer, only a grace period can be what keeps it.
		metadata["deletionGracePeriodSeconds"] = int64(corev1.DefaultTerminationGracePeriodSeconds)
	case t.IsNamespace():
		obj = obj.Merged(kube.Nest(key.Name, "metadata", "labels", "kubernetes.io/metadata.name"))
	}
	return kube.Item{Key: key, Object: obj}, nil
}

// UID makes up a UID that depends only on parts.
func UID(parts ...string) string {
	hash := state.Hash(parts...)
	return hash[:8] + "-" + hash[8:12] + "-" + hash[12:16] + "-" + hash[16:20] + "-" + hash[20:]
}

// CheckMetadata says what is wrong with metadata that the engine would
// otherwise misread as absent, or returns "".
func CheckMetadata(obj kube.Object) string {
	metadata := obj.Map("metadata")
	for _, key := range []string{"name", "namespace"} {
		if text, isText := metadata[key].(string); metadata[key] != nil && (!isText || strings.TrimSpace(text) != text) {
			return "metadata." + key + " must be a string with no space around it"
		}
	}
	for _, key := range []string{"creationTimestamp", "deletionTimestamp"} {
		if text, _ := metadata[key].(string); metadata[key] != nil {
			if _, err := time.Parse(time.RFC3339, text); err != nil {
				return "metadata." + key + ` "` + text + `" is not an RFC 3339 time, such as 2026-01-31T09:00:00Z`
			}
		}
	}
	for _, key := range []string{"labels", "annotations"} {
		entries, isMap := metadata[key].(map[string]any)
		if metadata[key] != nil && !isMap {
			return "metadata." + key + " must be a map"
		}
		for name, value := range entries {
			if _, isText := value.(string); !isText && value != nil {
				return "the value of " + name + " in metadata." + key + " must be a string: quote it"
			}
		}
	}
	for _, key := range []string{"finalizers", "ownerReferences"} {
		if _, isList := metadata[key].([]any); metadata[key] != nil && !isList {
			return "metadata." + key + " must be a list"
		}
	}
	return ""
}
