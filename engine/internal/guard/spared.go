package guard

import (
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
	// Wanted says who else wants a child.
	Wanted string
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
	// Warns holds it with a warning, and Fails with an error, until a person acts.
	Warns
	Fails
)

// Reason says why an object may not go. The zero value lets it.
type Reason struct {
	Effect Effect
	Text   string
	// Until is the latest time to which anyone has asked to keep the object. It may be past.
	Until time.Time
}

// reasons has every reason to spare an object. The first that applies is given.
var reasons = []func(Candidate) Reason{wantedElsewhere, protected, holdsTend, unarchivable, ownMarks, parentMarks}

// Spared is the one answer to "may this object go?".
func Spared(c Candidate) (first Reason) {
	var until time.Time
	for _, ask := range reasons {
		reason := ask(c)
		until = kube.Later(until, reason.Until)
		// One that no time ends says more than a delay.
		if first.Effect == Free || first.Effect == Delays && (reason.Effect > Delays || reason.Until.After(first.Until)) {
			first = reason
		}
	}
	first.Until = until
	return first
}

func because(effect Effect, text string) Reason {
	if text == "" {
		return Reason{}
	}
	return Reason{Effect: effect, Text: text}
}

// wantedElsewhere spares a child that someone would make again, without its data.
func wantedElsewhere(c Candidate) Reason { return because(Skips, c.Wanted) }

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
	if c.InCleanup || c.Pruned && reason.Effect != Warns {
		return Reason{}
	}
	if reason.Effect != Free {
		reason.Text = "it goes because of " + c.Parent.Key.String() + ", where " + reason.Text
	}
	return reason
}

// marks reads what people have written on an object to keep it.
func marks(obj kube.Object, now time.Time) Reason {
	until, err := obj.KeepUntil()
	switch nearMiss := obj.NearMiss(); {
	case nearMiss != "":
		return because(Warns, nearMiss)
	case err != nil:
		return because(Fails, err.Error())
	case now.Before(until):
		return Reason{Delays, kube.KeepUntilAnnotation + " holds it until " + kube.Timestamp(until), until}
	}
	return Reason{Until: until}
}

// Marked says how someone has asked to keep an object that no rule is about to remove, if someone has.
func Marked(obj kube.Object, now time.Time) string {
	if obj.Ignored() {
		return "protected by the annotation " + kube.IgnoreAnnotation
	}
	return marks(obj, now).Text
}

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
	switch namespace := item.Key.Home(); namespace {
	case "kube-system", "kube-public", "kube-node-lease":
		if !slices.Contains(match.Namespaces, namespace) {
			return "protected unless match.namespaces names " + namespace
		}
	}
	return ""
}
