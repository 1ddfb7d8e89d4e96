// Package restore creates archived objects again. It overwrites nothing, and can be run again after any failure.
//
// It first creates the objects, each before its owner, so that controllers find what they would otherwise make anew.
// Then it gives them their owner references. What can refuse requests, such as a webhook, comes after all that.
package restore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"

	"github.com/kubetend/tend/engine/internal/archive"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/state"
	"github.com/kubetend/tend/engine/internal/volume"
)

// Status is what became of one object.
type Status string

// The outcomes of a restore. The last three leave an object missing.
const (
	Restored Status = "restored"
	// Empty means that a claim was created, and does not have its data.
	Empty Status = "empty"
	// Present means that the object is there already: an earlier restore made it, or it was never deleted.
	Present Status = "present"
	Skipped Status = "skipped"
	// Lost means that a generated object is neither there nor in the copy.
	Lost Status = "lost"
	// Clash means that another object has its name.
	Clash  Status = "clash"
	Failed Status = "failed"
)

// Outcome is the result for one object.
type Outcome struct {
	// Object is "Kind namespace/name".
	Object string
	Status Status
	Detail string
}

// Restorer creates objects with its client's own credentials.
type Restorer struct {
	Client  dynamic.Interface
	Catalog kube.Catalog
	// Volumes are those of the instance whose archive the copies are from.
	Volumes volume.Client
	// KeepUntil is the time before which no rule may delete again what it had removed.
	KeepUntil time.Time
	// Finished also restores the custom objects that had finished.
	Finished bool
	// DryRun only reads.
	DryRun bool
	Report func(Outcome)
}

// Restore reports an Outcome for each object of the copies. It fails only if ctx ends.
func (r *Restorer) Restore(ctx context.Context, copies []archive.Copy) error {
	all := arrange(copies)
	gates := slices.DeleteFunc(slices.Clone(all), func(it *item) bool { return !it.isGate() })
	others := slices.DeleteFunc(slices.Clone(all), (*item).isGate)
	// What fails may only lack something that comes later, so it gets a second try.
	r.bringAll(ctx, others, false)
	r.bringAll(ctx, others, true)
	r.completeAll(ctx, others)
	if slices.ContainsFunc(others, func(it *item) bool { return it.outcome.Status == Failed }) {
		for _, gate := range gates {
			gate.outcome.Status, gate.outcome.Detail = Failed, "it waits for the objects that failed, since it could block them; name it to restore it alone"
			r.report(ctx, gate.outcome)
		}
	} else if len(gates) > 0 {
		r.bringAll(ctx, gates, true)
		r.completeAll(ctx, all)
	}
	r.checkGenerated(ctx, all)
	return ctx.Err()
}

func (r *Restorer) report(ctx context.Context, outcome Outcome) {
	if ctx.Err() == nil {
		r.Report(outcome)
	}
}

// bringAll tries the items that are new or have failed. Only the last try reports a failure.
func (r *Restorer) bringAll(ctx context.Context, items []*item, last bool) {
	for _, it := range items {
		if ctx.Err() != nil || it.outcome.Status != "" && it.outcome.Status != Failed || it.namespace != nil && !it.namespace.open {
			continue
		}
		var err error
		it.outcome.Status, it.outcome.Detail, err = r.bringBack(ctx, it)
		if err != nil {
			it.outcome.Status, it.outcome.Detail = Failed, err.Error()
		}
		if err != nil && !last {
			continue
		}
		r.report(ctx, it.outcome)
		if it.heads() && it.open {
			for _, name := range it.copy.LeftOut {
				r.report(ctx, Outcome{"Secret " + it.obj.Name() + "/" + name, Skipped, "not in the archive, since the rule lacks secrets: true"})
			}
		}
	}
}

