package rules

import (
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/kubetend/tend/rules/expr"
)

// Action is one of a rule's actions, or one step of a cleanup.
type Action struct {
	// ID is a short hash of the action's id or else of its own text, whatever its formatting, and
	// is unique within the rule. It is stored on objects, so it never changes
	// between releases.
	ID string
	// GivenID is the action's id, if it has one. FormerID is then the ID that it would have without.
	GivenID, FormerID string
	Position          Position
	// When is nil when the action has none. With a Target, it may use item.
	When            *expr.Expr
	ContinueOnError bool
	// Target names the look-up whose items the verb changes; empty for the object itself.
	Target string
	// ForEach, if set, gives the list for each element of which the action runs.
	ForEach *expr.Expr
	Verb    Verb
	// CascadeUnchecked lets a removal go without a look at what Kubernetes would delete with it.
	CascadeUnchecked bool
	// Notice is nil unless the verb destroys, and announces that first.
	Notice *Notice

	isStep, readsSaved, statesOnError bool
}

// Verb is a pointer to one of the verb types of this package.
type Verb interface {
	// Name is the verb as a rules file spells it.
	Name() string
	// syntax reads the verb's value into the receiver, and its target into a.
	// It also notes the fields that the verb reads before it writes.
	syntax(a *Action) value
	// effects declares what the verb does as a's verb.
	effects(a *Action) Effects
}

var verbs = []struct {
	create    func() Verb
	inCleanup bool
	doc       string
}{
	{newVerb[AddFinalizer], false, "Keep a finalizer on every live, matching object."},
	{newVerb[Cleanup], false, "When the object is being deleted, run steps and then remove the finalizer."},
	{newVerb[DeleteExpired], false, "Delete the object at a time."},
	{newVerb[Delete], true, "Delete now."},
	{newVerb[Evict], true, "Evict a Pod, as far as its disruption budget allows."},
	{newVerb[SetCondition], true, "Write one entry of status.conditions."},
	{newVerb[RemoveCondition], true, "Remove the entry of status.conditions with this type."},
	{newVerb[Patch], true, "Send a JSON merge patch."},
	{newVerb[Create], true, "Create an object whenever it is absent."},
	{newVerb[Apply], false, "Keep an object equal to a template, by server-side apply."},
	{newVerb[Event], true, "Raise an Event each time the entry starts to apply."},
	{newVerb[HTTP], true, "Call an endpoint each time the entry starts to apply."},
	{newVerb[Job], true, "Run a Job once."},
	{newVerb[Wait], true, "Hold back what follows until a CEL condition is true."},
}

// Verbs has each verb, with no option set.
func Verbs() (all []Verb) {
	for _, known := range verbs {
		all = append(all, known.create())
	}
	return all
}

func newVerb[T any, P interface {
	*T
	Verb
}]() Verb {
	return P(new(T))
}

func actionsSyntax(into *[]*Action, inCleanup bool) value {
	return list(into, func(a **Action) value {
		return pointer(a, func(a *Action) value { return actionSyntax(a, inCleanup) })
	})
}

func actionSyntax(a *Action, inCleanup bool) value {
	a.isStep = inCleanup
	keys := mapping(func(f *form) {
		f.optional("id", "The entry's identity, so that editing it repeats no call and keeps its objects.", givenIDSyntax(a))
		f.optional("onError", "With continue, a failure is reported and holds nothing back.", toggle(&a.ContinueOnError, "retry", "continue"))
		a.statesOnError = f.has("onError")
		a.forEach(f)
		var names []string
		for _, known := range verbs {
			v := known.create()
			name := v.Name()
			if f.has(name) {
				a.Verb = v
			}
			switch {
			case inCleanup && !known.inCleanup:
				f.forbidden(name, "cannot be a step of a cleanup")
			case f.node == nil || f.has(name):
				f.optional(name, known.doc, v.syntax(a))
				names = append(names, name)
			default:
				f.names, names = append(f.names, name), append(names, name)
			}
		}
		// After the verb, whose target brings item into scope.
		f.optional("when", "CEL: the entry applies only while this is true.", expression(&a.When, expr.Bool))
		f.exactlyOne(names...)
	})
	return value{keys.schema, func(p *parser, n *yaml.Node) {
		outer := p.field
		p.field = "an action"
		p.nodes[a], a.Position = n, p.Position(n)
		if n.Kind == yaml.ScalarNode && identifier.MatchString(n.Value) {
			p.Errorf(n, "an action is a map with one verb, such as %s", quoted(n.Value+": {}"))
		} else {
			withChildrenAbove(a, withSaved(a, keys)).read(p, n)
		}
		if cleanup, ok := a.Verb.(*Cleanup); ok && a.ContinueOnError {
			cleanup.continueOnErrors()
		}
		p.hashes.identify(a, n)
		p.field, p.scope.Item, p.scope.Each = outer, "", nil
	}}
}

// target declares the key that turns a verb on a look-up's items. Keys declared after it can use `item`.
func (a *Action) target(f *form) {
	f.optional("target", "A look-up: act on each of its items, not on the object.", literal(&a.Target).then(func(p *parser, n *yaml.Node) {
		p.scope.Item = a.Target
		switch {
		case len(p.scope.Related) == 0:
			p.Errorf(n, "unknown target %s: a target names a look-up, and the rule has no related", quoted(a.Target))
		case !slices.Contains(p.scope.Related, a.Target):
			p.Errorf(n, "unknown target %s%s", quoted(a.Target), didYouMean(a.Target, p.scope.Related))
		}
	}))
}

// changedTypes are the types that an action writes to; none under "*".
func (r *Rule) changedTypes(a *Action) []Resource {
	if a.Target == "" {
		return r.Resources
	}
	if lookup := r.Related[a.Target]; lookup != nil {
		return lookup.Resources
	}
	return nil
}

// changedBuiltins are those of changedTypes of which something is known without a cluster.
func (r *Rule) changedBuiltins(a *Action) []Builtin {
	var known []Builtin
	for _, changed := range r.changedTypes(a) {
		if b, found := FindBuiltin(changed.Group, changed.Resource); found {
			known = append(known, b)
		}
	}
	return known
}

// checkActions tests how the actions of a rule fit together.
func (p *parser) checkActions(n *yaml.Node) {
	p.pairFinalizers()
	p.review().warnUnreachable()
	p.review().refuseFickleRemovals()
	p.review().checkSaved(n)
	p.review().checkLimit(n)
}
