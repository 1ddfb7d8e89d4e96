package sim

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubetend/tend/engine/internal/change"
	"github.com/kubetend/tend/engine/internal/guard"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/memory"
	"github.com/kubetend/tend/rules"
)

// Dependent is an object that Kubernetes deletes along with another.
type Dependent struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
	// Protected is set if no rule could delete it directly.
	Protected bool `json:"protected,omitempty"`
	// LosesData is set for a volume, and for a claim unless it is pending or its volume is retained or kept.
	LosesData bool `json:"losesData,omitempty"`
}

// Object is "Kind namespace/name".
func (c Dependent) Object() string { return objectName(c.Kind, c.Namespace, c.Name) }

// needCascade adds what decides whether an object goes with another, and returns the types to follow.
func (s *snapshot) needCascade(needed needs) []*kube.Type {
	types := s.needEveryType(needed)
	for _, t := range types {
		fields := needed[t]
		fields.Add("metadata", "ownerReferences")
		fields.Add("metadata", "labels")
		annotations := fields.At("metadata", "annotations")
		annotations.Prefixes = append(annotations.Prefixes, "kubetend.io/")
		switch t.GroupResource() {
		case claims:
			fields.Add("spec", "volumeName")
			fields.Add("status", "phase")
		case volumes:
			fields.Add("spec", "persistentVolumeReclaimPolicy")
		}
	}
	for _, api := range s.unanswered() {
		s.errors = append(s.errors, Problem{Message: api + " does not answer, so no cascade lists its objects"})
	}
	if len(s.Cluster.Namespaces) > 0 {
		s.warnings = append(s.warnings, Problem{Message: "with -n, no cascade lists volumes or other cluster-scoped objects"})
	}
	return types
}

// objectID names an object at whatever version. Its resource is plural.group.
type objectID struct{ resource, namespace, name string }

func idOf(key kube.Key) objectID { return objectID{key.Type.String(), key.Namespace, key.Name} }

// fate is what a plan has done to an object so far.
type fate int

const (
	alive fate = iota
	deleted
	// orphaned objects are deleted, and have given up their dependents.
	orphaned
)

// cascade models Kubernetes' garbage collector, and its controllers of namespaces, CRDs, volumes and Endpoints.
type cascade struct {
	own   kube.Own
	items map[objectID]kube.Item
	byUID map[string]objectID
	// dependents are by the UID of an owner, and the others by the name of a Namespace or a CRD.
	dependents, inNamespace, ofType map[string][]objectID
	// live has the fates that changes bring, by UID. dry adds those that dry rules would.
	live, dry map[string]fate
	// kept are the volumes that the change being followed retains.
	kept []KeptVolume
}

func newCascade(cluster *memory.Cluster, types []*kube.Type, own kube.Own) *cascade {
	g := &cascade{
		own: own, items: map[objectID]kube.Item{}, byUID: map[string]objectID{}, live: map[string]fate{}, dry: map[string]fate{},
		dependents: map[string][]objectID{}, inNamespace: map[string][]objectID{}, ofType: map[string][]objectID{},
	}
	for _, t := range types {
		for _, obj := range cluster.All(t) {
			g.put(kube.KeyOf(t, obj), obj)
		}
	}
	return g
}

// put learns of an object, or of a change to it.
func (g *cascade) put(key kube.Key, obj kube.Object) {
	id := idOf(key)
	if _, known := g.items[id]; !known {
		g.inNamespace[id.namespace] = append(g.inNamespace[id.namespace], id)
		g.ofType[id.resource] = append(g.ofType[id.resource], id)
	}
	for _, owner := range ownerUIDs(obj) {
		if !slices.Contains(ownerUIDs(g.items[id].Object), owner) {
			g.dependents[owner] = append(g.dependents[owner], id)
		}
	}
	g.items[id], g.byUID[obj.UID()] = kube.Item{Key: key, Object: obj}, id
}

func ownerUIDs(obj kube.Object) (uids []string) {
	for _, reference := range obj.Objects("metadata", "ownerReferences") {
		uids = append(uids, reference.Text("uid"))
	}
	return uids
}

