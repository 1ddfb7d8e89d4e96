package guard

import (
	"cmp"
	"slices"
	"time"

	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/state"
	"github.com/kubetend/tend/rules"
)

// Candidate is an object that a rule would remove, with all that bears on whether it may.
type Candidate struct {
	kube.Item
	Circumstances
	Own     kube.Own
	Match   *rules.Match
	Archive *rules.Archive
	Now     time.Time
}

// Circumstances are what a removal rests on besides the object itself.
type Circumstances struct {
	// Parent is the rule's object, where another one goes because of it: a target, or with Pruned a child.
	Parent kube.Item
	Pruned bool
	// InCleanup is set for the steps and prunes of a cleanup.
	InCleanup bool
	// Wanted says who else yields a child, and Adopted who has adopted it. Edited is set if the rule's last edit has cut it loose.
	Wanted, Adopted string
	Edited          bool
	// Namespace is the object's, where its marks count.
	Namespace kube.Item
	// Owned would go with the object as their owner, and Dependents for another cause. Unlisted says why those are unknown.
	Owned, Dependents []kube.Item
	Unlisted          error
	// RolledBack says what a rollback has done to an annotation that decides, and what its owner can do.
	RolledBack string
	// Unguarded names a rule that may want a finalizer on the object, and cannot run.
	Unguarded string
	// Rule is the one that removes, and Approved is set if a person has let it remove this object.
	Rule     string
	Approved bool
}

// Effect is what a Reason does to the action that would remove the object.
type Effect int

const (
	// Free is the effect of no reason.
	Free Effect = iota
	// Skips leaves the object out with a warning. The later actions run.
	Skips
	// Delays holds the removal until the reason's Until.
	Delays
	// Defers holds a prune until a person acts. The later actions run, but no cleanup ends.
	Defers
	// Holds holds the removal until a person acts.
	Holds
	// Warns does so with a warning.
	Warns
	// Fails does so with an error.
	Fails
)

// Reason says why an object may not go. The zero value lets it.
type Reason struct {
	Effect Effect
	// Text says what holds the object, and how to end that.
	Text string
	// Approvable is set if `tend approve` ends it. Event, if set, is the reason of a Warning Event.
	Approvable bool
	Event      string
	// Until is the latest time to which anyone has asked to keep the object. It may be past.
	Until time.Time
}

// reasons has every reason to spare an object. The first that applies is given.
var reasons = []func(Candidate) Reason{
	wantedElsewhere, protected, holdsTend, unarchivable, ownMarks, parentMarks, namespaceMarks, dependentsMarks, rolledBack, unguarded, edited,
}

// Spared is the one answer to "may this object go?".
func Spared(c Candidate) (first Reason) {
	var until time.Time
	for _, ask := range reasons {
		reason := ask(c)
		until = kube.Later(until, reason.Until)
		if reason.outlasts(first) {
			first = reason
		}
	}
	first.Until = until
	return first
}

// outlasts reports whether a reason says more than an earlier one. One that no time ends says more than a delay.
func (r Reason) outlasts(earlier Reason) bool {
	return earlier.Effect == Free || earlier.Effect == Delays && (r.Effect > Delays || r.Effect == Delays && r.Until.After(earlier.Until))
}

func because(effect Effect, text string) Reason {
	if text == "" {
		return Reason{}
	}
	return Reason{Effect: effect, Text: text}
}

// wantedElsewhere spares a child that someone would make again, without its data.
func wantedElsewhere(c Candidate) Reason {
	return cmp.Or(because(Defers, c.Wanted), because(Skips, c.Adopted))
}

func protected(c Candidate) Reason {
	if c.InCleanup && c.Parent.Object == nil {
		return Reason{} // The object is being deleted, and to refuse its own cleanup would strand it.
	}
	return because(Skips, Protection(c.Own, c.Match, c.Item))
}

func holdsTend(c Candidate) Reason {
	if !c.Own.Home(c.Key) || slices.Contains(c.Match.Namespaces, c.Key.Name) {
		return Reason{}
	}
	return because(Fails, c.Key.String()+" holds tend's own rules or state, so it is protected unless match.namespaces names it")
}

func unarchivable(c Candidate) Reason {
	switch {
	case c.Archive == nil, c.Archive.Default:
	case c.Key.Type.Is("", "secrets") && !c.Archive.Secrets:
		return because(Fails, "not deleted: a Secret is archived only with secrets: true")
	case c.Key.Type.IsNamespace() && c.Key.Name == c.Own.StateNamespace:
		return because(Fails, "not deleted: the archive is in this Namespace, so the copy would go with it")
	}
	return Reason{}
}

