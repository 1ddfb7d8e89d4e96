package ruletest

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/manifest"
	"github.com/kubetend/tend/rules/expr"
)

// given is an object, or a patch of one, as a test writes it.
type given struct {
	name
	// body has the form of a manifest, but may lack apiVersion and may hold $now and $uid.
	body kube.Object
}

// parseObjects reads a map of names to bodies, a manifest, a path, or a list of these.
func parseObjects(n node) ([]*given, error) {
	groups, err := each(n, func(n node) ([]*given, error) {
		if n.Kind == yaml.ScalarNode {
			path, err := n.file.relative(n)
			if err != nil {
				return nil, err
			}
			items, err := manifest.Read([]string{path}, nil)
			return fromManifests(n, items, err)
		}
		fields, err := n.fields("an entry of objects")
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(fields, func(f field) bool { return f.key.Value == "kind" }) {
			items, err := manifest.FromNode(n.file.Path, n.Node)
			return fromManifests(n, items, err)
		}
		objects := make([]*given, len(fields))
		for i, f := range fields {
			if objects[i], err = parseBody(f); err != nil {
				return nil, err
			}
		}
		return objects, nil
	})
	return slices.Concat(groups...), err
}

func fromManifests(at node, items []*manifest.Item, err error) ([]*given, error) {
	if err != nil {
		return nil, at.errorf("%v", err)
	}
	objects := make([]*given, len(items))
	for i, item := range items {
		body, err := item.Decode(&expr.Fields{All: true})
		if err != nil {
			return nil, at.errorf("%v", err)
		}
		if body.Name() == "" {
			return nil, at.errorf("%s: the %s has no metadata.name", item.Position(), item.Kind)
		}
		objects[i] = &given{name{at, item.Kind, body.Namespace(), body.Name()}, body}
	}
	return objects, nil
}

// parseBody turns the short form into a manifest.
func parseBody(f field) (*given, error) {
	n, err := f.key.name()
	if err != nil {
		return nil, err
	}
	body, metadata := kube.Object{}, map[string]any{}
	if !f.value.absent() {
		fields, err := f.value.fields("an object's body")
		if err != nil {
			return nil, err
		}
		value, err := manifest.Value(f.key.file.Path, f.value.Node)
		if err != nil {
			return nil, err
		}
		body, _ = value.(map[string]any)
		for _, f := range fields {
			if err := moveToMetadata(f, body, metadata); err != nil {
				return nil, err
			}
		}
	}
	// Nulls stay, for a body that is used as a patch.
	maps.Copy(metadata, body.Map("metadata"))
	metadata["name"] = n.name
	if n.namespace != "" {
		metadata["namespace"] = n.namespace
	}
	body["metadata"] = metadata
	body["kind"], _, _ = strings.Cut(n.kind, ".")
	return &given{n, body}, nil
}

func moveToMetadata(f field, body kube.Object, metadata map[string]any) error {
	switch key := f.key.Value; key {
	case "labels", "annotations", "finalizers":
		metadata[key] = body[key]
	case "age", "deleted":
		if _, err := f.value.duration(); err != nil {
			return err
		}
		metadata[map[string]string{"age": "creationTimestamp", "deleted": "deletionTimestamp"}[key]] = "$now-" + f.value.Value
	case "owner":
		owners, err := f.value.names()
		if err != nil {
			return err
		}
		references := make([]any, len(owners))
		for i, owner := range owners {
			reference := map[string]any{"kind": owner.kind, "name": owner.name}
			if i == 0 {
				reference["controller"] = true
			}
			references[i] = reference
		}
		metadata["ownerReferences"] = references
	default:
		return nil
	}
	delete(body, f.key.Value)
	return nil
}

// item is the object as a catalog takes it.
func (g *given) item(apiVersion string) *manifest.Item {
	body := g.body.Merged(kube.Object{"apiVersion": cmp.Or(g.body.Text("apiVersion"), apiVersion)})
	return manifest.NewItem(body, g.at.file.Path, g.at.Line)
}
