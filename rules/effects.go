package rules

import "slices"

// Effects is what an action does, as its verb declares it. Safeguards and
// permissions follow from it, so that neither needs to know single verbs.
type Effects struct {
	// Destroys is set if the action removes its item.
	Destroys bool
	// Prunes is set if the action deletes objects that it has made.
	Prunes bool
	// Records is set if the action keeps its progress in the annotation on the rule's object.
	Records bool
	// Waits is set if the action only holds back what follows.
	Waits bool

	// timed is set if the item is destroyed at a later time, so that the entries below still run.
	timed bool
	// archives is set if the item is copied before it is destroyed.
	archives bool
	// finalizes is set if the action changes the object's finalizers. It runs whatever its place.
	finalizes bool
	// The chart's table is made from a verb with no options set. So requests
	// has those of every option, and steps has its path even with no actions.
	requests []request
	steps    steps
}

// Effects describes the action itself. Each of its steps has effects of its own.
func (a *Action) Effects() Effects {
	if a.Verb == nil {
		return Effects{}
	}
	return a.Verb.effects(a)
}

// Removes reports whether the action deletes, evicts or prunes.
func (e Effects) Removes() bool { return e.Destroys || e.Prunes }

// Steps are the actions of a cleanup, or of a notice.
func (a *Action) Steps() []*Action { return a.Effects().steps.actions }

// AllActions lists the rule's actions, each followed by its steps.
func (r *Rule) AllActions() []*Action {
	var all []*Action
	for _, a := range r.Actions {
		all = append(append(all, a), a.Steps()...)
	}
	return all
}

// Removes reports whether any action or step of the rule deletes, evicts or prunes.
func (r *Rule) Removes() bool {
	return slices.ContainsFunc(r.AllActions(), func(a *Action) bool { return a.Effects().Removes() })
}

// steps are the actions that a verb holds.
type steps struct {
	// path is the keys that lead to them from the verb, joined by dots.
	path    string
	actions []*Action
}

// request is something that a verb asks of the API server.
type request struct {
	on operand
	// resource is the type of a manifestType or a fixedType.
	resource Resource
	// subresource "status" stands for the object itself where the type has no such subresource.
	subresource      string
	verbs            []string
	inStateNamespace bool
	only             option
}

// operand says where a request's type comes from.
type operand string

const (
	// objectType is that of the rule's object.
	objectType operand = "object"
	// itemType is that of the action's target or, with none, of the rule's object.
	itemType operand = "item"
	// contentsType is every type if the item may be a Namespace, and none otherwise.
	contentsType operand = "contents"
	// manifestType is that of the manifest under the verb's key "object".
	manifestType operand = "manifest"
	fixedType    operand = "fixed"
)

// option ties a request to one key of its verb. The zero value does not.
type option struct {
	// value is a value of the key, anyValue, or empty for a key that is left out.
	key, value string
	unmet      bool
}

const anyValue = "*"

func withValue(key, value, given string) option { return option{key, value, given != value} }
func withKey(key string, given bool) option     { return option{key, anyValue, !given} }
func withoutKey(key string, given bool) option  { return option{key, "", given} }

// allRequests adds to the verb's own requests the one that its other effects imply.
func (e Effects) allRequests() []request {
	if e.Records || e.finalizes {
		return append([]request{patchObject}, e.requests...)
	}
	return e.requests
}

var (
	patchObject = request{on: objectType, verbs: []string{"patch"}}
	patchStatus = request{on: itemType, subresource: "status", verbs: []string{"patch"}}
)
