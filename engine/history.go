package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubetend/tend/engine/internal/cluster"
	"github.com/kubetend/tend/engine/internal/history"
	"github.com/kubetend/tend/engine/internal/statestore"
)

// Receipt records one delete.
type Receipt = history.Receipt

// Deletes chooses among past deletes. A zero field does not narrow. The Cluster's Namespaces narrow too.
type Deletes struct {
	// Object is TYPE/NAME or TYPE/NAMESPACE/NAME.
	Object string
	Rule   string
	Since  time.Time
}

// ReadHistory returns the instance's receipts, oldest first, and says which parts of its history are unreadable.
func ReadHistory(ctx context.Context, c Cluster, deletes Deletes) (receipts []Receipt, damage []error, err error) {
	clients, err := cluster.NewClients(c.Config)
	if err != nil {
		return nil, nil, err
	}
	var catalog *cluster.Catalog
	if deletes.Object != "" {
		if catalog, err = clients.Reader.Discover(ctx); err != nil {
			return nil, nil, err
		}
	}
	named, err := objectFilter(catalog, deletes.Object, c.Namespaces)
	if err != nil {
		return nil, nil, err
	}
	if receipts, damage, err = history.Read(ctx, clients.Core.ConfigMaps(c.StateNamespace), c.Instance); err != nil {
		return nil, nil, fmt.Errorf("reading the history in %s: %w", c.StateNamespace, err)
	}
	// The history outlasts an uninstall, so the state is asked for only if there is none.
	if len(receipts)+len(damage) == 0 {
		if _, err := statestore.NewClient(clients, c.Instance, c.StateNamespace).Get(ctx); errors.Is(err, statestore.ErrMissing) {
			return nil, nil, fmt.Errorf("there is no history, and %w", err)
		}
	}
	return slices.DeleteFunc(receipts, func(r Receipt) bool {
		return !named(r.APIVersion, r.Kind, r.Namespace, r.Name) || deletes.Rule != "" && r.Rule != deletes.Rule || r.At.Before(deletes.Since)
	}), damage, nil
}

type filter func(apiVersion, kind, namespace, name string) bool

// objectFilter passes the object that is spelt or, with no spelling, every object, if it belongs to one of the namespaces.
func objectFilter(catalog *cluster.Catalog, spelling string, namespaces []string) (filter, error) {
	inScope := func(_, kind, namespace, name string) bool {
		return len(namespaces) == 0 || slices.Contains(namespaces, namespace) || kind == "Namespace" && slices.Contains(namespaces, name)
	}
	if spelling == "" {
		return inScope, nil
	}
	words := strings.Split(spelling, "/")
	if len(words) < 2 || len(words) > 3 || slices.Contains(words, "") {
		return nil, fmt.Errorf("%q: want TYPE/NAME, such as namespace/preview-42", spelling)
	}
	of, err := catalog.Lookup(words[0])
	if err != nil {
		return nil, err
	}
	wanted := schema.GroupKind{Group: of.Group, Kind: of.Kind}
	return func(apiVersion, kind, namespace, name string) bool {
		return name == words[len(words)-1] && schema.FromAPIVersionAndKind(apiVersion, kind).GroupKind() == wanted &&
			(len(words) == 2 || namespace == words[1]) && (!of.Namespaced || inScope(apiVersion, kind, namespace, name))
	}, nil
}
