package restore

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/kubetend/tend/engine/internal/kube"
)

// needless says why an object is not created again, if its copy alone tells.
func needless(it *item, withFinished bool) string {
	if why := needlessItself(it, withFinished); why != "" {
		return why
	}
	controller := it.controller()
	switch kind := kindOf(it.obj); {
	case controller == nil:
		return ""
	case kind == "Pod", kind == "EndpointSlice.discovery.k8s.io", kind == "Endpoints":
		return leftTo(controller.obj)
	case kind == "PersistentVolumeClaim" && kindOf(controller.obj) != "Pod":
		return "" // Its data is of use without the run that made it.
	case needlessItself(controller, withFinished) != "" || kindOf(controller.obj) == "Pod" && controller.controller() != nil:
		return "its owner, " + controller.obj.Text("kind") + " " + controller.obj.Name() + ", is not restored"
	}
	return ""
}

func leftTo(owner kube.Object) string {
	return "left to its owner, " + owner.Text("kind") + " " + owner.Name()
}

// controller is the item's controller, if that is in the restore too.
func (it *item) controller() *item {
	ref := controllerOf(it.obj)
	for _, owner := range it.owners {
		if ref != nil && string(ref.UID) == owner.obj.UID() {
			return owner
		}
	}
	return nil
}

func needlessItself(it *item, withFinished bool) string {
	obj, kind := it.obj, kindOf(it.obj)
	phase := obj.Text("status", "phase")
	switch {
	case kind == "Event", kind == "Event.events.k8s.io", kind == "Node":
		return "objects of this kind are never restored"
	case kind == "Pod" && (phase == "Succeeded" || phase == "Failed"):
		return "it had finished, and would run again"
	case kind == "VolumeSnapshot.snapshot.storage.k8s.io" && obj.Text("spec", "source", "persistentVolumeClaimName") != "" && obj.Text("status", "boundVolumeSnapshotContentName") != "":
		return "it would be taken anew under its old name; its data was in the VolumeSnapshotContent " + obj.Text("status", "boundVolumeSnapshotContentName")
	case !withFinished && isFinishedRun(obj):
		return "it had finished, and its controller would run it again; --finished restores it"
	case it.removed():
		return ""
	case obj.Deleting():
		return "it was being deleted already"
	case kind == "ConfigMap" && obj.Name() == "kube-root-ca.crt",
		kind == "Secret" && isGeneratedToken(obj.Name(), obj.Text("metadata", "annotations", corev1.ServiceAccountNameKey)),
		kind == "Endpoints" && slices.ContainsFunc(it.copy.Contents, func(service kube.Object) bool {
			return service.Name() == obj.Name() && kindOf(service) == "Service" && len(service.Map("spec", "selector")) > 0
		}):
		return "Kubernetes makes it"
	}
	return ""
}

// isGeneratedToken recognizes the Secrets that Kubernetes once made for each ServiceAccount.
func isGeneratedToken(secret, account string) bool {
	suffix, is := strings.CutPrefix(secret, account+"-token-")
	return is && account != "" && len(suffix) == 5
}

// How the statuses of custom types say that a run is over.
var (
	endTimes      = []string{"completionTime", "completionTimestamp", "completedAt", "finishedAt", "finishTime", "endTime", "stoppedAt", "terminationTime"}
	endPhases     = []string{"succeeded", "complete", "completed", "finished", "failed", "partiallyfailed"}
	endConditions = []string{"Succeeded", "Complete", "Completed", "Finished", "Failed"}
)

// isFinishedRun reports whether a custom object's status says that it has finished. One that is ready or available is still in use.
func isFinishedRun(obj kube.Object) bool {
	if scheme.Scheme.IsGroupRegistered(groupKindOf(obj).Group) || obj.ConditionIsTrue("Ready") || obj.ConditionIsTrue("Available") {
		return false
	}
	succeeded, _ := obj.Condition("Succeeded")
	return succeeded.Text("status") == "False" || slices.ContainsFunc(endConditions, obj.ConditionIsTrue) ||
		slices.ContainsFunc(endTimes, func(field string) bool { return !obj.Time("status", field).IsZero() }) ||
		slices.ContainsFunc([]string{"phase", "state"}, func(field string) bool { return slices.Contains(endPhases, strings.ToLower(obj.Text("status", field))) })
}
