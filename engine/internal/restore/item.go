package restore

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubetend/tend/engine/internal/archive"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/state"
)

// item is one archived object on its way back.
type item struct {
	obj  kube.Object
	copy *archive.Copy
	// namespace is the Namespace with which it was deleted, if it was.
	namespace *item
	// owners are those of its owners that are restored too.
	owners []*item
	// needs are what its controller, or a rule, would make anew if it came back before them.
	needs []*item

	// follows is set if it was removed by the cleanup of an object that is restored too.
	follows bool

	// outcome has no Status until the item has been tried.
	outcome Outcome
	// uid is that of the object which stands for it in the cluster, if one does.
	uid string
	// open is set for a Namespace whose contents are to follow.
	open bool
	// unfinished is set while it lacks something that has to wait for the other objects.
	unfinished bool
}

// removed reports whether the item is what the rule removed, or what was asked for by name.
func (it *item) removed() bool { return it.heads() && !it.follows }

// heads reports whether the item is the first object of its copy.
func (it *item) heads() bool { return it.obj.UID() == it.copy.Object.UID() }

// standsFor reports whether a live object is the item, or was restored from it.
// A Deployment and its ReplicaSets copy each other's annotations.
func (it *item) standsFor(live kube.Object) bool {
	origin := live.Text("metadata", "annotations", originAnnotation)
	if live.UID() == it.obj.UID() || origin == it.obj.UID() {
		return true
	}
	kind := kindOf(it.obj)
	return (kind == "Deployment.apps" || kind == "ReplicaSet.apps") &&
		slices.ContainsFunc(slices.Concat(it.owners, it.needs), func(related *item) bool { return related.obj.UID() == origin })
}

// Stand-ins for kinds in order.
const (
	networkPolicies = "*NetworkPolicy"
	otherKinds      = "*"
)

// order puts first what others need. What starts Pods comes after the policies and quotas that bound them. A Pod of
// its own was admitted once, and comes before a quota that might refuse it. What can refuse any request comes last.
var order = []string{
	"Namespace", "PriorityClass.scheduling.k8s.io", "StorageClass.storage.k8s.io", "PersistentVolume", "PersistentVolumeClaim", "ServiceAccount",
	"ClusterRole.rbac.authorization.k8s.io", "Role.rbac.authorization.k8s.io",
	"ClusterRoleBinding.rbac.authorization.k8s.io", "RoleBinding.rbac.authorization.k8s.io",
	"Secret", "ConfigMap", networkPolicies, "Service", "Pod", "LimitRange", "ResourceQuota", otherKinds,
	"ReplicaSet.apps", "Deployment.apps", "StatefulSet.apps", "DaemonSet.apps", "ReplicationController", "Job.batch", "CronJob.batch",
	firstGate, "ValidatingAdmissionPolicyBinding.admissionregistration.k8s.io", "MutatingAdmissionPolicyBinding.admissionregistration.k8s.io",
	"MutatingWebhookConfiguration.admissionregistration.k8s.io", "ValidatingWebhookConfiguration.admissionregistration.k8s.io",
}

// firstGate is the first kind in order that puts something in the way of requests.
const firstGate = "APIService.apiregistration.k8s.io"

func rank(obj kube.Object) int {
	kind := kindOf(obj)
	switch {
	case strings.HasSuffix(obj.Text("kind"), "NetworkPolicy"):
		kind = networkPolicies
	case !slices.Contains(order, kind):
		kind = otherKinds
	}
	return slices.Index(order, kind)
}

func (it *item) isGate() bool { return rank(it.obj) >= slices.Index(order, firstGate) }

