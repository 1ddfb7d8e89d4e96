package release

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubetend/tend/engine/internal/guard"
	"github.com/kubetend/tend/engine/internal/history"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/state"
	"github.com/kubetend/tend/engine/internal/volume"
	"github.com/kubetend/tend/rules/rbac"
)

func (r *releaser) volumes() volume.Client {
	return volume.Client{Dynamic: r.clients.Dynamic, Instance: r.instance, StateNamespace: r.namespace}
}

// retained counts the instance's volumes. A hook under Roles may not list any, and its instance has retained none.
func (r *releaser) retained(ctx context.Context) (total state.RetainedVolumes, err error) {
	volumes, err := r.volumes().List(ctx)
	if err != nil && !apierrors.IsForbidden(err) {
		return total, fmt.Errorf("listing the retained volumes: %w", err)
	}
	for _, v := range volumes {
		total.Add(v.Bytes())
	}
	return total, nil
}

func (r *releaser) freeCommand() string {
	return fmt.Sprintf("`tend release --volumes --instance %s --state-namespace %s`", r.instance, r.namespace)
}

// reportRetained tells of the volumes that an uninstall leaves.
func (r *releaser) reportRetained(ctx context.Context) {
	switch total, err := r.retained(ctx); {
	case err != nil:
		r.warn("%v", err)
	case total.Count > 0:
		r.warn("still kept for a restore: %s; nothing frees that now but %s", total, r.freeCommand())
	}
}

// checkRetained refuses an upgrade after which the controller could not free its volumes. Its permissions follow from its rules.
func (r *releaser) checkRetained(ctx context.Context, next nextRun) error {
	wholeCluster := len(next.namespaces) == 0
	if wholeCluster && next.Rules != nil && next.Rules.KeepsVolumes() {
		return nil
	}
	total, err := r.retained(ctx)
	if err != nil || total.Count == 0 {
		return err
	}
	if wholeCluster && next.Selector != "" {
		if selected, err := r.readSelected(ctx, next.Selector); err != nil || selected.valid.KeepsVolumes() {
			return err
		}
	}
	return fmt.Errorf("the upgrade would take away the permission to free what is kept for a restore: %s\n"+
		"keep a rule that removes claims in the whole cluster, perhaps with dryRun: true, until `tend status` shows no volume\n"+
		"or give up their data: stop the controller, and run %s", total, r.freeCommand())
}

// freeVolumes puts back the policy of every retained volume, in some namespaces or in all. It needs no state, and so works after an uninstall.
func (r *releaser) freeVolumes(ctx context.Context, namespaces []string, dryRun bool) error {
	work := func(ctx context.Context) error { return r.settleVolumes(ctx, namespaces, dryRun) }
	// Without a Lease no controller leads, and none must be left behind.
	_, err := r.clients.Coordination.Leases(r.namespace).Get(ctx, r.instance, metav1.GetOptions{})
	if dryRun || apierrors.IsNotFound(err) {
		return work(ctx)
	}
	return r.withLease(ctx, refuseIfHeld, work)
}

func (r *releaser) settleVolumes(ctx context.Context, namespaces []string, dryRun bool) error {
	volumes, err := r.volumes().List(ctx)
	if err != nil {
		return fmt.Errorf("listing the retained volumes: %w", err)
	}
	if len(volumes) == 0 {
		return r.reportNone(ctx)
	}
	receipts := history.NewRecorder(r.clients.Core.ConfigMaps(r.namespace), r.instance, slog.New(slog.DiscardHandler), nil)
	free, leave := "freed", "left"
	if dryRun {
		free, leave = "would free", "would leave"
	}
	review := volume.Review{Now: time.Now(), Early: true, DryRun: dryRun, Hold: func(v volume.Volume) string { return guard.Marked(v.Object, time.Now()) }}
	var freed state.RetainedVolumes
	var problems []error
	for _, v := range volumes {
		if len(namespaces) > 0 && !slices.Contains(namespaces, v.Claim().Namespace) {
			continue
		}
		key := kube.KeyOf(kube.Volumes, v.Object)
		switch outcome, err := r.volumes().Settle(ctx, v, review); {
		case err != nil:
			problems = append(problems, fmt.Errorf("%s: %w", key, err))
		case outcome.Step == volume.Freed:
			freed.Add(v.Bytes())
			receipts.Add(history.Freed(v, "by tend release --volumes", review.Now))
			r.done("%s %s, which had the data of %s", free, key, v.Claim())
		case outcome.Step == volume.Held:
			problems = append(problems, fmt.Errorf("%s is still kept: %s", key, outcome.Reason))
		case outcome.Step == volume.Waiting:
			problems = append(problems, fmt.Errorf("%s is still kept: a restore has yet to bind it", key))
		default:
			r.done("%s %s with its data and without tend's note, since %s", leave, key, outcome.Reason)
		}
	}
	r.done("%s %s", free, freed)
	if !dryRun {
		if err := receipts.Flush(ctx); err != nil {
			r.warn("the history does not record this: %v", err)
		}
	}
	return errors.Join(problems...)
}

// reportNone fails for an instance of which there is no trace. An uninstall leaves the history.
func (r *releaser) reportNone(ctx context.Context) error {
	for _, name := range append(rbac.HistoryNames(r.instance), state.ConfigMapName(r.instance)) {
		switch _, err := r.clients.Core.ConfigMaps(r.namespace).Get(ctx, name, metav1.GetOptions{}); {
		case err == nil:
			r.done("no volume is kept")
			return nil
		case !apierrors.IsNotFound(err):
			return err
		}
	}
	return fmt.Errorf("there is no instance %s in %s, and no volume of one; check --instance and --state-namespace", r.instance, r.namespace)
}
