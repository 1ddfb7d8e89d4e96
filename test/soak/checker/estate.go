package checker

import (
	"fmt"
	"slices"
	"time"
)

// The names that the rules of estate.yaml, desks.yaml and accounts.yaml use.
const (
	// Estate is the namespace of their objects.
	Estate = "work-estate"

	Projects     = "projects"
	Desks        = "desks"
	Accounts     = "accounts"
	Previews     = "previews"
	StatefulSets = "statefulsets"
	VolumeClaims = "persistentvolumeclaims"

	// Doomed is the label that makes a Namespace or a StatefulSet due.
	Doomed = "doomed"
	// Ends is the label that names a preview's rule, which is Poll or Notice.
	Ends   = "ends"
	Poll   = "poll"
	Notice = "notice"

	// The steps of Calls. A poll has its answer as its step.
	Register   = "register"
	Unregister = "unregister"
	Closed     = "closed"
)

// The figures in those rules.
const (
	PollEvery    = 10 * time.Second
	noticePeriod = 5 * time.Second
)

func doomed(o *Object) bool { return o.GetLabels()[Doomed] == "true" }

// wants reports whether a project lists the desk's member.
func (w World) wants(desk Key) bool {
	return desk.Resource == Desks && w.count(Projects, desk.Namespace, func(project *Object) bool {
		return slices.Contains(spec[[]any](project, "members"), any(desk.Name))
	}) > 0
}

func (r *replay) estateObjection(s step) string {
	switch s.Resource {
	case Desks:
		return "" // judgeLoss has the one objection, whoever deletes it.
	case Previews:
		return r.previewObjection(s)
	case Namespaces, StatefulSets:
		if !doomed(s.Old) {
			return "its labels did not match"
		}
		return ""
	}
	return "no rule deletes this type"
}

func (r *replay) previewObjection(s step) string {
	r.Judged["end by "+s.Old.GetLabels()[Ends]]++
	if !expired(s.Old, s.latest) {
		return "it had not expired"
	}
	if s.Old.GetLabels()[Ends] == Notice {
		if !r.succeeded(s.Old, Notice, s.latest.Add(-noticePeriod)) {
			return fmt.Sprint("it had not had a notice of ", noticePeriod)
		}
		return ""
	}
	fresh := Interval{r.before(s.latest, moment).Add(-PollEvery), s.latest}
	if !slices.ContainsFunc(r.calls[string(s.Old.GetUID())], func(call Call) bool {
		return call.Step == Closed && fresh.overlaps(Interval{call.At, call.At})
	}) {
		return "no recent poll had found it closed"
	}
	return ""
}

// judgeRegistrations asserts of an account that goes that it was registered once, and has left nothing behind.
func (r *replay) judgeRegistrations(s step) {
	if s.Resource != Accounts || s.New != nil || r.renamesLost(r.steps[r.lives[s.Key][0]].earliest, s.Seen) {
		return
	}
	r.Judged["cleanup "+Accounts]++
	made, open := map[string]bool{}, map[string]bool{}
	for _, call := range r.calls[string(s.Old.GetUID())] {
		if call.Step == Register {
			made[call.Registration], open[call.Registration] = true, true
		} else if !call.At.After(s.Seen) {
			delete(open, call.Registration)
		}
	}
	if len(made) > 1 {
		r.violate(NoLeak, s, "it was registered %d times", len(made))
	}
	if len(open) > 0 {
		r.violate(NoLeak, s, "its registration was left behind")
	}
}

func (w World) estateTask(key Key, o *Object) string {
	switch is := func(resource string) bool { return key.Resource == resource }; {
	case Deleting(o):
		return "its deletion has not finished"
	case is(StatefulSets) && doomed(o):
		return "it is due for deletion"
	case w.orphaned(key):
		return "the garbage collector has yet to delete it"
	}
	return ""
}

// Excused reports whether tend may have forgotten, in this span, what only its state remembers.
func (record Record) Excused(span Interval) bool {
	return newReplay(record).renamesLost(span.From, span.To)
}
