package restore

import (
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/kubetend/tend/engine/internal/kube"
)

// The field managers of a restore. Every write is made as the second, whose marks go to the first once the object
// is whole. So a later run knows what is left to do, and leaves alone what people have changed since.
const (
	manager           = "tend-restore"
	unfinishedManager = "tend-restore/unfinished"
)

func isUnfinished(live kube.Object) bool {
	return slices.ContainsFunc(live.Objects("metadata", "managedFields"), func(entry kube.Object) bool { return entry["manager"] == unfinishedManager })
}

// handedBack returns the managedFields under which each field of a restored object belongs to its former writer again.
// Otherwise server-side apply, as by Helm, would conflict with the restore, and never remove a field.
// newUIDs has the owners' UIDs by their former ones. The marks go to the manager of this name.
func handedBack(archived, live kube.Object, newUIDs map[string]string, name string) ([]any, error) {
	former, err := formerManagers(archived, live, newUIDs)
	if err != nil {
		return nil, err
	}
	current, err := live.Managers()
	if err != nil {
		return nil, err
	}
	marked := &fieldpath.Set{}
	for _, key := range []string{originAnnotation, kube.FirstCreatedAnnotation, kube.KeepUntilAnnotation} {
		if value := live.Field("metadata", "annotations", key); value != nil && value != archived.Field("metadata", "annotations", key) {
			marked.Insert(fieldpath.MakePathOrDie("metadata", "annotations", key))
		}
	}
	current = append(current, kube.Manager{Name: name, APIVersion: live.Text("apiVersion"), Fields: marked})
	var managers []kube.Manager
	for _, m := range slices.Concat(former, current) {
		if m.Name == unfinishedManager && m.Fields != marked {
			continue
		}
		same := slices.IndexFunc(managers, func(other kube.Manager) bool {
			return other.Name == m.Name && other.Applies == m.Applies && other.Subresource == m.Subresource && (m.Applies || other.APIVersion == m.APIVersion)
		})
		if same < 0 {
			managers = append(managers, m)
		} else {
			managers[same].Fields = managers[same].Fields.Union(m.Fields)
		}
	}
	return kube.ManagedFields(managers), nil
}

// formerManagers are those of the copy, without the fields that did not come back.
func formerManagers(archived, live kube.Object, newUIDs map[string]string) ([]kube.Manager, error) {
	var entries []any
	for _, entry := range archived.Objects("metadata", "managedFields") {
		if entry.Text("subresource") == "status" {
			continue
		}
		entry = runtime.DeepCopyJSON(entry)
		metadata := entry.Map("fieldsV1", "f:metadata")
		delete(metadata, "f:finalizers")
		keepKeys(metadata, "f:annotations", func(key string) (string, bool) {
			return key, live.Field("metadata", "annotations", strings.TrimPrefix(key, "f:")) != nil
		})
		keepKeys(metadata, "f:ownerReferences", func(key string) (string, bool) {
			uid := newUIDs[strings.TrimSuffix(strings.TrimPrefix(key, `k:{"uid":"`), `"}`)]
			return `k:{"uid":"` + uid + `"}`, uid != ""
		})
		if len(metadata) == 0 {
			delete(entry.Map("fieldsV1"), "f:metadata")
		}
		entries = append(entries, map[string]any(entry))
	}
	return kube.Nest(entries, "metadata", "managedFields").Managers()
}

// keepKeys renames or drops the members of a set of fields. The set goes with its last member.
func keepKeys(parent map[string]any, field string, keep func(key string) (string, bool)) {
	members, _ := parent[field].(map[string]any)
	kept := map[string]any{}
	for key, value := range members {
		if key, stays := keep(key); stays {
			kept[key] = value
		}
	}
	if len(kept) == 0 {
		delete(parent, field)
		return
	}
	maps.DeleteFunc(members, func(key string, _ any) bool { return key != "." })
	maps.Copy(members, kept)
}
