package plan

import (
	"fmt"
	"slices"

	"github.com/kubetend/tend/engine/internal/bind"
	"github.com/kubetend/tend/engine/internal/change"
	"github.com/kubetend/tend/engine/internal/guard"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/progress"
)

// leftovers sees to what this instance has put on the object, and no rule at work would remove.
type leftovers struct {
	program *bind.Program
	subject *bind.Subject
	draft   *draft
	report  *report
	sender  sender
}

func (l *leftovers) tidy(origin guard.Origin, made *change.Change) {
	res := new(l.sender).writer().submit(&submission{Request: guard.Request{Change: made, Origin: origin}})
	l.report.fail(origin.Rule, res.Err, "")
}

func (l *leftovers) releaseFinalizers() {
	for _, recorded := range l.subject.Recorded {
		var reason string
		switch obj := l.draft.Object; {
		case l.draft.stopped || recorded.Tended || !obj.HasFinalizer(recorded.Name):
			continue
		case obj.Ignored():
			reason = ignoredReason
		case recorded.Retyped && !l.program.Draining(l.draft.Key.Type, recorded.Name) && l.program.Owner().KeepsAside(obj, recorded.Rule, l.report.now):
			continue
		case !obj.Deleting() && (!recorded.Named || l.program.Draining(l.draft.Key.Type, recorded.Name)):
			reason = "its rule is gone"
		default:
			continue
		}
		l.tidy(guard.Origin{Rule: recorded.Rule, ID: "remove " + recorded.Name}, l.draft.removeFinalizer(recorded.Name, reason))
	}
}

// reportUnattended reports a deletion blocked by a finalizer of ours that no rule is seeing to.
func (l *leftovers) reportUnattended() {
	obj := l.draft.Object
	if l.draft.stopped || !obj.Deleting() || obj.Ignored() {
		return
	}
	for _, recorded := range l.subject.Recorded {
		if recorded.Added || !obj.HasFinalizer(recorded.Name) || slices.Contains(l.draft.needed, recorded.Name) {
			continue
		}
		step := fmt.Sprintf("no rule cleans up for %s: bring back the rule, annotate the object %s=true, or run `tend release`",
			recorded.Name, kube.IgnoreAnnotation)
		l.report.add(Problem{Rule: recorded.Rule, Message: stuckPrefix + step, EventReason: cleanupStuck})
		l.report.Verdicts = append(l.report.Verdicts, Verdict{Rule: recorded.Rule, Step: step, Stuck: true, Trace: []string{step}})
	}
}

// dropAnnotations sets aside those of rules that are gone, and removes what another writer has brought back.
// An object being deleted keeps them, in case the rule returns to finish its cleanup.
func (l *leftovers) dropAnnotations(sign progress.Sign) {
	if l.draft.stopped || l.draft.Object.Deleting() {
		return
	}
	stale, next := l.subject.Annotations.Stale(l.program.Owner(), l.draft.Object, l.report.now, func(rule, key string) bool { return l.program.Stale(l.draft.Item, rule, key) })
	l.report.wakeFor("", next)
	if stale != nil {
		sign.Amend(stale, l.draft.Object)
		l.tidy(guard.Origin{ID: "stale annotations"}, l.draft.annotate(stale, "its rule is gone, or "+progress.ForeignReason))
	}
}

// showDeletesAt follows a time that has moved with no change to any rule's progress, as with keep-until.
func (l *leftovers) showDeletesAt(sign progress.Sign, announces bool) {
	if l.draft.stopped || l.draft.Object.Deleting() || l.program.DryRun {
		return
	}
	if annotations := sign.Update(l.draft.Object, l.subject.Annotations.All, announces); annotations != nil {
		l.tidy(guard.Origin{ID: "deletes-at"}, l.draft.annotate(annotations, "the time of its removal has changed"))
	}
}