// follow takes in a change that has been made, and returns what goes with it that had not gone before.
func (g *cascade) follow(c *change.Change, cluster *memory.Cluster, kept []KeptVolume) (dependents []Dependent) {
	effects := c.Op.Effects()
	if !effects.Destroys {
		if obj := cluster.Get(c.Key); effects.Stores && obj != nil {
			g.put(c.Key, obj)
		}
		return nil
	}
	g.kept = kept
	root, first := kube.Item{Key: c.Key, Object: c.Object}, deleted
	if op, is := c.Op.(change.Delete); is && op.Propagation == metav1.DeletePropagationOrphan {
		first = orphaned
	}
	taken := g.take(root, first, g.dry)
	if !c.DryRun {
		taken = g.take(root, first, g.live)
	}
	slices.SortFunc(taken, func(a, b kube.Item) int { return a.Key.Compare(b.Key) })
	for _, item := range taken {
		spared := guard.Spared(guard.Candidate{Item: item, Own: g.own, Match: &rules.Match{}, Now: cluster.Now()})
		dependents = append(dependents, Dependent{
			Kind: item.Key.Type.Kind, Namespace: item.Key.Namespace, Name: item.Key.Name,
			Protected: spared.Effect != guard.Free, LosesData: g.losesData(item),
		})
	}
	return dependents
}

func (g *cascade) take(root kube.Item, first fate, fates map[string]fate) []kube.Item {
	fates[root.Object.UID()] = first
	gone := []kube.Item{root}
	for i := 0; i < len(gone); i++ {
		for _, id := range g.followers(gone[i], fates) {
			item, exists := g.items[id]
			if !exists || fates[item.Object.UID()] != alive {
				continue
			}
			fates[item.Object.UID()] = deleted
			if item.Object.HasFinalizer(metav1.FinalizerOrphanDependents) {
				fates[item.Object.UID()] = orphaned
			}
			gone = append(gone, item)
		}
	}
	return gone[1:]
}

// followers are the objects that one deletion takes directly. Some may not exist.
func (g *cascade) followers(item kube.Item, fates map[string]fate) (ids []objectID) {
	switch key := item.Key; key.Type.GroupResource() {
	case namespaces:
		ids = slices.Clone(g.inNamespace[key.Name])
	case crds:
		ids = slices.Clone(g.ofType[key.Name])
	case services:
		ids = []objectID{{"endpoints", key.Namespace, key.Name}}
	case claims:
		if volume := g.volumeOf(item); reclaimPolicy(volume) == "Delete" && !g.keeps(item) {
			ids = []objectID{idOf(volume.Key)}
		}
	}
	if uid := item.Object.UID(); fates[uid] == deleted {
		for _, id := range g.dependents[uid] {
			if dependent := g.items[id]; slices.Contains(ownerUIDs(dependent.Object), uid) && g.ownerless(dependent, fates) {
				ids = append(ids, id)
			}
		}
	}
	return ids
}

// ownerless reports whether the garbage collector finds no owner of an object left.
func (g *cascade) ownerless(dependent kube.Item, fates map[string]fate) bool {
	for _, uid := range ownerUIDs(dependent.Object) {
		owner, exists := g.byUID[uid]
		switch {
		case !exists:
		case owner.namespace != "" && dependent.Key.Namespace == "":
			return false // The collector cannot resolve such a reference, and leaves the object alone.
		case fates[uid] == alive && (owner.namespace == "" || owner.namespace == dependent.Key.Namespace):
			return false
		}
	}
	return true
}

func (g *cascade) volumeOf(claim kube.Item) kube.Item {
	return g.items[objectID{volumes.Resource, "", claim.Object.Text("spec", "volumeName")}]
}

func (g *cascade) keeps(claim kube.Item) bool {
	return slices.ContainsFunc(g.kept, func(kept KeptVolume) bool { return kept.Name == claim.Object.Text("spec", "volumeName") })
}

func reclaimPolicy(volume kube.Item) string {
	return volume.Object.Text("spec", "persistentVolumeReclaimPolicy")
}

func (g *cascade) losesData(item kube.Item) bool {
	switch item.Key.Type.GroupResource() {
	case claims:
		return item.Object.Text("status", "phase") != "Pending" && reclaimPolicy(g.volumeOf(item)) != "Retain" && !g.keeps(item)
	case volumes:
		return reclaimPolicy(item) != "Retain"
	}
	return false
}
