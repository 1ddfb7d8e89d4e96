package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kubetend/tend/engine/internal/archive"
	"github.com/kubetend/tend/engine/internal/cluster"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/restore"
	"github.com/kubetend/tend/engine/internal/volume"
	"github.com/kubetend/tend/rules"
)

// RestoreOutcome is what became of one archived object.
type RestoreOutcome = restore.Outcome

// The outcomes in which an object was created.
const (
	Restored      = restore.Restored
	RestoredEmpty = restore.Empty
)

// RestoreOptions say what Restore does.
type RestoreOptions struct {
	Cluster Cluster
	// Deletes and UIDs each narrow. An object, a time or a UID is required.
	Deletes Deletes
	UIDs    []string
	// KeepUntil is the time before which no rule may delete again what it had removed.
	KeepUntil time.Time
	// Finished also restores the custom objects that had finished.
	Finished bool
	DryRun   bool
	// Guessed is set if the state namespace was searched for. TrustArchive lends the caller's rights to an archive that may be forged.
	Guessed, TrustArchive bool
	// Report is told of each object, and Warn of each unreadable part of the archive. Both are required.
	Report func(RestoreOutcome)
	Warn   func(error)
}

// Restore creates archived objects again. It fails if any of them is left missing.
func Restore(ctx context.Context, o RestoreOptions) error {
	single := o.Deletes.Object != "" || len(o.UIDs) > 0
	if !single && o.Deletes.Since.IsZero() {
		return errors.New("name an object, as in `tend restore namespace/preview-42`, or pass --since or --uid")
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
	choice := &restore.Choice{Single: single, Wanted: func(obj kube.Object) bool {
		return named(obj.Text("apiVersion"), obj.Text("kind"), obj.Namespace(), obj.Name()) && (len(o.UIDs) == 0 || slices.Contains(o.UIDs, obj.UID()))
	}}
	damage, err := o.offerCopies(ctx, clients, choice)
	if err != nil {
		return err
	}
	for _, err := range damage {
		o.Warn(err)
	}
	if err := o.checkFound(choice.Copies()); err != nil {
		return err
	}
	if clients, err = o.writer(ctx, clients, catalog); err != nil {
		return err
	}
	counts, teamRefused := map[restore.Status]int{}, false
	restorer := restore.Restorer{
		Client: clients.Dynamic, Catalog: catalog, KeepUntil: o.KeepUntil, Finished: o.Finished, DryRun: o.DryRun,
		Volumes: volume.Client{Dynamic: clients.Dynamic, Instance: o.Cluster.Instance, StateNamespace: o.Cluster.StateNamespace},
		Report: func(outcome RestoreOutcome) {
			counts[outcome.Status]++
			teamRefused = teamRefused || strings.Contains(outcome.Detail, rules.RuleSetUser(o.Cluster.StateNamespace))
			o.Report(outcome)
		},
	}
	copies, err := restorer.OnePerName(ctx, choice)
	if err != nil {
		return err
	}
	if err := restorer.Restore(ctx, copies); err != nil {
		return fmt.Errorf("the restore was interrupted, and can be run again: %w", err)
	}
	var problems []error
	if failed := counts[restore.Failed]; failed > 0 {
		problems = append(problems, fmt.Errorf("not restored: %d of the objects above failed; the command can be run again", failed))
	}
	if teamRefused {
		problems = append(problems, errors.New("a team's archive is restored as its ServiceAccount "+rules.RuleSetAccount+", which needs get, create and patch on those types: "+
			"grant them, as `tend rbac` does for a RuleSet that archives the types"))
	}
	if clashes := counts[restore.Clash]; clashes > 0 {
		problems = append(problems, fmt.Errorf("not restored: %d of the objects above clash; each comes back only once you have deleted the one that has its name, after `tend pause` if a rule makes that", clashes))
	}
	if lost := counts[restore.Lost]; lost > 0 {
		problems = append(problems, fmt.Errorf("not restored: %d of the objects above had generated values, which are lost", lost))
	}
	if len(damage) > 0 && !single {
		problems = append(problems, errors.New("the unreadable part of the archive may hold more of these objects"))
	}
	return errors.Join(problems...)
}

func (o RestoreOptions) offerCopies(ctx context.Context, clients *cluster.Clients, choice *restore.Choice) (damage []error, err error) {
	// A delete that was held up is later than its copy. The history knows, if it can be read.
	recent := map[string]bool{}
	if !o.Deletes.Since.IsZero() {
		receipts, _, _ := ReadHistory(ctx, o.Cluster, Deletes{Since: o.Deletes.Since})
		for _, receipt := range receipts {
			recent[receipt.UID] = true
		}
	}
	damage, err = archive.Read(ctx, clients.Core.Secrets(o.Cluster.StateNamespace), o.Cluster.Instance, func(c archive.Copy) {
		choice.Note(c)
		if (o.Deletes.Rule == "" || c.Rule == o.Deletes.Rule) && (!c.At.Before(o.Deletes.Since) || recent[c.Object.UID()]) {
			choice.Offer(c)
		}
	})
	if err != nil {
		return nil, fmt.Errorf("reading the archive, which needs the right to list Secrets in %s: %w", o.Cluster.StateNamespace, err)
	}
	return damage, nil
}

// checkFound refuses to go on without a copy that was asked for, or with a name that is not exact.
func (o RestoreOptions) checkFound(copies []archive.Copy) error {
	missing, namespaces := slices.Clone(o.UIDs), []string{}
	for _, c := range copies {
		missing = slices.DeleteFunc(missing, func(uid string) bool { return uid == c.Object.UID() })
		namespaces = append(namespaces, c.Object.Namespace())
	}
	slices.Sort(namespaces)
	namespaces = slices.Compact(namespaces)
	switch {
	case len(copies) == 0, len(missing) > 0:
		which := "no such copy"
		if len(missing) > 0 {
			which += " with the UID " + missing[0]
		}
		return fmt.Errorf("the archive of the instance %s in %s has %s; see `tend history`, and check --instance and --state-namespace", o.Cluster.Instance, o.Cluster.StateNamespace, which)
	case len(namespaces) > 1 && o.Deletes.Object != "":
		return fmt.Errorf("%s was deleted in several namespaces; pick one with -n: %s", o.Deletes.Object, strings.Join(namespaces, ", "))
	}
	return nil
}
