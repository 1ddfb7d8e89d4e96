package rules

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/kubetend/tend/rules/expr"
)

// Create creates an object whenever it is absent. APIVersion and Kind are literal in the file.
type Create struct {
	APIVersion, Kind string
	// Identity is the part of Object that names it, and Namespace the part of that which says where it is.
	Object, Identity, Namespace *expr.Template
	Owned                       bool
	// NamePrefix and NameSuffix are the literal text that the name starts and ends with.
	NamePrefix, NameSuffix string
	// Generates is set if Object calls random().
	Generates bool
}

// Name is "create".
func (*Create) Name() string { return "create" }

func (v *Create) syntax(*Action) value {
	return mapping(v.manifest).within(func(scope *expr.Scope) { scope.Random = true })
}

// manifest declares what create and apply both take.
func (v *Create) manifest(f *form) {
	f.required("object", "The manifest, with a literal apiVersion and kind, and a metadata.name.", value{manifestSchema, v.readManifest})
	f.optional("owned", "Make the rule's object its owner and, unless it has one, its controller.", boolean(&v.Owned).then(v.warnOfOwnedData))
}

// holdsData has the types whose objects cannot be made again from a template.
var holdsData = []string{"namespaces", "persistentvolumeclaims", "persistentvolumes"}

func (v *Create) warnOfOwnedData(p *parser, n *yaml.Node) {
	if v.Owned && slices.Contains(holdsData, resourceOfKind(v.APIVersion, v.Kind).groupResource()) {
		p.Warnf(n, "Kubernetes deletes an owned %s with its owner, or with the owner's CRD, past every guard and with no copy; "+
			"use apply with prune, and a finalizer", v.Kind)
	}
}

func manifestSchema() jsonSchema {
	fixed := jsonSchema{"type": "string", "minLength": 1, "not": computedSchema()}
	return jsonSchema{
		"type":     "object",
		"required": []string{"apiVersion", "kind", "metadata"},
		"properties": jsonSchema{
			"apiVersion": fixed, "kind": fixed,
			"metadata": jsonSchema{"type": "object", "required": []string{"name"}},
		},
	}
}

func (v *Create) readManifest(p *parser, n *yaml.Node) {
	if !p.is(n, yaml.MappingNode) {
		return
	}
	v.Object = p.compileTree(n, nil)
	identity := &expr.Fields{}
	identity.Add("metadata", "namespace")
	v.Namespace = v.Object.Narrowed(identity)
	identity.Add("metadata", "name")
	v.Identity = v.Object.Narrowed(identity)
	v.Generates = v.Object.Generates()
	if v.Identity.Generates() {
		p.Errorf(child(n, "metadata"), "the name and the namespace cannot come from random(): tend tells by them whether the object is absent")
	}
	name := strings.TrimSpace(childText(n, "metadata", "name"))
	v.NamePrefix, _, _ = strings.Cut(name, "$")
	v.NameSuffix = name[strings.LastIndexAny(name, "$}")+1:]
	if name == "" {
		p.Errorf(n, "the object needs metadata.name, by which tend tells whether it is absent")
	}
	v.APIVersion, v.Kind = childText(n, "apiVersion"), childText(n, "kind")
	if v.APIVersion == "" || v.Kind == "" || strings.Contains(v.APIVersion+v.Kind, "${") {
		p.Errorf(n, "the object needs a literal apiVersion and kind, so that its type can be watched")
		return
	}
	gv, err := schema.ParseGroupVersion(v.APIVersion)
	if err != nil || gv.Version == "" || gv.Group == "" && gv.Version != "v1" {
		p.Errorf(child(n, "apiVersion"), "%s is not an apiVersion such as v1 or apps/v1", quoted(v.APIVersion))
		return
	}
	if validation.IsDNS1035Label(strings.ToLower(v.Kind)) != nil {
		p.Errorf(child(n, "kind"), "%s is not a kind such as ConfigMap", quoted(v.Kind))
		return
	}
	if _, known := FindBuiltinKind(gv.Group, v.Kind); known || !isBuiltinGroup(gv.Group) && strings.Contains(gv.Group, ".") {
		return
	}
	near := nearestBuiltin(Resource{Group: gv.Group, Resource: v.Kind})
	if b, found := findBuiltin(func(b *Builtin) bool { return b.groupResource() == near }); found {
		meant := schema.GroupVersion{Group: b.Group, Version: b.Version}
		p.Errorf(child(n, "kind"), "%s has no kind %s; did you mean %s in %s?", v.APIVersion, quoted(v.Kind), b.Kind, meant)
	} else {
		p.Warnf(child(n, "kind"), "%s is not a kind of %s that tend knows", quoted(v.Kind), v.APIVersion)
	}
}

func (v *Create) effects(a *Action) Effects {
	return Effects{Records: a.isStep, requests: []Request{
		{On: ManifestType, Resource: resourceOfKind(v.APIVersion, v.Kind), Verbs: []string{"get", "list", "watch", "create"}},
	}}
}

// resourceOfKind guesses the plural of a kind that is not built in.
func resourceOfKind(apiVersion, kind string) Resource {
	gvk := schema.FromAPIVersionAndKind(apiVersion, kind)
	if b, known := FindBuiltinKind(gvk.Group, kind); known {
		return b.Resource
	}
	return Resource{Group: gvk.Group, Resource: GuessPlural(kind)}
}

// Creates is what the action makes if its verb is create or apply, and otherwise nil.
func (a *Action) Creates() *Create {
	if apply, is := a.Verb.(*Apply); is {
		return &apply.Create
	}
	create, _ := a.Verb.(*Create)
	return create
}
