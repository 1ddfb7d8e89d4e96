package checker

import (
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// The names that the campaign's rules use.
const (
	Group     = "soak.example.com"
	Finalizer = Group + "/tend"
	Ignore    = "kubetend.io/ignore"
	Condition = "Seen"

	Tickets    = "tickets"
	Sessions   = "sessions"
	Runs       = "runs"
	Databases  = "databases"
	Volumes    = "volumes"
	Tunnels    = "tunnels"
	ConfigMaps = "configmaps"
	Pods       = "pods"
	Namespaces = "namespaces"
	CRDs       = "customresourcedefinitions"
)

// The figures in the campaign's rules.
const (
	idleFor      = 3 * time.Second
	unusedAfter  = 2 * time.Second
	keepNewest   = 2
	closeTimeout = 4 * time.Second

	// statePrefix starts the keys of tend's own annotations.
	statePrefix = "tend.kubetend.io/"
	// announcementPrefix starts the keys that tell an object's owner of its delete.
	announcementPrefix = "kubetend.io/deletes-"
)

// Deleting reports whether the object exists and is being deleted.
func Deleting(o *Object) bool { return o != nil && o.GetDeletionTimestamp() != nil }

// Held reports whether the object exists and carries tend's finalizer.
func Held(o *Object) bool { return o != nil && slices.Contains(o.GetFinalizers(), Finalizer) }

// Observed reports whether tend's condition shows the object's present note.
func Observed(o *Object) bool {
	return o != nil && slices.ContainsFunc(conditions(o), func(entry any) bool {
		condition, _ := entry.(map[string]any)
		return condition["type"] == Condition && condition["message"] == spec[string](o, "note")
	})
}

func ignored(o *Object) bool { return o.GetAnnotations()[Ignore] == "true" }

func managed(o *Object) bool { return o.GetLabels()["managed"] == "true" && !ignored(o) }

func idle(o *Object) bool { return spec[bool](o, "idle") && !ignored(o) }

// Annotated reports whether one of the annotations is tend's. The checker never reads what it says.
func Annotated(annotations map[string]string) bool {
	for key := range annotations {
		if strings.HasPrefix(key, statePrefix) {
			return true
		}
	}
	return false
}

func spec[T any](o *Object, field string) T {
	value, _, _ := unstructured.NestedFieldNoCopy(o.Object, "spec", field)
	typed, _ := value.(T)
	return typed
}

func conditions(o *Object) []any {
	list, _, _ := unstructured.NestedSlice(o.Object, "status", "conditions")
	return list
}

func expired(ticket *Object, now time.Time) bool {
	expiry, err := time.Parse(time.RFC3339, spec[string](ticket, "expires"))
	return err == nil && !now.Before(expiry)
}

func (w World) unused(configMap *Object) bool {
	return w.count(Pods, configMap.GetNamespace(), func(pod *Object) bool {
		return slices.ContainsFunc(spec[[]any](pod, "volumes"), func(entry any) bool {
			volume, _ := entry.(map[string]any)
			name, _, _ := unstructured.NestedString(volume, "configMap", "name")
			return name == configMap.GetName()
		})
	}) == 0
}

func (w World) superseded(run *Object) bool {
	return w.count(Runs, run.GetNamespace(), func(other *Object) bool {
		return managed(other) && !Deleting(other) &&
			spec[string](other, "group") == spec[string](run, "group") &&
			spec[int64](other, "serial") > spec[int64](run, "serial")
	}) >= keepNewest
}

func (w World) withoutVolumes(database Key) bool {
	return w.count(Volumes, database.Namespace, func(volume *Object) bool {
		return volume.GetLabels()["database"] == database.Name
	}) == 0
}

// cascading reports whether Kubernetes itself is deleting the object along with its namespace, its type or its owners.
func (w World) cascading(key Key) bool {
	return Deleting(w.namespaceOf(key)) || w.orphaned(key) ||
		Deleting(w[Key{Resource: CRDs, Name: key.Resource + "." + Group}])
}
