package sim

import (
	"context"
	"slices"
	"strconv"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/rules/expr"
)

// Deletion is what keeps an object that is being deleted.
type Deletion struct {
	// Since is its deletionTimestamp, which for a Pod is the end of the grace period.
	Since      time.Time   `json:"since"`
	Finalizers []Finalizer `json:"finalizers"`
	// Remaining are the objects that must go first: a Namespace's contents, a CRD's
	// objects, the dependents of a foreground delete, or the Pods that use a claim.
	Remaining []Remaining `json:"remaining"`
	// Notes are what Kubernetes reports of it, and what could not be read.
	Notes []string `json:"notes,omitempty"`
}

// Finalizer is one finalizer of an object.
type Finalizer struct {
	Name string `json:"name"`
	// AddedBy are its field managers. The API server records none for those that it adds itself.
	AddedBy []string `json:"addedBy,omitempty"`
	// WaitsFor is set for the finalizers of Kubernetes itself.
	WaitsFor string `json:"waitsFor,omitempty"`
}

// Remaining is an object that holds up the deletion of another.
type Remaining struct {
	Kind       string   `json:"kind"`
	Namespace  string   `json:"namespace,omitempty"`
	Name       string   `json:"name"`
	Finalizers []string `json:"finalizers,omitempty"`
}

// Object is "Kind namespace/name".
func (r Remaining) Object() string { return objectName(r.Kind, r.Namespace, r.Name) }

const claimProtection = "kubernetes.io/pvc-protection"

var finalizersOfKubernetes = map[string]string{
	"kubernetes":                                  "everything in the namespace to go",
	metav1.FinalizerDeleteDependents:              "its dependents to go",
	metav1.FinalizerOrphanDependents:              "the garbage collector to detach its dependents",
	claimProtection:                               "the Pods that use the claim to go",
	"kubernetes.io/pv-protection":                 "the volume's claim to go",
	"batch.kubernetes.io/job-tracking":            "the Job controller to count the Pod",
	"service.kubernetes.io/load-balancer-cleanup": "the cloud controller to remove the load balancer",
	"customresourcecleanup.apiextensions.k8s.io":  "all objects of the type to go",
}

// explainDeletion says what holds an object. It returns nil if that has gone meanwhile.
func (s *snapshot) explainDeletion(ctx context.Context, key kube.Key) (*Deletion, error) {
	fields := &expr.Fields{}
	for _, path := range [][]string{{"metadata"}, {"spec", "finalizers"}, {"spec", "nodeName"}, {"status", "conditions"}} {
		fields.Add(path...)
	}
	own, err := s.readMore(ctx, key.Home(), needs{key.Type: fields})
	obj := own.Get(key)
	if err != nil || obj == nil {
		return nil, err
	}
	d := &Deletion{Since: obj.Time("metadata", "deletionTimestamp").UTC(), Finalizers: []Finalizer{}, Remaining: []Remaining{}}
	names := finalizerNames(obj.Finalizers())
	if key.Type.IsNamespace() {
		names = append(names, finalizerNames(obj.List("spec", "finalizers"))...)
		d.Notes = trueConditions(obj)
	}
	for _, name := range names {
		d.Finalizers = append(d.Finalizers, Finalizer{Name: name, AddedBy: managersOf(obj, name), WaitsFor: finalizersOfKubernetes[name]})
	}
	if node := obj.Text("spec", "nodeName"); key.Type.Kind == "Pod" && node != "" && obj.GracePeriod() > 0 {
		d.Notes = append(d.Notes, "the kubelet of the node "+node+" has yet to report that the Pod has stopped")
	}
	return d, s.findRemaining(ctx, kube.Item{Key: key, Object: obj}, d)
}

func trueConditions(obj kube.Object) (messages []string) {
	for _, condition := range obj.Objects("status", "conditions") {
		if condition.Text("status") == "True" {
			messages = append(messages, condition.Text("type")+": "+condition.Text("message"))
		}
	}
	return messages
}

func managersOf(obj kube.Object, finalizer string) (managers []string) {
	for _, managed := range obj.Objects("metadata", "managedFields") {
		if managed.Field("fieldsV1", "f:metadata", "f:finalizers", "v:"+strconv.Quote(finalizer)) != nil {
			managers = append(managers, managed.Text("manager"))
		}
	}
	return managers
}

func (s *snapshot) findRemaining(ctx context.Context, held kube.Item, d *Deletion) error {
	needed := needs{}
	var types []*kube.Type
	for _, t := range s.everyType() {
		if contains(held.Key, t) || waitsForDependents(held, t) || waitsForPods(held, t) {
			needed[t], types = &expr.Fields{}, append(types, t)
			needed[t].Add("metadata", "finalizers")
			needed[t].Add("metadata", "ownerReferences")
		}
		if waitsForPods(held, t) {
			needed[t].Add("spec", "volumes", "persistentVolumeClaim", "claimName")
		}
	}
	others, err := s.readMore(ctx, held.Key.Home(), needed)
	if err != nil {
		return err
	}
	for _, t := range types {
		items, err := sortedItems(ctx, others, t)
		if err != nil {
			d.Notes = append(d.Notes, "not seen: "+err.Error())
		}
		for _, item := range items {
			if contains(held.Key, t) || waitsForDependents(held, t) && blocks(item.Object, held.Object) || waitsForPods(held, t) && mounts(item.Object, held.Key.Name) {
				d.Remaining = append(d.Remaining, Remaining{t.Kind, item.Key.Namespace, item.Key.Name, finalizerNames(item.Object.Finalizers())})
			}
		}
	}
	return nil
}

// contains reports whether an object is a Namespace that can hold objects of a type, or the CRD of that type.
func contains(container kube.Key, t *kube.Type) bool {
	return container.Type.IsNamespace() && t.Namespaced || container.Type.GroupResource() == crds && container.Name == t.String()
}

func waitsForDependents(held kube.Item, t *kube.Type) bool {
	return held.Object.HasFinalizer(metav1.FinalizerDeleteDependents) && (t.Namespaced || !held.Key.Type.Namespaced)
}

func waitsForPods(held kube.Item, t *kube.Type) bool {
	return held.Object.HasFinalizer(claimProtection) && t.String() == "pods"
}

func blocks(dependent, owner kube.Object) bool {
	return slices.ContainsFunc(dependent.Objects("metadata", "ownerReferences"), func(reference kube.Object) bool {
		return reference.Text("uid") == owner.UID() && reference["blockOwnerDeletion"] == true
	})
}

func mounts(pod kube.Object, claim string) bool {
	return slices.ContainsFunc(pod.Objects("spec", "volumes"), func(volume kube.Object) bool {
		return volume.Text("persistentVolumeClaim", "claimName") == claim
	})
}
