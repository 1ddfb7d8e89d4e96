package engine

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubetend/tend/engine/internal/archive"
	"github.com/kubetend/tend/engine/internal/cluster"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/restore"
)

// RestoreOutcome is what became of one archived object.
type RestoreOutcome = restore.Outcome

// RestoreOptions say what Restore does.
type RestoreOptions struct {
	Cluster Cluster
	// Deletes names an object, or a rule and a time.
	Deletes Deletes
	// KeepUntil is the time before which no rule may delete the objects again.
	KeepUntil time.Time
	DryRun    bool
	// Report is told of each object, and Warn of each unreadable part of the archive. Both are required.
	Report func(RestoreOutcome)
	Warn   func(error)
}

// Restore creates archived objects again, from the newest copy of each name. It fails if any of them is left missing.
func Restore(ctx context.Context, o RestoreOptions) error {
	if o.Deletes.Object == "" && (o.Deletes.Rule == "" || o.Deletes.Since.IsZero()) {
		return errors.New("name an object, as in `tend restore namespace/preview-42`, or pass both --rule and --since")
	}
	clients, err := cluster.NewClients(o.Cluster.Config)
	if err != nil {
		return err
	}
	catalog, err := clients.Reader.Discover(ctx)
	if err != nil {
		return err
	}
	named, err := objectFilter(catalog, o.Deletes.Object, o.Cluster.Namespaces)
	if err != nil {
		return err
	}
	copies, damage, err := o.findCopies(ctx, clients, named)
	if err != nil {
		return err
	}
	for _, err := range damage {
		o.Warn(err)
	}
	switch {
	case len(copies) == 0:
		return fmt.Errorf("the archive of the instance %s in %s has no such copy; see `tend history`, and check --instance and --state-namespace", o.Cluster.Instance, o.Cluster.StateNamespace)
	case len(copies) > 1 && o.Deletes.Object != "":
		var namespaces []string
		for _, c := range copies {
			namespaces = append(namespaces, c.Object.Namespace())
		}
		return fmt.Errorf("%s was deleted in several namespaces; pick one with -n: %s", o.Deletes.Object, strings.Join(slices.Sorted(slices.Values(namespaces)), ", "))
	}
	missing := 0
	restorer := restore.Restorer{Client: clients.Dynamic, Catalog: catalog, KeepUntil: o.KeepUntil, DryRun: o.DryRun, Report: func(outcome RestoreOutcome) {
		o.Report(outcome)
		if outcome.Status == restore.Clash || outcome.Status == restore.Failed {
			missing++
		}
	}}
	switch err := restorer.Restore(ctx, copies); {
	case err != nil:
		return fmt.Errorf("the restore was interrupted, and can be run again: %w", err)
	case missing > 0:
		return fmt.Errorf("not restored: %d of the objects above; the command can be run again", missing)
	case len(damage) > 0 && o.Deletes.Object == "":
		return errors.New("the unreadable part of the archive may hold more of these objects")
	}
	return nil
}

func (o RestoreOptions) findCopies(ctx context.Context, clients *cluster.Clients, named filter) (copies []archive.Copy, damage []error, err error) {
	// A delete that was held up is later than its copy. The history knows, if it can be read.
	recent := map[string]bool{}
	if !o.Deletes.Since.IsZero() {
		receipts, _, _ := ReadHistory(ctx, o.Cluster, Deletes{Since: o.Deletes.Since})
		for _, receipt := range receipts {
			recent[receipt.UID] = true
		}
	}
	type identity struct {
		kind            schema.GroupKind
		namespace, name string
	}
	newest := map[identity]archive.Copy{}
	offer := func(c archive.Copy, obj kube.Object) {
		apiVersion, kind := obj.Text("apiVersion"), obj.Text("kind")
		id := identity{schema.FromAPIVersionAndKind(apiVersion, kind).GroupKind(), obj.Namespace(), obj.Name()}
		if named(apiVersion, kind, id.namespace, id.name) && !c.At.Before(newest[id].At) {
			newest[id] = c
		}
	}
	damage, err = archive.Read(ctx, clients.Core.Secrets(o.Cluster.StateNamespace), o.Cluster.Instance, func(c archive.Copy) {
		if o.Deletes.Rule != "" && c.Rule != o.Deletes.Rule || c.At.Before(o.Deletes.Since) && !recent[c.Object.UID()] {
			return
		}
		offer(c, c.Object)
		if o.Deletes.Object != "" {
			for _, obj := range c.Contents {
				offer(archive.Copy{At: c.At, Rule: c.Rule, Object: obj}, obj)
			}
		}
	})
	if err != nil {
		return nil, nil, fmt.Errorf("reading the archive, which needs the right to list Secrets in %s: %w", o.Cluster.StateNamespace, err)
	}
	return slices.Collect(maps.Values(newest)), damage, nil
}
