package state

import "time"

// DeletesAtAnnotation shows people when a timer or a notice ends in a delete. No decision reads it.
const DeletesAtAnnotation = "kubetend.io/deletes-at"

// DeletesByAnnotation says which instance has written DeletesAtAnnotation.
const DeletesByAnnotation = "kubetend.io/deletes-by"

// DeletesBy is its value. That on a ReplicaSet differs, to tell it from a copy of the Deployment's.
func DeletesBy(stateNamespace, instance string, onReplicaSet bool) string {
	if onReplicaSet {
		return stateNamespace + "/" + instance + ", for this ReplicaSet"
	}
	return stateNamespace + "/" + instance
}

// HasNotice reports whether the text of a rule's annotation records a notice.
func HasNotice(annotation string) bool {
	progress, _ := Decode[Progress](annotation) // A corrupt one has announced nothing.
	return len(progress.Notices) > 0
}

// Notice is the record of a notice whose steps have succeeded.
type Notice struct {
	Given time.Time `json:"given"`
	// Told is the time that the steps announced. DeletesAt is that time or, if the date has moved since, a later one.
	Told time.Time `json:"told"`
	// It is zero for a prune, in which the object itself stays.
	DeletesAt time.Time `json:"deletesAt"`
	// Children has a ShortUID for each child whose prune it announces. Such a notice is stored before its steps run, with no Given.
	Children []string `json:"children,omitempty"`
}
