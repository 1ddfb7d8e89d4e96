package removal

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubetend/tend/engine/internal/bind"
	"github.com/kubetend/tend/engine/internal/children"
	"github.com/kubetend/tend/engine/internal/guard"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/view"
)

// patience is how long a child that is being deleted holds back the prunes of the entries above its own.
const patience = time.Minute

// propagation is Foreground for a workload that a cleanup waits for, which would otherwise be gone before its Pods.
func propagation(v *view.View, a *bind.Action, of *kube.Type, stage Stage) metav1.DeletionPropagation {
	workload := (of.Group == "apps" || of.Group == "batch") && of.Resource != "controllerrevisions"
	if pruners := Pruners(v.Rule); stage == Cleanup && workload && a != pruners[len(pruners)-1] {
		return metav1.DeletePropagationForeground
	}
	return metav1.DeletePropagationBackground
}

// Awaited returns a child that must go before a cleanup prunes those of an action, and when the cleanup stops waiting for it.
// The time is zero if there is none.
func Awaited(v *view.View, a *bind.Action) (awaited kube.Key, until time.Time, err error) {
	pruners := Pruners(v.Rule)
	for _, later := range pruners[:slices.Index(pruners, a)] {
		leaving, err := later.Decider.(*children.Applier).Leaving(v.Item, v.Program().Namespaces, v.Find)
		if err != nil {
			return awaited, until, err
		}
		for _, child := range leaving {
			// A claim stays for as long as a Pod uses it, and that Pod may be among what waits.
			if child.Key.Type.Is("", "persistentvolumeclaims") || child.Object.Ignored() || guard.Marked(child.Object, v.Now) != "" {
				continue
			}
			asked := child.Object.Time("metadata", "deletionTimestamp").Add(-time.Duration(child.Object.GracePeriod()) * time.Second)
			if end := asked.Add(patience); end.After(v.Now) && end.After(until) {
				awaited, until = child.Key, end
			}
		}
	}
	return awaited, until, nil
}
