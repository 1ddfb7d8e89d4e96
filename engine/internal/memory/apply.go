package memory

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/client-go/applyconfigurations"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/merge"
	"sigs.k8s.io/structured-merge-diff/v6/typed"

	"github.com/kubetend/tend/engine/internal/change"
	"github.com/kubetend/tend/engine/internal/children"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/state"
)

// customSchema stands in for a schema that client-go lacks. Maps merge by key, and so do the two lists named here.
const customSchema = `
types:
- {name: custom, map: {fields: [{name: metadata, type: {namedType: metadata}}], elementType: {namedType: any}}}
- name: metadata
  map:
    elementType: {namedType: any}
    fields:
    - {name: finalizers, type: {list: {elementType: {scalar: string}, elementRelationship: associative}}}
    - {name: ownerReferences, type: {list: {elementType: {namedType: any}, elementRelationship: associative, keys: [uid]}}}
- name: any
  scalar: untyped
  list: {elementType: {namedType: any}, elementRelationship: atomic}
  map: {elementType: {namedType: any}}
`

var (
	builtinTypes = sync.OnceValue(func() managedfields.TypeConverter { return applyconfigurations.NewTypeConverter(scheme.Scheme) })
	customTypes  = sync.OnceValues(func() (*typed.Parser, error) { return typed.NewParser(customSchema) })
	updater      = (&merge.UpdaterBuilder{Converter: oneVersion{}, ReturnInputOnNoop: true}).BuildUpdater()
)

// oneVersion takes all versions of a type to have the same fields.
type oneVersion struct{}

func (oneVersion) Convert(v *typed.TypedValue, _ fieldpath.APIVersion) (*typed.TypedValue, error) {
	return v, nil
}

func (oneVersion) IsMissingVersionError(error) bool { return false }

func (x executor) Apply(_ context.Context, c *change.Change, op change.Apply) (change.Result, error) {
	before := x.cluster.Get(c.Key)
	if c.Object == nil && before != nil {
		return change.Result{Status: change.Conflict}, nil
	}
	after, err := Applied(c.Key.Type, before, op)
	if err != nil {
		return change.Result{}, err
	}
	if before == nil {
		return stored(x.cluster.Create(c.Key.Type, after, x.cluster.now))
	}
	if field := children.ImmutableChange(c.Key.Type, before, after); field != "" && op.Replaceable {
		return change.MustReplace(), nil
	} else if field != "" {
		return change.Result{}, fmt.Errorf("%s: field is immutable; %s", field, change.NeverReplaced)
	}
	if specChanged(c.Key.Type, before, after) {
		after = nextGeneration(after)
	}
	if err := checkMetadata(after); err != nil {
		return change.Result{}, err
	}
	return change.Result{Object: x.cluster.commit(c.Key, after)}, nil
}

// Applied returns what a server-side apply makes of an object, which is nil if there is none yet.
func Applied(t *kube.Type, before kube.Object, op change.Apply) (after kube.Object, err error) {
	if before != nil && before.List("metadata", "managedFields") == nil {
		// The server, too, credits an unknown manager with what is there.
		content, err := managed(t, nil, without(before, "apiVersion", "kind", "metadata", "status"), kube.Manager{Name: "before-first-apply"})
		if err != nil {
			return nil, err
		}
		before = withMetadata(before, "managedFields", content.Field("metadata", "managedFields"))
	}
	after, err = managed(t, before.Merged(op.Handover), op.Object, kube.Manager{Name: op.Manager, Applies: true})
	return normalize(t, after), err
}

// tracked credits a writer with the fields that it has changed, on an object to which an entry has applied.
func tracked(t *kube.Type, before, after kube.Object, writer kube.Manager) (kube.Object, error) {
	if !slices.ContainsFunc(after.Objects("metadata", "managedFields"), func(entry kube.Object) bool {
		return strings.HasPrefix(entry.Text("manager"), state.ManagerPrefix)
	}) {
		return after, nil
	}
	return managed(t, withMetadata(before, "managedFields", after.Field("metadata", "managedFields")), after, writer)
}

// managed returns the object after one manager's write, with its managedFields.
func managed(t *kube.Type, before, sent kube.Object, writer kube.Manager) (kube.Object, error) {
	managers, err := before.Managers()
	if err != nil {
		return nil, err
	}
	live, result, err := asTyped(t, before, sent)
	if err != nil {
		return nil, err
	}
	idOf := func(m kube.Manager) string { return fmt.Sprint(m.Name, " ", m.Applies, " ", m.Subresource) }
	writer.APIVersion = t.APIVersion()
	version, sets, byID := fieldpath.APIVersion(writer.APIVersion), fieldpath.ManagedFields{}, map[string]kube.Manager{idOf(writer): writer}
	for _, m := range managers {
		sets[idOf(m)], byID[idOf(m)] = fieldpath.NewVersionedSet(m.Fields, version, m.Applies), m
	}
	if writer.Applies {
		result, sets, err = updater.Apply(live, result, version, sets, idOf(writer), true)
	} else {
		result, sets, err = updater.Update(live, result, version, sets, idOf(writer))
	}
	if err != nil {
		return nil, err
	}
	managers = nil
	for _, id := range slices.Sorted(maps.Keys(sets)) {
		m := byID[id]
		m.Fields = sets[id].Set()
		managers = append(managers, m)
	}
	merged, _ := result.AsValue().Unstructured().(map[string]any)
	return withMetadata(kube.Object{}.Merged(merged), "managedFields", kube.ManagedFields(managers)), nil
}

// asTyped reads two objects under one schema: their type's own if client-go has one that both fit.
// An object of a newer cluster, or a sketch in a rule test, may not.
func asTyped(t *kube.Type, a, b kube.Object) (typedA, typedB *typed.TypedValue, err error) {
	parse := func(as typed.ParseableType) error {
		var errA, errB error
		typedA, errA = as.FromUnstructured(map[string]any(withMetadata(a, "managedFields", nil)), typed.AllowDuplicates)
		typedB, errB = as.FromUnstructured(map[string]any(withMetadata(b, "managedFields", nil)), typed.AllowDuplicates)
		return cmp.Or(errA, errB)
	}
	empty, err := builtinTypes().ObjectToTyped(&unstructured.Unstructured{Object: map[string]any{"apiVersion": t.APIVersion(), "kind": t.Kind}})
	if err == nil && parse(typed.ParseableType{Schema: empty.Schema(), TypeRef: empty.TypeRef()}) == nil {
		return typedA, typedB, nil
	}
	parser, err := customTypes()
	if err == nil {
		err = parse(parser.Type("custom"))
	}
	return typedA, typedB, err
}
