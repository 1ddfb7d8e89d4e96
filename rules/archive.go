package rules

import (
	"slices"
	"time"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Archive asks for a copy of an object to be stored before it is removed.
type Archive struct {
	KeepFor time.Duration
	// Secrets allows Secrets to be stored. Volumes keeps the volumes whose data the removal would destroy.
	Secrets, Volumes bool
	// Generated allows the Secrets that a rule has made with random() to be stored. Only `secrets: false` turns it off.
	Generated bool
	// Default is set where the rule says nothing. Then only a removal that would destroy data is archived, and KeepFor is an upper bound.
	Default bool
}

const archiveDefaultDoc = "Default: up to 3d where a volume's data would be lost; false turns that off."

func defaultArchive() *Archive {
	return &Archive{KeepFor: 72 * time.Hour, Volumes: true, Generated: true, Default: true}
}

var (
	secretType      = Resource{Resource: "secrets"}
	definitionType  = Resource{Group: "apiextensions.k8s.io", Resource: "customresourcedefinitions"}
	claimType       = Resource{Resource: "persistentvolumeclaims"}
	volumeType      = Resource{Resource: "persistentvolumes"}
	statefulSetType = Resource{Group: "apps", Resource: "statefulsets"}
	// claimTakers are the types with whose objects Kubernetes may delete a claim.
	claimTakers = []Resource{claimType, statefulSetType, namespaceType}
	// customType stands for every type that is not built in. Operators own claims as StatefulSets do.
	customType  = Resource{Group: "*", Resource: "custom"}
	claimOwners = append([]Resource{customType}, claimTakers...)
)

// archiveSyntax starts from the default, and leaves nil for `archive: false`.
func archiveSyntax(into **Archive, removed func(*parser) []Resource) value {
	*into = defaultArchive()
	given := &Archive{Volumes: true, Generated: true}
	keepFor := duration(&given.KeepFor).then(func(p *parser, n *yaml.Node) {
		if given.KeepFor < time.Second {
			p.Errorf(n, "%s must be at least 1s", p.field)
		}
	})
	on := either(yaml.MappingNode, mapping(func(f *form) {
		f.required("keepFor", "How long the copy is kept.", keepFor)
		f.optional("secrets", "Store Secrets too. Without it, a Secret is not deleted, and only those made with random() are stored with another object. With false, none is.",
			boolean(&given.Secrets).then(func(*parser, *yaml.Node) { given.Generated = given.Secrets }))
		f.optional("volumes", "Also keep the volumes whose data the removal would destroy. Default: true.", boolean(&given.Volumes))
	}), keepFor).then(func(p *parser, n *yaml.Node) {
		*into = given
		switch deleted := removed(p); {
		case slices.ContainsFunc(deleted, definitionType.sameType):
			p.Errorf(n, "archive cannot be used on CRDs: the objects that go with one would not be in the copy")
		case slices.ContainsFunc(deleted, secretType.sameType) && !given.Secrets:
			p.Warnf(n, "no Secret is deleted unless its copy may be stored: write archive: {keepFor: ..., secrets: true}")
		}
	})
	return value{
		schema: func() jsonSchema { return jsonSchema{"anyOf": []jsonSchema{on.schema(), {"const": false}}} },
		read: func(p *parser, n *yaml.Node) {
			var wanted bool
			if n.Tag == "!!bool" && n.Decode(&wanted) == nil && !wanted {
				*into = nil
			} else {
				on.read(p, n)
			}
		},
	}
}

// For returns the archive if it concerns removals of a type, and nil otherwise. The default needs volumes, which only the whole cluster has.
func (v *Archive) For(removed Resource, wholeCluster bool) *Archive {
	if v != nil && v.Default && (!wholeCluster || !mayBe(removed, claimOwners)) {
		return nil
	}
	return v
}

// mayBe reports whether a type is one of some, or is "*" and can stand for one.
func mayBe(r Resource, types []Resource) bool {
	_, builtIn := FindBuiltin(r.Group, r.Resource)
	return slices.ContainsFunc(types, func(t Resource) bool {
		return t.sameType(r) || t == customType && !builtIn || r == EveryType && t != namespaceType
	})
}

// Dependent is a type whose objects are copied with their owner.
type Dependent struct {
	Resource schema.GroupVersionResource
	Kind     string
}

var (
	revisions   = Dependent{schema.GroupVersionResource{Group: "apps", Version: "v1", Resource: "controllerrevisions"}, "ControllerRevision"}
	ownedClaims = Dependent{schema.GroupVersionResource{Version: "v1", Resource: claimType.Resource}, "PersistentVolumeClaim"}
)

// archivedDependents are what an owner's controller could not make again.
var archivedDependents = []struct {
	owner Resource
	types []Dependent
}{
	{Resource{Group: "apps", Resource: "deployments"}, []Dependent{{schema.GroupVersionResource{Group: "apps", Version: "v1", Resource: "replicasets"}, "ReplicaSet"}}},
	{Resource{Group: "apps", Resource: "daemonsets"}, []Dependent{revisions}},
	{statefulSetType, []Dependent{revisions, ownedClaims}},
	{customType, []Dependent{ownedClaims}},
}

// ArchivedDependents lists the types whose objects are copied with an owner of this type.
func ArchivedDependents(owner schema.GroupResource) []Dependent {
	for _, entry := range archivedDependents {
		if mayBe(Resource{Group: owner.Group, Resource: owner.Resource}, []Resource{entry.owner}) {
			return entry.types
		}
	}
	return nil
}

// ArchiveNeed is a request that an archive makes.
type ArchiveNeed struct {
	Request
	// Of are the removed types that cause it; with none, all do.
	Of []Resource
	// ForVolumes is set if it is made only where volumes are kept, and ForSecrets only with `secrets: true`.
	ForVolumes, ForSecrets bool
}

// ArchiveNeeds lists every ArchiveNeed.
func ArchiveNeeds() []ArchiveNeed {
	on := func(r Resource, verbs ...string) Request { return Request{On: FixedType, Resource: r, Verbs: verbs} }
	needs := []ArchiveNeed{
		{Request: Request{On: FixedType, Resource: secretType, Verbs: []string{"list", "create", "update", "delete"}, InStateNamespace: true}},
		{Request: on(EveryType, "list"), Of: []Resource{namespaceType}},
		{Request: on(volumeType, "get", "list", "watch", "patch"), Of: claimOwners, ForVolumes: true},
		{Request: on(claimType, "get"), Of: claimOwners, ForVolumes: true},
		// The caches tell whether a custom object takes a claim along.
		{Request: on(claimType, "get", "list", "watch"), Of: []Resource{customType}},
		{Request: on(statefulSetType, "get", "list", "watch"), Of: []Resource{customType}},
		{Request: on(namespaceType, "get", "list", "watch"), Of: []Resource{customType}, ForVolumes: true},
		{Request: on(secretType, "list"), Of: []Resource{customType}, ForSecrets: true},
	}
	for _, entry := range archivedDependents {
		for _, dependent := range entry.types {
			needs = append(needs, ArchiveNeed{Request: on(Resource{Group: dependent.Resource.Group, Resource: dependent.Resource.Resource}, "list"), Of: []Resource{entry.owner}})
		}
	}
	return needs
}

// Requests are those that the archive makes for removals of a type.
func (v *Archive) Requests(removed Resource, wholeCluster bool) (requests []Request) {
	if v.For(removed, wholeCluster) == nil {
		return nil
	}
	for _, need := range ArchiveNeeds() {
		if (need.Of == nil || mayBe(removed, need.Of)) && (!need.ForVolumes || v.Volumes && wholeCluster) && (!need.ForSecrets || v.Secrets) {
			requests = append(requests, need.Request)
		}
	}
	return requests
}

// archivesAny reports whether an archive that passes the test concerns a type that the rule removes.
func (r *Rule) archivesAny(test func(*Archive, Resource) bool) bool {
	for _, a := range r.AllActions() {
		for _, req := range a.Effects().Requests() {
			if req.Archive != nil && !req.Only.Unmet && slices.ContainsFunc(r.TypesOf(req, a), func(removed Resource) bool { return test(req.Archive, removed) }) {
				return true
			}
		}
	}
	return false
}

// Archives reports whether any action of the rule may store copies.
func (r *Rule) Archives(wholeCluster bool) bool {
	return r.archivesAny(func(v *Archive, removed Resource) bool { return v.For(removed, wholeCluster) != nil })
}

// KeepsVolumes reports whether any action of the rule may retain volumes, if it works in the whole cluster.
func (r *Rule) KeepsVolumes() bool {
	return r.archivesAny(func(v *Archive, removed Resource) bool {
		return v.For(removed, true) != nil && v.Volumes && mayBe(removed, claimOwners)
	})
}

// VolumesOutOfReach warns of each rule that would keep volumes, if the instance is confined to some namespaces.
func (s *Set) VolumesOutOfReach(namespaces []string) (warnings []Diagnostic) {
	where := "under -n"
	if s.Team != nil {
		where = "in a RuleSet"
	}
	for _, rule := range s.Rules {
		if len(namespaces) > 0 && rule.archivesAny(func(v *Archive, removed Resource) bool { return v.Volumes && mayBe(removed, claimTakers) }) {
			warnings = append(warnings, Diagnostic{Position: rule.Position, Rule: rule.Name,
				Message: where + " no volume can be kept, so a claim's data goes with it; archive: false or volumes: false accepts that"})
		}
	}
	return warnings
}

// KeepsVolumes reports whether any rule may retain volumes, if the instance works in the whole cluster.
func (s *Set) KeepsVolumes() bool { return slices.ContainsFunc(s.Rules, (*Rule).KeepsVolumes) }
