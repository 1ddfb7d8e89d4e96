package kube

import (
	"slices"
	"strconv"
	"strings"
)

const (
	// RevisionAnnotation numbers the ReplicaSets of a Deployment.
	RevisionAnnotation = "deployment.kubernetes.io/revision"
	// historyAnnotation lists the earlier revisions of a ReplicaSet that a rollback has revived.
	historyAnnotation = RevisionAnnotation + "-history"
)

// Revisions are the ReplicaSets of one Deployment. The controller copies a Deployment's annotations
// to its current ReplicaSet, and never takes one off. `kubectl rollout undo` copies an older one's back.
type Revisions []Object

// Revision is the number of a ReplicaSet. One without a number is the oldest.
func Revision(set Object) int {
	number, _ := strconv.Atoi(set.Text("metadata", "annotations", RevisionAnnotation))
	return number
}

// Undid reports whether a rollback has left a ReplicaSet with an annotation, and nobody has set that since. It has value now.
func (r Revisions) Undid(left Object, annotation, value string) bool {
	next := Revision(left) + 1
	return r.revived(next) && !r.SetSince(next, annotation, value)
}

// SetSince reports whether an annotation has had another value than this one, from a revision on.
func (r Revisions) SetSince(revision int, annotation, value string) bool {
	return slices.ContainsFunc(r, func(set Object) bool {
		had, has := set.Field("metadata", "annotations", annotation).(string)
		return Revision(set) >= revision && has && had != value
	})
}

// revived reports whether the revision with this number was a return to an older ReplicaSet.
func (r Revisions) revived(number int) bool {
	return slices.ContainsFunc(r, func(set Object) bool {
		history := strings.Split(set.Text("metadata", "annotations", historyAnnotation), ",")
		return history[0] != "" && (Revision(set) == number || slices.Contains(history[1:], strconv.Itoa(number)))
	})
}

// undoneMarks returns the ReplicaSets that have a mark which a rollback has taken from their Deployment.
func undoneMarks(sets []Object) (left []Object) {
	byOwner := map[string]Revisions{}
	for _, set := range sets {
		for _, owner := range set.Objects("metadata", "ownerReferences") {
			byOwner[owner.Text("uid")] = append(byOwner[owner.Text("uid")], set)
		}
	}
	for _, revisions := range byOwner {
		for _, set := range revisions {
			if slices.ContainsFunc(markKeys(set, "annotations"), func(key string) bool { return revisions.Undid(set, key, "") }) {
				left = append(left, set)
			}
		}
	}
	return left
}