// arrange returns the objects of the copies in the order in which they are created: by kind, but each after what it needs.
func arrange(copies []archive.Copy) []*item {
	all := itemsOf(copies)
	link(all)
	type place struct{ rank, depth int }
	places := map[*item]place{}
	var placeOf func(*item) place
	placeOf = func(it *item) place {
		own, known := places[it]
		if known {
			return own
		}
		// Noted first, so that a cycle of owners ends.
		own = place{rank: rank(it.obj)}
		places[it] = own
		for _, needed := range it.needs {
			if !needed.isGate() && kindOf(it.obj) != "Namespace" {
				theirs := placeOf(needed)
				own = place{max(own.rank, theirs.rank), max(own.depth, theirs.depth+1)}
			}
		}
		places[it] = own
		return own
	}
	for _, it := range all {
		placeOf(it)
	}
	slices.SortStableFunc(all, func(a, b *item) int {
		return cmp.Or(cmp.Compare(places[a].rank, places[b].rank), cmp.Compare(places[a].depth, places[b].depth), cmp.Compare(a.outcome.Object, b.outcome.Object))
	})
	return all
}

// itemsOf takes each object once. Its own copy goes before one that was made with its Namespace.
func itemsOf(copies []archive.Copy) (all []*item) {
	byUID := map[string]*item{}
	add := func(it *item) {
		if it.outcome.Object = describe(it.obj); byUID[it.obj.UID()] == nil {
			byUID[it.obj.UID()], all = it, append(all, it)
		}
	}
	for i := range copies {
		add(&item{obj: copies[i].Object, copy: &copies[i]})
	}
	for i := range copies {
		var namespace *item
		if kindOf(copies[i].Object) == "Namespace" {
			namespace = byUID[copies[i].Object.UID()]
		}
		for _, obj := range copies[i].Contents {
			add(&item{obj: obj, copy: &copies[i], namespace: namespace})
		}
	}
	return all
}

// link fills in owners and needs.
func link(all []*item) {
	byUID, byName, byLabel := map[string]*item{}, map[string]*item{}, map[string]*item{}
	for _, it := range all {
		byUID[it.obj.UID()], byName[it.outcome.Object], byLabel[kube.GeneratedFor(it.obj)] = it, it, it
	}
	for _, it := range all {
		for _, ref := range ownersOf(it.obj) {
			if owner := byUID[string(ref.UID)]; owner != nil {
				it.owners, owner.needs = append(it.owners, owner), append(owner.needs, it)
			}
		}
		if parent := byUID[it.copy.CleanupOf]; parent != nil && it.heads() && parent != it {
			it.follows, parent.needs = true, append(parent.needs, it)
		}
		if parent := byLabel[it.obj.Labels().Get(kube.GeneratedLabel)]; parent != nil && parent != it {
			parent.needs = append(parent.needs, it)
		}
		for _, name := range makersOf(it.obj) {
			if maker := byName[name]; maker != nil && maker != it {
				maker.needs = append(maker.needs, it)
			}
		}
	}
}

// makersOf describes the objects that may have an object made without owning it: the parents of an applied
// child, and for a claim named TEMPLATE-SET-ORDINAL, each StatefulSet that the name allows.
func makersOf(obj kube.Object) (names []string) {
	for key, value := range obj.Map("metadata", "annotations") {
		if text, _ := value.(string); isAppliedMark(key) {
			applied, _ := state.DecodeApplied(text) // One that cannot be read names nobody.
			names = append(names, applied.For)
		}
	}
	words := strings.Split(obj.Name(), "-")
	last := len(words) - 1
	if _, err := strconv.Atoi(words[last]); err == nil && kindOf(obj) == "PersistentVolumeClaim" {
		for first := 1; first < last; first++ {
			names = append(names, kube.Key{Type: kube.StatefulSets, Namespace: obj.Namespace(), Name: strings.Join(words[first:last], "-")}.String())
		}
	}
	return names
}

// kindOf is "Kind.group".
func kindOf(obj kube.Object) string { return groupKindOf(obj).String() }

func groupKindOf(obj kube.Object) schema.GroupKind {
	return schema.FromAPIVersionAndKind(obj.Text("apiVersion"), obj.Text("kind")).GroupKind()
}

func ownersOf(obj kube.Object) []metav1.OwnerReference {
	return (&unstructured.Unstructured{Object: obj}).GetOwnerReferences()
}

func controllerOf(obj kube.Object) *metav1.OwnerReference {
	return metav1.GetControllerOfNoCopy(&unstructured.Unstructured{Object: obj})
}

func describe(obj kube.Object) string {
	return kube.KeyOf(&kube.Type{Kind: obj.Text("kind")}, obj).String()
}
