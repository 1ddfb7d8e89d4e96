package archive

import (
	"context"
	"slices"

	"github.com/kubetend/tend/engine/internal/cluster"
	"github.com/kubetend/tend/engine/internal/index"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/rules/expr"
)

var (
	generatedMark = inMetadata("labels", kube.GeneratedLabel)
	ownerUIDs     = inMetadata("ownerReferences", "uid")
)

func inMetadata(path ...string) *expr.Fields {
	fields := &expr.Fields{}
	fields.At("metadata").Add(path...)
	return fields
}

// inHome is all objects of a type that the removed one could take along.
func (g *gathering) inHome(of *kube.Type, fields *expr.Fields) cluster.Source {
	source := cluster.Source{Type: of, Fields: fields}
	if home := g.task.key.Home(); home != "" {
		source.Namespaces = []string{home}
	}
	return source
}

// readWhole returns the present versions of objects, and leaves out those that have gone.
func (g *gathering) readWhole(ctx context.Context, items ...kube.Item) (whole []kube.Item, err error) {
	for _, item := range items {
		source := cluster.Source{Type: item.Key.Type, Name: item.Key.Name, Fields: everything}
		if item.Key.Namespace != "" {
			source.Namespaces = []string{item.Key.Namespace}
		}
		found, err := g.Clients.Reader.List(ctx, source)
		if err != nil {
			return nil, err
		}
		if len(found) > 0 && found[0].UID() == item.Object.UID() {
			whole = append(whole, kube.Item{Key: item.Key, Object: found[0]})
		}
	}
	return whole, nil
}

// addAlong adds what the planner has found, and with `secrets: true` the Secrets that an operator has made.
func (g *gathering) addAlong(ctx context.Context) error {
	secrets, err := g.ownedSecrets(ctx)
	if err != nil {
		return err
	}
	if err := g.addWhole(slices.Concat(g.removal.Along, secrets)); err != nil {
		return err
	}
	for _, item := range g.task.along.Named {
		if err := g.name(item.Object); err != nil {
			return err
		}
	}
	return nil
}

func (g *gathering) addWhole(items []kube.Item) error {
	for _, item := range items {
		if err := g.add(item.Key.Type, item.Object, line{Content: item.Object}); err != nil {
			return err
		}
	}
	return nil
}

func (g *gathering) ownedSecrets(ctx context.Context) ([]kube.Item, error) {
	if !g.task.options.Secrets || !g.task.key.Type.IsCustom() || g.removal.Orphans {
		return nil, nil
	}
	secrets, err := g.Clients.Reader.List(ctx, g.inHome(kube.Secrets, ownerUIDs))
	if err != nil {
		return nil, err
	}
	var owned []kube.Item
	known := append([]kube.Item{g.removal.Item}, g.removal.Along...)
	for _, secret := range secrets {
		owns := func(owner kube.Item) bool { return index.Query{Owner: owner.Object.UID()}.Matches(secret) }
		if slices.ContainsFunc(known, owns) && !slices.ContainsFunc(known, func(item kube.Item) bool { return item.Object.UID() == secret.UID() }) {
			owned = append(owned, kube.Item{Key: kube.KeyOf(kube.Secrets, secret), Object: secret})
		}
	}
	return g.readWhole(ctx, owned...)
}

// addIfGenerated is for a Secret of a Namespace whose rule lacks `secrets: true`.
func (g *gathering) addIfGenerated(ctx context.Context, secret kube.Object) error {
	if kube.IsGenerated(secret) && g.task.options.Generated {
		whole, err := g.readWhole(ctx, kube.Item{Key: kube.KeyOf(kube.Secrets, secret), Object: secret})
		if err != nil {
			return err
		}
		return g.addWhole(whole)
	}
	g.leftOut = append(g.leftOut, secret.Name())
	if err := g.add(kube.Secrets, secret, line{LeftOut: secret.Name()}); err != nil || !kube.IsGenerated(secret) {
		return err
	}
	return g.name(secret)
}

// name notes a generated object, and nothing of its content.
func (g *gathering) name(obj kube.Object) error {
	return g.lines.Encode(line{Generated: kube.Object{"apiVersion": obj["apiVersion"], "kind": obj["kind"], "metadata": map[string]any{
		"namespace": obj.Namespace(), "name": obj.Name(), "uid": obj.UID(), "labels": map[string]any{kube.GeneratedLabel: obj.Labels().Get(kube.GeneratedLabel)},
	}}})
}
