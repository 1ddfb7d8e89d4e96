package progress

import (
	"time"

	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/state"
)

// Schedule says when the rules are going to remove the object, given the progress of each. Zero is not at all.
// Unless it is known, some rule cannot tell at the moment, and may come sooner.
type Schedule interface {
	DeletesAt(progressOf func(*Annotation) state.Progress) (at time.Time, known bool)
}

// Sign keeps deletes-at on one object, for one instance.
type Sign struct {
	Owner    Owner
	Schedule Schedule
}

// Update returns the patch of annotations that brings deletes-at up to date, or nil. It leaves an object alone on which
// no rule keeps progress, unless tidy is set: its deletes-at may be a copy that Kubernetes would make again.
func (s Sign) Update(obj kube.Object, rules []*Annotation, tidy bool) (annotations map[string]any) {
	for _, rule := range rules {
		tidy = tidy || len(rule.keys(obj)) > 0
	}
	if tidy {
		s.addTo(&annotations, obj, nil, state.Progress{})
	}
	return annotations
}

// Amend adds deletes-at to a patch that removes or sets aside the progress of rules that are gone.
func (s Sign) Amend(annotations map[string]any, obj kube.Object) {
	s.addTo(&annotations, obj, nil, state.Progress{})
}

// addTo makes a patch show the earliest removal once a rule, which may be nil, has this progress.
// The time of another instance is only ever moved earlier. That instance shows its own again when this one's goes.
func (s Sign) addTo(annotations *map[string]any, obj kube.Object, changed *Annotation, changedTo state.Progress) {
	shown, by := obj.Text("metadata", "annotations", state.DeletesAtAnnotation), obj.Text("metadata", "annotations", state.DeletesByAnnotation)
	shownAt, err := time.Parse(time.RFC3339, shown)
	// A rule that had no part in the time shown can only move it earlier. To ask the others at each such write would be quadratic.
	alone := false
	if changed != nil && err == nil {
		before, _ := changed.read(obj)
		alone = before.Condition == "" && len(before.Notices) == 0
	}
	at, known := s.Schedule.DeletesAt(func(rule *Annotation) state.Progress {
		if rule == changed {
			if changedTo.Condition != rule.Condition {
				changedTo.Condition = ""
			}
			return changedTo
		}
		if alone {
			return state.Progress{}
		}
		progress, _ := rule.read(obj) // That rule reports what is wrong with it.
		return progress
	})
	// A Deployment writes its own over that of its ReplicaSet, again and again if need be.
	overwritten := obj.Text("kind") == "ReplicaSet"
	own := state.DeletesBy(s.Owner.StateNamespace, s.Owner.Instance, overwritten)
	switch others := by != "" && by != own && err == nil; {
	case others && overwritten, (others || alone || !known && err == nil) && (at.IsZero() || !at.Before(shownAt)):
	case at.IsZero() && shown+by != "":
		put(annotations, state.DeletesAtAnnotation, nil)
		put(annotations, state.DeletesByAnnotation, nil)
	case !at.IsZero() && (shown != kube.Timestamp(at) || by != own):
		put[string, any](annotations, state.DeletesAtAnnotation, kube.Timestamp(at))
		put[string, any](annotations, state.DeletesByAnnotation, own)
	}
}
