package ruletest

import (
	"cmp"
	"context"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/manifest"
	"github.com/kubetend/tend/engine/internal/memory"
	"github.com/kubetend/tend/rules/expr"
)

// batch writes the objects of one step, each after those whose UIDs it needs.
type batch struct {
	*run
	pending map[kube.Key]*given
	// deletions come last, since nothing can be created in a Namespace that is being deleted.
	deletions []func() error
}

func (r *run) apply(ctx context.Context, objects []*given) error {
	b := batch{run: r, pending: map[kube.Key]*given{}}
	var order []kube.Key
	for _, object := range objects {
		key, err := r.keyOf(object)
		if err != nil {
			return err
		}
		if earlier := b.pending[key]; earlier != nil {
			object = &given{object.name, earlier.body.Merged(object.body)}
		}
		b.pending[key], order = object, append(order, key)
		if uid := object.body.UID(); uid != "" {
			r.byGivenUID[uid] = key
		}
	}
	for _, key := range order {
		if err := b.write(ctx, key); err != nil {
			return err
		}
	}
	for _, deletion := range b.deletions {
		if err := deletion(); err != nil {
			return err
		}
	}
	return nil
}

func (b *batch) write(ctx context.Context, key kube.Key) error {
	object := b.pending[key]
	if object == nil {
		return nil
	}
	delete(b.pending, key)
	if err := b.ensureNamespace(ctx, key.Namespace); err != nil {
		return err
	}
	body, err := b.fill(ctx, key, object)
	if err != nil {
		return err
	}
	if problem := manifest.CheckMetadata(body); problem != "" {
		return object.at.errorf("%s: %s", key, problem)
	}
	existing, err := b.cluster.Get(ctx, key)
	if err != nil {
		return err
	}
	created, deleted := body.Time("metadata", "creationTimestamp"), body.Time("metadata", "deletionTimestamp")
	var grace *int64
	if seconds, set := body.Field("metadata", "deletionGracePeriodSeconds").(int64); set {
		grace = &seconds
	}
	if !deleted.IsZero() {
		deleted = deleted.Add(-time.Duration(memory.Grace(key.Type, existing.Merged(body), grace)) * time.Second)
		b.deletions = append(b.deletions, func() error { return b.markDeleted(ctx, key, object, grace, deleted) })
	}
	for _, field := range []string{"uid", "resourceVersion", "generation", "managedFields", "creationTimestamp", "deletionTimestamp", "deletionGracePeriodSeconds"} {
		delete(body.Map("metadata"), field)
	}
	switch {
	case existing == nil:
		err = b.cluster.Create(ctx, key, kube.Object{}.Merged(body), cmp.Or(created, deleted, b.now))
	case !created.IsZero() && !created.Equal(existing.Time("metadata", "creationTimestamp")):
		return object.at.errorf("%s exists, so its age cannot change: purge it first", key)
	default:
		err = b.cluster.Patch(ctx, key, body)
	}
	if err != nil {
		return object.at.errorf("%s: %v", key, err)
	}
	return nil
}

func (b *batch) markDeleted(ctx context.Context, key kube.Key, object *given, grace *int64, at time.Time) error {
	if err := b.cluster.Delete(ctx, key, grace, at); err != nil {
		return object.at.errorf("%s: %v", key, err)
	}
	obj, err := b.cluster.Get(ctx, key)
	if err == nil && obj == nil {
		return object.at.errorf("%s is given as deleted, but nothing holds it: give it a finalizer", key)
	}
	return err
}

func (b *batch) ensureNamespace(ctx context.Context, name string) error {
	if name == "" {
		return nil
	}
	key := b.namespaceKey(name)
	if err := b.write(ctx, key); err != nil {
		return err
	}
	if existing, err := b.cluster.Get(ctx, key); err != nil || existing != nil {
		return err
	}
	return b.cluster.Create(ctx, key, kube.Object{
		"apiVersion": "v1", "kind": "Namespace", "metadata": map[string]any{"name": name}, "status": map[string]any{"phase": "Active"},
	}, b.now)
}