func (r *Restorer) bringBack(ctx context.Context, it *item) (Status, string, error) {
	if why := needless(it, r.Finished); why != "" {
		return Skipped, why, nil
	}
	a := attempt{Restorer: r, item: it}
	var err error
	if a.handle, err = r.openNamesake(ctx, it.obj); err != nil {
		return Failed, "", err
	}
	if a.ownership, err = r.ownershipOf(ctx, it); err != nil {
		return Failed, "", err
	}
	if a.leftTo != nil {
		return Skipped, leftTo(a.leftTo), nil
	}
	if a.storage, err = r.storageOf(ctx, it, a.live); err != nil {
		return Failed, "", err
	}
	if a.live == nil {
		status, detail, err := a.create(ctx)
		if !apierrors.IsAlreadyExists(err) {
			return status, detail, err
		}
		if err := a.refresh(ctx); err != nil {
			return Failed, "", err
		}
	}
	return a.meet(ctx)
}

// completeAll does for each item what had to wait for the others.
func (r *Restorer) completeAll(ctx context.Context, items []*item) {
	for _, it := range items {
		if !it.unfinished || it.outcome.Status == Failed {
			continue
		}
		if err := r.complete(ctx, it); err != nil {
			it.outcome.Status, it.outcome.Detail = Failed, "it was created, and is not complete: "+err.Error()
			r.report(ctx, it.outcome)
		}
	}
}

func (r *Restorer) complete(ctx context.Context, it *item) (err error) {
	a := attempt{Restorer: r, item: it}
	if a.handle, err = r.openNamesake(ctx, it.obj); err != nil || a.live.UID() != it.uid {
		return err
	}
	if a.ownership, err = r.ownershipOf(ctx, it); err != nil {
		return err
	}
	err = a.patch(ctx, unfinishedManager, func() (kube.Object, error) {
		if patch := a.adoption(a.live).Merged(lowered(it.obj, a.live)); len(patch) > 0 {
			return patch, nil
		}
		return nil, nil
	})
	if err != nil {
		return err
	}
	it.unfinished = a.pending
	return a.handBack(ctx)
}

// attempt is one try at one item, with what the cluster has of it now.
type attempt struct {
	*Restorer
	*item
	*handle
	ownership
	storage storage
}

// wanted is the object to create.
func (a attempt) wanted() *unstructured.Unstructured {
	var keepUntil time.Time
	// A rollback gives a Deployment the annotations of an old ReplicaSet, and would otherwise have it deleted again.
	if controller := a.controller(); a.removed() || controller != nil && controller.removed() && kindOf(a.obj) == "ReplicaSet.apps" {
		keepUntil = a.KeepUntil
	}
	wanted := manifest(a.obj, keepUntil)
	wanted.SetOwnerReferences(a.refs)
	if kindOf(a.obj) == "PersistentVolumeClaim" {
		a.storage.shape(wanted.Object)
	}
	if isFinishedRun(a.obj) && !a.of.HasStatus {
		wanted.Object["status"] = a.obj["status"]
	}
	// Records are stored under the new UID, so they can only follow. Until then no rule may act.
	if len(a.records(a.Volumes.Instance, a.Volumes.StateNamespace)) > 0 {
		wanted.Object = kube.Object(wanted.Object).Merged(kube.Nest("true", "metadata", "labels", kube.RestoringLabel))
	}
	return wanted
}

func (a attempt) create(ctx context.Context) (Status, string, error) {
	for _, needed := range a.needs {
		if kind := kindOf(needed.obj); needed.outcome.Status == Failed && (kind == "Secret" || kind == "PersistentVolumeClaim") {
			return Failed, "", fmt.Errorf("it waits for %s, which would otherwise be made anew", needed.outcome.Object)
		}
	}
	var detail string
	if !a.DryRun {
		if a.storage.retained {
			if err := a.Volumes.Reserve(ctx, a.obj); err != nil {
				return Failed, "", fmt.Errorf("reserving its volume, which has its data: %w", err)
			}
		}
		wanted, options := a.wanted(), metav1.CreateOptions{FieldManager: unfinishedManager}
		err := a.take(a.client.Create(ctx, wanted, options))
		if portIsTaken(err) {
			dropNodePorts(wanted.Object, nil)
			err = a.take(a.client.Create(ctx, wanted, options))
			detail = "with other node ports, since one of its own is taken"
		}
		if err != nil {
			return Failed, "", err
		}
	}
	furnished, err := a.furnish(ctx)
	if a.storage.lacking != "" {
		return Empty, a.storage.lacking, err
	}
	return Restored, cmp.Or(furnished, detail, a.uncopiedSecrets(a.of)), err
}