func ownMarks(c Candidate) Reason { return marks(c.Object, c.Now) }

// parentMarks takes whoever spares an object to mean its targets too. Its children follow its spec,
// unless a near miss may have been meant to stop the rule altogether.
func parentMarks(c Candidate) Reason {
	reason := marks(c.Parent.Object, c.Now)
	if c.InCleanup || reason.Effect == Holds || c.Pruned && reason.Effect != Warns {
		return Reason{}
	}
	return reason.of("it goes because of ", c.Parent.Key)
}

// of says that a reason lies with another object.
func (r Reason) of(relation string, other kube.Key) Reason {
	if r.Effect != Free {
		r.Text = relation + other.String() + ", where " + r.Text
	}
	return r
}

func namespaceMarks(c Candidate) Reason {
	return marks(c.Namespace.Object, c.Now).of("it is in ", c.Namespace.Key)
}

// dependentsMarks gives the reason that lasts longest.
func dependentsMarks(c Candidate) (longest Reason) {
	if c.Unlisted != nil {
		return because(Fails, "cannot tell what would go with it, so it stays; `cascade: unchecked` deletes it unseen: "+c.Unlisted.Error())
	}
	for _, dependent := range slices.Concat(c.Owned, c.Dependents) {
		if reason := marks(dependent.Object, c.Now); reason.Effect != Free && !dependent.Object.Deleting() && reason.outlasts(longest) {
			longest = reason.of(takesAlong(c.Key.Type, dependent.Key.Type), dependent.Key)
		}
	}
	return longest
}

func takesAlong(removed, dependent *kube.Type) string {
	switch {
	case dependent.IsNamespace() && removed.HasContents():
		return "it would take along objects in "
	case removed.Is("", "persistentvolumes"):
		return "it is the volume of "
	}
	return "it would take along "
}

func rolledBack(c Candidate) Reason {
	if c.RolledBack == "" || c.Approved {
		return Reason{}
	}
	return Reason{Effect: Warns, Text: c.RolledBack + ", or run `tend approve " + c.Rule + "`", Approvable: true, Event: "RollbackHeld"}
}

func unguarded(c Candidate) Reason {
	if c.Unguarded == "" {
		return Reason{}
	}
	return because(Warns, "rule "+c.Unguarded+" cannot run, and may want its finalizer on it; repair that rule")
}

func edited(c Candidate) Reason {
	if !c.Edited || c.Approved {
		return Reason{}
	}
	return Reason{Effect: Defers, Text: "an edit of the rule would prune it; undo the edit, or run `tend approve " + c.Rule + "`", Approvable: true, Event: "PruneHeld"}
}

// marks reads what people have written on an object to keep it.
func marks(obj kube.Object, now time.Time) Reason {
	until, err := obj.KeepUntil()
	switch nearMiss := obj.NearMiss(); {
	case obj.Ignored():
		return because(Holds, kube.IgnoreAnnotation+" holds it; remove that annotation to end this")
	case nearMiss != "":
		return because(Warns, nearMiss)
	case err != nil:
		return because(Fails, err.Error())
	case now.Before(until):
		return Reason{Effect: Delays, Text: kube.KeepUntilAnnotation + " holds it until " + kube.Timestamp(until) + "; remove that annotation to end this", Until: until}
	}
	return Reason{Until: until}
}

// Marked says how someone has asked to keep an object, if someone has.
func Marked(obj kube.Object, now time.Time) string { return marks(obj, now).Text }

// Protection says why a rule must not even change an object, if it must not. The Object is nil if it does not exist yet.
func Protection(own kube.Own, match *rules.Match, item kube.Item) string {
	if item.Object.Ignored() {
		return "protected by the annotation " + kube.IgnoreAnnotation
	}
	if item.Object.Field("metadata", "annotations", state.RetainedAnnotation) != nil && item.Key.Type.GroupResource() == kube.Volumes.GroupResource() {
		return "protected because tend keeps it for a restore"
	}
	if own.HoldsRules(item.Key, item.Object) {
		return "protected because it holds the rules"
	}
	if namespace := item.Key.Home(); SystemNamespace(namespace) && !slices.Contains(match.Namespaces, namespace) {
		return "protected unless match.namespaces names " + namespace
	}
	return ""
}

// SystemNamespace reports whether a namespace is one of Kubernetes' own.
func SystemNamespace(name string) bool {
	return name == "kube-system" || name == "kube-public" || name == "kube-node-lease"
}