// fill returns a copy of the body with its type, namespace, times and UIDs filled in.
func (b *batch) fill(ctx context.Context, key kube.Key, object *given) (kube.Object, error) {
	value, err := b.substitute(ctx, map[string]any(object.body), object.at)
	if err != nil {
		return nil, err
	}
	entries, _ := value.(map[string]any)
	body := kube.Object(entries)
	body["apiVersion"] = cmp.Or(body.Text("apiVersion"), key.Type.APIVersion())
	delete(body.Map("metadata"), "namespace")
	if key.Namespace != "" {
		body.Map("metadata")["namespace"] = key.Namespace
	}
	for _, entry := range body.List("metadata", "ownerReferences") {
		reference, isMap := entry.(map[string]any)
		if !isMap {
			return nil, object.at.errorf("%s: an owner reference must be a map", key)
		}
		if err := b.completeOwner(ctx, reference, key.Namespace, object.at); err != nil {
			return nil, err
		}
	}
	return body, nil
}

func (b *batch) completeOwner(ctx context.Context, reference kube.Object, namespace string, at node) (err error) {
	if reference["apiVersion"] == nil {
		if reference["apiVersion"], err = b.apiVersionOf(reference.Text("kind"), at); err != nil {
			return err
		}
		reference["kind"], _, _ = strings.Cut(reference.Text("kind"), ".")
	}
	if reference["uid"] != nil {
		return nil
	}
	t, unknown := b.catalog.ResolveKind(reference.Text("apiVersion"), reference.Text("kind"))
	if unknown != nil {
		t = kube.Intern(kube.Type{Kind: reference.Text("kind")}) // No object has it, so the UID is made up.
	}
	if !t.Namespaced {
		namespace = ""
	}
	reference["uid"], err = b.uid(ctx, kube.Key{Type: t, Namespace: namespace, Name: reference.Text("name")})
	return err
}

// uid is that of the object, or for one that does not exist a UID that no object has.
func (b *batch) uid(ctx context.Context, key kube.Key) (string, error) {
	absent := manifest.UID("absent", key.String())
	if !b.mentioned[key] && !b.createdByRules(key.Type) {
		return absent, nil
	}
	if err := b.write(ctx, key); err != nil {
		return "", err
	}
	obj, err := b.cluster.Get(ctx, key)
	return cmp.Or(obj.UID(), absent), err
}

var (
	nowPattern = regexp.MustCompile(`^\$now *(?:([+-]) *(.*))?$`)
	uidPattern = regexp.MustCompile(`^\$uid\((.*)\)$`)
)

func (b *batch) substitute(ctx context.Context, value any, at node) (_ any, err error) {
	switch value := value.(type) {
	case map[string]any:
		filled := make(map[string]any, len(value))
		for _, key := range slices.Sorted(maps.Keys(value)) {
			if filled[key], err = b.substitute(ctx, value[key], at); err != nil {
				return nil, err
			}
		}
		return filled, nil
	case []any:
		filled := make([]any, len(value))
		for i, element := range value {
			if filled[i], err = b.substitute(ctx, element, at); err != nil {
				return nil, err
			}
		}
		return filled, nil
	case string:
		return b.substituteText(ctx, value, at)
	}
	return value, nil
}

func (b *batch) substituteText(ctx context.Context, text string, at node) (string, error) {
	// The server picks UIDs, so references to one that a manifest gives have to follow.
	if key, found := b.byGivenUID[text]; found {
		return b.uid(ctx, key)
	}
	if found := uidPattern.FindStringSubmatch(text); found != nil {
		n, err := at.nameIn(found[1])
		if err != nil {
			return "", err
		}
		key, err := b.key(n)
		if err != nil {
			return "", err
		}
		return b.uid(ctx, key)
	}
	found := nowPattern.FindStringSubmatch(text)
	if found == nil {
		return text, nil
	}
	var offset time.Duration
	if found[1] != "" {
		var err error
		if offset, err = expr.ParseDuration(found[2]); err != nil {
			return "", at.errorf("%s: %v", text, err)
		}
	}
	if found[1] == "-" {
		offset = -offset
	}
	return b.now.Add(offset).Format(time.RFC3339), nil
}
