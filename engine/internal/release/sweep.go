package release

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"
	"k8s.io/client-go/util/workqueue"

	"github.com/kubetend/tend/engine/internal/cluster"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/state"
	"github.com/kubetend/tend/rules"
	"github.com/kubetend/tend/rules/expr"
)

const workers = 16

var untilNoConflict = wait.Backoff{Steps: 12, Duration: 5 * time.Millisecond, Factor: 1.5, Jitter: 0.5}

var definitions = schema.GroupVersionResource{Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions"}

// sweeper finds an instance's finalizers and annotations on objects, and takes them off.
type sweeper struct{ *target }

// sweep is one pass over the objects of some types.
type sweep struct {
	scope      []string
	finalizers []state.Finalizer
	annotated  []state.Type
	// spareDeleting leaves a finalizer whose cleanup is due.
	spareDeleting bool
	dryRun        bool
}

// swept says what no object in the scope carries any more.
type swept struct {
	finalizers []state.Finalizer
	annotated  []state.Type
	changed    int
}

func (r sweeper) sweep(ctx context.Context, s sweep) (swept, error) {
	var result swept
	recorded := append(typesOf(s.finalizers), without(s.annotated, typesOf(s.finalizers))...)
	if len(recorded) == 0 {
		return result, nil
	}
	catalog, err := r.clients.Reader.Discover(ctx)
	if err != nil {
		return result, err
	}
	var failures []error
	for _, recordedType := range recorded {
		finalizers := finalizersOn(recordedType, s.finalizers)
		t, objects, err := r.list(ctx, catalog, recordedType, s.scope)
		var changed int
		var spared []state.Finalizer
		if err == nil {
			changed, spared, err = r.stripAll(ctx, s, t, objects, finalizers)
			result.changed += changed
		}
		switch {
		case err == nil:
			result.finalizers = append(result.finalizers, without(finalizers, spared)...)
			result.annotated = append(result.annotated, recordedType)
		case len(finalizers) == 0 && ctx.Err() == nil:
			// The permission may have left with the rule, and an annotation holds nothing up.
			r.warn("annotations may be left on %s: %v", recordedType, err)
		default:
			failures = append(failures, fmt.Errorf("releasing %s: %w", recordedType, err))
		}
	}
	return result, errors.Join(failures...)
}

// list returns the metadata of the objects in scope. A type that is gone has none.
func (r sweeper) list(ctx context.Context, catalog kube.Catalog, recorded state.Type, scope []string) (*kube.Type, []kube.Object, error) {
	t, err := catalog.Resolve(rules.Resource{Group: recorded.Group, Resource: recorded.Resource})
	if errors.Is(err, kube.ErrNotInstalled) {
		return nil, nil, r.confirmGone(ctx, recorded)
	}
	if err != nil || len(scope) > 0 && !t.Namespaced && !t.IsNamespace() {
		return nil, nil, err
	}
	fields := &expr.Fields{}
	for _, field := range []string{"name", "namespace", "uid", "resourceVersion", "deletionTimestamp", "finalizers", "annotations"} {
		fields.Add("metadata", field)
	}
	objects, err := r.clients.Reader.List(ctx, cluster.Source{Type: t, Namespaces: scope, Fields: fields})
	return t, objects, err
}

// confirmGone guards against a type that discovery lacks while its objects are still stored.
func (r sweeper) confirmGone(ctx context.Context, t state.Type) error {
	// A list, since that is what the rules' permissions have.
	found, err := r.clients.Metadata.Resource(definitions).List(ctx, metav1.ListOptions{FieldSelector: "metadata.name=" + t.String()})
	switch {
	case apierrors.IsForbidden(err):
		r.warn("%s is not served, and is taken to be gone with its objects", t)
		return nil
	case err == nil && len(found.Items) > 0:
		return errors.New("its CustomResourceDefinition exists but serves no version; serve one, or delete it")
	}
	return err
}

// stripAll returns how many objects it changed, and the finalizers that it left on some.
func (r sweeper) stripAll(ctx context.Context, s sweep, t *kube.Type, objects []kube.Object, finalizers []state.Finalizer) (changed int, spared []state.Finalizer, err error) {
	var tally sync.Mutex
	failed := 0
	parallel := workers
	if s.dryRun {
		parallel = 1 // Keeps the listing in order.
	}
	workqueue.ParallelizeUntil(ctx, parallel, len(objects), func(i int) {
		done, stripErr := r.strip(ctx, s, t, objects[i], finalizers)
		tally.Lock()
		defer tally.Unlock()
		spared = append(spared, done.spared...)
		switch {
		case stripErr != nil:
			failed++
			err = fmt.Errorf("%s: %w", kube.KeyOf(t, objects[i]), stripErr)
		case !done.empty():
			changed++
		}
	})
	if failed > 1 {
		err = fmt.Errorf("%w (and %d more)", err, failed-1)
	}
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return changed, spared, err
}

// removal is what comes off one object.
type removal struct {
	finalizers, annotations []string
	spared                  []state.Finalizer
}

func (m removal) empty() bool { return len(m.finalizers)+len(m.annotations) == 0 }

func (r sweeper) removalFor(s sweep, obj kube.Object, finalizers []state.Finalizer) removal {
	var m removal
	for _, finalizer := range finalizers {
		switch {
		case !obj.HasFinalizer(finalizer.Name):
		case s.spareDeleting && obj.Deleting() && !obj.Ignored():
			m.spared = append(m.spared, finalizer)
		default:
			m.finalizers = append(m.finalizers, finalizer.Name)
		}
	}
	by := obj.Text("metadata", "annotations", state.DeletesByAnnotation)
	for key := range obj.Map("metadata", "annotations") {
		text := obj.Text("metadata", "annotations", key)
		if len(s.annotated) > 0 && strings.HasPrefix(key, state.AnnotationPrefix(r.instance)) && !state.OfAnother(text, r.namespace) {
			m.annotations = append(m.annotations, key)
			if state.HasNotice(text) && by == "" {
				m.annotations = append(m.annotations, state.DeletesAtAnnotation)
			}
		}
	}
	if len(s.annotated) > 0 && (by == state.DeletesBy(r.namespace, r.instance, false) || by == state.DeletesBy(r.namespace, r.instance, true)) {
		m.annotations = append(m.annotations, state.DeletesAtAnnotation, state.DeletesByAnnotation)
	}
	m.annotations = slices.Compact(slices.Sorted(slices.Values(m.annotations)))
	return m
}

func (r sweeper) strip(ctx context.Context, s sweep, t *kube.Type, obj kube.Object, finalizers []state.Finalizer) (removal, error) {
	client := r.clients.Metadata.Resource(t.GroupVersionResource).Namespace(obj.Namespace())
	var m removal
	stale := false
	err := retry.RetryOnConflict(untilNoConflict, func() error {
		if stale {
			latest, err := client.Get(ctx, obj.Name(), metav1.GetOptions{})
			if err != nil {
				return err
			}
			if obj, err = runtime.DefaultUnstructuredConverter.ToUnstructured(latest); err != nil {
				return err
			}
		}
		stale = true
		m = r.removalFor(s, obj, finalizers)
		if m.empty() || s.dryRun {
			return nil
		}
		_, err := client.Patch(ctx, obj.Name(), types.MergePatchType, m.patch(obj), metav1.PatchOptions{FieldManager: "tend"})
		return err
	})
	if cluster.IsMissingObject(err, obj.Name()) {
		return removal{}, nil
	}
	if err == nil && !m.empty() {
		r.reportRemoval(ctx, s, t, obj, m)
	}
	return m, err
}

func (m removal) patch(obj kube.Object) []byte {
	metadata := kube.Object{"resourceVersion": obj.ResourceVersion()}
	if len(m.finalizers) > 0 {
		metadata["finalizers"] = obj.FinalizersWithout(m.finalizers...)
	}
	if len(m.annotations) > 0 {
		nulls := map[string]*string{}
		for _, key := range m.annotations {
			nulls[key] = nil
		}
		metadata["annotations"] = nulls
	}
	patch, _ := json.Marshal(kube.Object{"metadata": metadata}) // Strings always marshal.
	return patch
}

// carriers returns the objects that carry one of the finalizers: those that stay, and those being deleted.
func (r sweeper) carriers(ctx context.Context, scope []string, finalizers []state.Finalizer) (staying, deleting []kube.Key, err error) {
	catalog, err := r.clients.Reader.Discover(ctx)
	if err != nil {
		return nil, nil, err
	}
	for _, recorded := range typesOf(finalizers) {
		t, objects, listErr := r.list(ctx, catalog, recorded, scope)
		err = errors.Join(err, listErr)
		ours := finalizersOn(recorded, finalizers)
		for _, obj := range objects {
			switch {
			case !slices.ContainsFunc(ours, func(f state.Finalizer) bool { return obj.HasFinalizer(f.Name) }):
			case obj.Deleting():
				deleting = append(deleting, kube.KeyOf(t, obj))
			default:
				staying = append(staying, kube.KeyOf(t, obj))
			}
		}
	}
	return staying, deleting, err
}

func typesOf(finalizers []state.Finalizer) []state.Type {
	var distinct []state.Type
	for _, finalizer := range finalizers {
		if !slices.Contains(distinct, finalizer.Type) {
			distinct = append(distinct, finalizer.Type)
		}
	}
	return distinct
}

func finalizersOn(t state.Type, finalizers []state.Finalizer) []state.Finalizer {
	return slices.DeleteFunc(slices.Clone(finalizers), func(f state.Finalizer) bool { return f.Type != t })
}
