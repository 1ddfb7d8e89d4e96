// Package memory runs the planner against a cluster that is held in memory,
// under a virtual clock. It models the API server and no other controller.
package memory

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/validate/content"

	"github.com/kubetend/tend/engine/internal/bind"
	"github.com/kubetend/tend/engine/internal/index"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/manifest"
	"github.com/kubetend/tend/rules/expr"
)

const (
	maxNameLength = 253
	// firstVersion is beyond any resourceVersion that a loaded object has.
	firstVersion = 1 << 50
)

var (
	errGone   = errors.New("the object is gone")
	errExists = errors.New("the object already exists")
)

// Cluster stores objects as the API server does. It is for one goroutine.
type Cluster struct {
	now        time.Time
	stores     map[*kube.Type]*index.Store
	unreadable map[*kube.Type]error
	version    int64
	// changed is told of every write; before or after is nil for a create or a removal.
	changed func(key kube.Key, before, after kube.Object)
}

// NewCluster returns an empty cluster whose clock stands at now.
func NewCluster(now time.Time) *Cluster {
	return &Cluster{
		now: now, version: firstVersion,
		stores: map[*kube.Type]*index.Store{}, unreadable: map[*kube.Type]error{},
		changed: func(kube.Key, kube.Object, kube.Object) {},
	}
}

// Needs adds, to what a program reads, the fields that decide how the server treats a write.
// Any further types get those fields alone.
func Needs(program *bind.Program, further ...*kube.Type) map[*kube.Type]*expr.Fields {
	read, applied, needs := program.Needs(), program.Applied(), map[*kube.Type]*expr.Fields{}
	for _, t := range slices.AppendSeq(slices.Clone(further), maps.Keys(read)) {
		fields := &expr.Fields{}
		fields.Merge(read[t])
		// An apply also removes fields that no template names.
		fields.All = fields.All || slices.Contains(applied, t)
		for _, key := range []string{
			"name", "namespace", "uid", "resourceVersion", "generation", "finalizers",
			"creationTimestamp", "deletionTimestamp", "deletionGracePeriodSeconds",
		} {
			fields.Add("metadata", key)
		}
		switch {
		case isCore(t, "pods"):
			fields.Add("spec", "nodeName")
			fields.Add("spec", "terminationGracePeriodSeconds")
			fields.Add("status", "phase")
		case t.IsNamespace():
			fields.Add("spec", "finalizers")
		}
		needs[t] = fields
	}
	return needs
}

func isCore(t *kube.Type, resource string) bool { return t.Group == "" && t.Resource == resource }

func (c *Cluster) store(t *kube.Type) *index.Store {
	store := c.stores[t]
	if store == nil {
		store = index.NewStore()
		c.stores[t] = store
	}
	return store
}

// Now is the virtual time.
func (c *Cluster) Now() time.Time { return c.now }

// SetTime moves the clock. What falls due waits for a driver's Settle.
func (c *Cluster) SetTime(now time.Time) { c.now = now }

// Load stores an object as it is, before any driver starts.
func (c *Cluster) Load(t *kube.Type, obj kube.Object) { c.store(t).Put(obj) }

// SetUnreadable makes every look-up of a type fail.
func (c *Cluster) SetUnreadable(t *kube.Type, cause error) { c.unreadable[t] = cause }

// Get returns an object, or nil.
func (c *Cluster) Get(key kube.Key) kube.Object {
	return c.store(key.Type).Get(key.Namespace, key.Name)
}

// All returns the objects of a type, in no order.
func (c *Cluster) All(t *kube.Type) []kube.Object { return c.store(t).All() }

// Find implements index.Reader.
func (c *Cluster) Find(_ context.Context, query index.Query) ([]kube.Object, error) {
	if err := c.unreadable[query.Type]; err != nil {
		return nil, err
	}
	return c.store(query.Type).Find(query), nil
}

func (c *Cluster) size() (objects int) {
	for _, store := range c.stores {
		objects += store.Len()
	}
	return objects
}

// commit stores an object under a new resourceVersion, or removes it if nothing holds it any longer.
func (c *Cluster) commit(key kube.Key, obj kube.Object) kube.Object {
	if obj.Deleting() && !held(key.Type, obj) {
		c.Purge(key)
		return nil
	}
	if before := c.Get(key); reflect.DeepEqual(before, obj) {
		return before
	}
	c.version++
	obj = withMetadata(obj, "resourceVersion", strconv.FormatInt(c.version, 10))
	c.changed(key, c.store(key.Type).Put(obj), obj)
	return obj
}

