package rules

import "slices"

// Effects is what an action does, as its verb declares it. Safeguards and
// permissions follow from it, so that neither needs to know single verbs.
type Effects struct {
	// Destroys is set if the action removes its item.
	Destroys bool
	// Prunes is set if the action deletes objects that it has made.
	Prunes bool
	// Replaces is set if it deletes such an object to make it again.
	Replaces bool
	// Records is set if the action keeps its progress in the annotation on the rule's object.
	Records bool
	// Stamps is set if it keeps there when it began to apply, which stands for `now`.
	Stamps bool
	// Waits is set if the action only holds back what follows.
	Waits bool
	// StepsPath is the keys, joined by dots, that lead from the verb to any steps it can have.
	StepsPath string

	// timed is set if the item is destroyed at a later time, so that the actions below still run.
	timed bool
	// finalizes is set if the action changes the object's finalizers. It runs whatever its place.
	finalizes bool
	requests  []Request
	steps     []*Action
}

// Effects describes the action itself. Each of its steps has effects of its own.
func (a *Action) Effects() Effects {
	if a.Verb == nil {
		return Effects{}
	}
	return a.Verb.effects(a)
}

// Removes reports whether the action deletes, evicts, prunes or replaces.
func (e Effects) Removes() bool { return e.Destroys || e.Prunes || e.Replaces }

// Steps are the actions of a cleanup, or of a notice.
func (a *Action) Steps() []*Action { return a.Effects().steps }

// AllActions lists the rule's actions, each followed by its steps.
func (r *Rule) AllActions() []*Action {
	var all []*Action
	for _, a := range r.Actions {
		all = append(append(all, a), a.Steps()...)
	}
	return all
}

// Removes reports whether any action or step of the rule deletes, evicts, prunes or replaces.
func (r *Rule) Removes() bool {
	return slices.ContainsFunc(r.AllActions(), func(a *Action) bool { return a.Effects().Removes() })
}

// Request is something that a verb asks of the API server.
type Request struct {
	On Operand
	// Resource is the type of a ManifestType or a FixedType.
	Resource Resource
	// Subresource "status" stands for the object itself where the type has no such subresource.
	Subresource      string
	Verbs            []string
	InStateNamespace bool
	// Optional marks what only explains a failure. The verb works without it.
	Optional bool
	Only     Option
	// ArchivePath is set for a removal that can be archived: the keys, joined by dots, that lead from the verb to its Archive.
	ArchivePath string
	Archive     *Archive
}

// Operand says where a request's type comes from.
type Operand string

const (
	// ObjectType is that of the rule's object.
	ObjectType Operand = "object"
	// ItemType is that of the action's target or, with none, of the rule's object.
	ItemType Operand = "item"
	// ManifestType is that of the manifest under the verb's key "object".
	ManifestType Operand = "manifest"
	// FixedType is the same for every rule.
	FixedType Operand = "fixed"
)

// TypesOf lists the types that a request of one of the rule's actions concerns.
func (r *Rule) TypesOf(req Request, a *Action) []Resource {
	switch {
	case req.On == ManifestType, req.On == FixedType:
		return []Resource{req.Resource}
	case req.On == ItemType && a.Target != "":
		return r.changedTypes(a)
	case r.Wildcard:
		return []Resource{EveryType}
	}
	return r.Resources
}

// Option ties a request to one key of its verb. The zero value does not.
type Option struct {
	// Value is a value of the key, "*" for any, or empty for a key that is left out.
	Key, Value string
	Unmet      bool
}

func withValue(key, value, given string) Option { return Option{key, value, given != value} }
func withKey(key string, given bool) Option     { return Option{key, "*", !given} }
func withoutKey(key string, given bool) Option  { return Option{key, "", given} }

// Requests are those of every option of the verb, set or not, and the one that its other effects imply.
func (e Effects) Requests() []Request {
	if e.Records || e.Stamps || e.finalizes {
		return append([]Request{patchObject}, e.requests...)
	}
	return e.requests
}

var (
	patchObject = Request{On: ObjectType, Verbs: []string{"patch"}}
	patchStatus = Request{On: ItemType, Subresource: "status", Verbs: []string{"patch"}}
)
