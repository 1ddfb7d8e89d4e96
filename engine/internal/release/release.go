// Package release takes an instance's finalizers and annotations off their
// objects from outside the controller: for an uninstall, or ahead of an upgrade.
package release

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubetend/tend/engine/internal/cluster"
	"github.com/kubetend/tend/engine/internal/statestore"
	"github.com/kubetend/tend/rules"
)

const (
	pollInterval = 250 * time.Millisecond
	// undoTimeout bounds putting things back after a failure, when the caller's own time may be up.
	undoTimeout = 20 * time.Second
)

// Options say what Run does. At most one of DryRun, Stop and Upgrade is set.
type Options struct {
	// Cluster.Namespaces narrows a release; with Upgrade it is the scope that the controller is about to have.
	cluster.Cluster
	// DryRun reports and writes nothing.
	DryRun bool
	// Stop names the controller's Deployment, in the state namespace. It is
	// scaled to zero first, and the state and the Lease are deleted last.
	Stop string
	// OnceGone has Stop only wait for running cleanups while the Deployment exists, and release once something else has deleted it.
	OnceGone bool
	// LendImage names this process's Pod, whose containers then all get to start. Without Stop, nothing else is done.
	LendImage string
	// RuleSets also deletes the Jobs of teams' RuleSets. With Upgrade, it says that they will run.
	RuleSets bool
	// Upgrade releases only the finalizers that it has no rule for, and skips no cleanup.
	Upgrade *Upgrade
	// Volumes frees the retained volumes, and releases nothing else.
	Volumes bool
	// UnlessConfigMap names a ConfigMap of the state namespace. If it exists, nothing is done. The
	// chart's exists only where its hooks were applied as ordinary objects.
	UnlessConfigMap string
	// Done is told what has been done, and Warn what deserves attention, a line at a time. Both are required.
	Done, Warn func(line string)
}

// releaser decides what comes off an instance's objects, and keeps the state in step.
type releaser struct {
	*target
	objects sweeper
	store   statestore.Client
}

// target is the instance that a release is of, and where it reports.
type target struct {
	options             Options
	instance, namespace string
	clients             *cluster.Clients
	reporting           sync.Mutex
}

// Run removes an instance's recorded finalizers and its annotations from their objects.
func Run(ctx context.Context, o Options) error {
	clients, err := cluster.NewClients(o.Config)
	switch {
	case err != nil:
		return err
	case o.DryRun && (o.Stop != "" || o.Upgrade != nil), o.Stop != "" && o.Upgrade != nil:
		return errors.New("pass only one of --dry-run, --stop and --keep-rules")
	case o.Volumes && (o.Stop != "" || o.Upgrade != nil):
		return errors.New("--volumes goes with neither --stop nor --keep-rules")
	case o.OnceGone && o.Stop == "":
		return errors.New("--once-gone goes with --stop")
	case o.Stop != "" && len(o.Namespaces) > 0:
		return errors.New("--stop releases all that the instance covers: leave out -n")
	case o.Instance == rules.RuleSetInstance:
		// A forged state could name any finalizer in the cluster.
		return errors.New("RuleSets add no finalizers, and a team can forge their state: to be rid of their annotations, delete them while tend runs")
	}
	t := &target{options: o, instance: o.Instance, namespace: o.StateNamespace, clients: clients}
	r := &releaser{target: t, objects: sweeper{t}, store: statestore.NewClient(clients, o.Instance, o.StateNamespace)}
	if o.UnlessConfigMap != "" {
		_, err := clients.Core.ConfigMaps(r.namespace).Get(ctx, o.UnlessConfigMap, metav1.GetOptions{})
		if err == nil {
			r.done("did nothing: the ConfigMap %s/%s exists, so no upgrade or uninstall is waiting for this", r.namespace, o.UnlessConfigMap)
			return nil
		}
		if !apierrors.IsNotFound(err) {
			return fmt.Errorf("cannot tell whether an upgrade or an uninstall is under way: %w", err)
		}
	}
	if o.LendImage != "" {
		if err := r.lendImage(ctx, o.LendImage); err != nil || o.Stop == "" {
			return err
		}
	}
	switch {
	case o.Volumes:
		return r.freeVolumes(ctx, o.Namespaces, o.DryRun)
	case o.Stop != "":
		return r.uninstall(ctx, o.Stop)
	case o.Upgrade != nil:
		next := nextRun{Upgrade: *o.Upgrade, namespaces: o.Namespaces}
		if err := r.prepareUpgrade(ctx, next); err != nil {
			return err
		}
		r.tellTeams(ctx, next)
		return nil
	}
	return r.release(ctx, o.Namespaces, o.DryRun)
}

// release removes all that is recorded, in the given namespaces or, with none,
// in the whole recorded scope. It refuses while a controller leads.
func (r *releaser) release(ctx context.Context, namespaces []string, dryRun bool) error {
	work := func(ctx context.Context) error { return r.releaseRecorded(ctx, namespaces, dryRun) }
	if dryRun {
		return work(ctx)
	}
	// A mistyped instance must not leave a Lease behind.
	if _, err := r.read(ctx); err != nil {
		return err
	}
	return r.withLease(ctx, refuseIfHeld, work)
}

func (r *releaser) releaseRecorded(ctx context.Context, namespaces []string, dryRun bool) error {
	recorded, err := r.read(ctx)
	if err != nil {
		return err
	}
	scope := recorded.Namespaces
	for _, namespace := range namespaces {
		// Outside the scope, a finalizer of the same name is another instance's.
		if len(scope) > 0 && !slices.Contains(scope, namespace) {
			return fmt.Errorf("instance %s covers %v, not %s", r.instance, scope, namespace)
		}
	}
	untouched := without(scope, namespaces)
	whole := len(namespaces) == 0 || len(scope) > 0 && len(untouched) == 0
	if !whole {
		scope = namespaces
	}

	result, sweepErr := r.objects.sweep(ctx, sweep{scope: scope, finalizers: recorded.Finalizers, annotated: recorded.Annotated, dryRun: dryRun})
	if whole && sweepErr == nil {
		sweepErr = r.cancelJobs(ctx, scope)
	}
	if dryRun {
		r.done("would release %s", count(result.changed, "object"))
		return sweepErr
	}
	r.done("released %s", count(result.changed, "object"))
	return errors.Join(sweepErr, r.update(ctx, func(current *record) {
		switch {
		case whole:
			current.Finalizers = without(current.Finalizers, result.finalizers)
			current.Annotated = without(current.Annotated, result.annotated)
		case sweepErr == nil && len(untouched) > 0:
			current.Namespaces = untouched
		}
	}))
}

func without[T comparable](all, some []T) []T {
	return slices.DeleteFunc(slices.Clone(all), func(element T) bool { return slices.Contains(some, element) })
}