// meet decides about an object that has the name already.
func (a attempt) meet(ctx context.Context) (Status, string, error) {
	switch {
	case a.live == nil, a.live.Deleting():
		return Failed, "", errors.New("it is still being deleted; run this again once it is gone")
	case a.live.UID() == a.obj.UID():
		return Present, "it has not been deleted", nil
	}
	a.item.open = true
	switch wanted := a.wanted(); {
	case a.standsFor(a.live) && isUnfinished(a.live):
		detail, err := a.furnish(ctx)
		if a.outcome.Status == Failed {
			return Restored, detail, err // The first try has created it.
		}
		return Present, cmp.Or(detail, "restored earlier"), err
	case a.standsFor(a.live) && isFinishedJob(a.obj) && !a.DryRun && !isFinishedJob(a.live):
		detail, err := a.furnish(ctx)
		return Present, detail, err
	case a.standsFor(a.live):
		return Present, "restored earlier", nil
	case a.namespace != nil && isBlankDefaultAccount(a.live):
		// Kubernetes makes this one in every new Namespace, and it has nothing to overwrite.
		wanted.SetResourceVersion(a.live.ResourceVersion())
		if !a.DryRun {
			if err := a.take(a.client.Update(ctx, wanted, metav1.UpdateOptions{FieldManager: unfinishedManager})); err != nil {
				return Failed, "", err
			}
		}
		_, err := a.furnish(ctx)
		return Restored, "", err
	case a.storage.retained:
		return Clash, fmt.Sprintf("another claim has this name, and is left as it is; the data is in the volume %s until %s",
			a.storage.Name(), kube.Timestamp(a.storage.Until())), nil
	case !a.removed() && sameContent(wanted.Object, a.live):
		if kindOf(a.obj) == "ResourceQuota" && !a.DryRun {
			awaitCount(ctx, a.handle)
		}
		return Present, "made again by something else, with the same content", nil
	}
	return Clash, "another object has this name, and is left as it is", nil
}

// furnish gives an object that has just been created what a create cannot.
func (a attempt) furnish(ctx context.Context) (detail string, err error) {
	a.item.open = true
	if a.storage.retained {
		detail = "with its data, on the volume " + a.storage.Name()
	}
	if a.DryRun {
		return detail, nil
	}
	a.uid, a.unfinished = a.live.UID(), len(a.owners) > 0 || len(overdrawn(a.obj)) > 0 || a.adoption(a.live) != nil
	switch {
	case a.storage.retained:
		err = a.Volumes.Rebind(ctx, a.obj, a.live)
	case isFinishedJob(a.obj):
		detail = finishJob(ctx, a.handle, a.obj)
	case isFinishedRun(a.obj):
		detail = finishRun(ctx, a.handle, a.obj)
	case kindOf(a.obj) == "ResourceQuota":
		detail = awaitCount(ctx, a.handle)
	}
	if err == nil {
		err = a.patch(ctx, state.FieldManager, func() (kube.Object, error) {
			if !a.live.Labels().Has(kube.RestoringLabel) {
				return nil, nil
			}
			return recordsPatch(a.records(a.Volumes.Instance, a.Volumes.StateNamespace), a.uid), nil
		})
	}
	if err == nil {
		err = a.handBack(ctx)
	}
	if err != nil {
		return "", fmt.Errorf("it was created, and is not complete: %w", err)
	}
	return detail, nil
}

func (a attempt) handBack(ctx context.Context) error {
	name := manager
	if a.unfinished {
		name = unfinishedManager
	}
	return a.patch(ctx, unfinishedManager, func() (kube.Object, error) {
		managers, err := handedBack(a.obj, a.live, a.newUIDs, name)
		return kube.Nest(managers, "metadata", "managedFields"), err
	})
}