// Purge removes an object, whatever holds it.
func (c *Cluster) Purge(key kube.Key) {
	if before := c.store(key.Type).Delete(key.Namespace, key.Name); before != nil {
		c.changed(key, before, nil)
	}
}

// Create stores a new object, status included, as created at the given time.
func (c *Cluster) Create(t *kube.Type, obj kube.Object, at time.Time) (kube.Object, error) {
	key := kube.KeyOf(t, obj)
	switch {
	case key.Name == "" || len(key.Name) > maxNameLength || strings.ContainsAny(key.Name, "/%"):
		return nil, fmt.Errorf("%.60q is not a valid name: it needs 1 to %d characters, without / or %%", key.Name, maxNameLength)
	case c.Get(key) != nil:
		return nil, errExists
	case c.terminating(key.Namespace):
		return nil, fmt.Errorf("unable to create new content in namespace %s because it is being terminated", key.Namespace)
	}
	stamps := map[string]any{
		"uid":               manifest.UID(key.String(), strconv.FormatInt(c.version, 10)),
		"creationTimestamp": kube.Timestamp(at), "deletionTimestamp": nil, "deletionGracePeriodSeconds": nil,
	}
	if hasGeneration(t) {
		stamps["generation"] = int64(1)
	}
	obj = normalize(t, kube.Object{}.Merged(obj).Merged(kube.Object{"metadata": stamps}))
	if err := checkMetadata(obj); err != nil {
		return nil, err
	}
	return c.commit(key, obj), nil
}

func (c *Cluster) terminating(namespace string) bool {
	for t, store := range c.stores {
		if t.IsNamespace() {
			return store.Get("", namespace).Deleting()
		}
	}
	return false
}

// Patch applies a JSON merge patch to an object or to its "status" or "scale".
// It returns nil if that let a deletion finish.
func (c *Cluster) Patch(key kube.Key, patch kube.Object, subresource string) (kube.Object, error) {
	return c.patchAs("another-writer", key, patch, subresource)
}

func (c *Cluster) patchAs(manager string, key kube.Key, patch kube.Object, subresource string) (kube.Object, error) {
	before := c.Get(key)
	if before == nil {
		return nil, errGone
	}
	patch, err := writablePart(key.Type, patch, subresource)
	if err != nil {
		return nil, err
	}
	after := normalize(key.Type, before.Merged(patch))
	if kube.KeyOf(key.Type, after) != key || after.UID() != before.UID() {
		return nil, errors.New("an object's name, namespace and UID cannot change")
	}
	if before.Deleting() && slices.ContainsFunc(after.Finalizers(), func(f any) bool { return !slices.Contains(before.Finalizers(), f) }) {
		return nil, errors.New("no new finalizers can be added if the object is being deleted")
	}
	if err := checkMetadata(patch); err != nil {
		return nil, err
	}
	for _, field := range []string{"resourceVersion", "creationTimestamp", "deletionTimestamp", "deletionGracePeriodSeconds", "generation"} {
		if _, patched := patch.Map("metadata")[field]; patched {
			after = withMetadata(after, field, before.Field("metadata", field))
		}
	}
	if after, err = tracked(key.Type, before, after, kube.Manager{Name: manager, Subresource: subresource}); err != nil {
		return nil, err
	}
	if specChanged(key.Type, before, after) {
		after = nextGeneration(after)
	}
	return c.commit(key, after), nil
}

func checkMetadata(obj kube.Object) error {
	if problem := manifest.CheckMetadata(obj); problem != "" {
		return errors.New(problem)
	}
	labels := obj.Labels()
	for _, name := range slices.Sorted(maps.Keys(labels)) {
		if faults := append(content.IsLabelKey(name), content.IsLabelValue(labels.Get(name))...); len(faults) > 0 && labels[name] != nil {
			return fmt.Errorf("the label %s is invalid: %s", name, faults[0])
		}
	}
	return nil
}

func withMetadata(obj kube.Object, field string, value any) kube.Object {
	return obj.Merged(kube.Nest(value, "metadata", field))
}
