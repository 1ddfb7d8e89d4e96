package checker

import (
	"encoding/json"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// The names of the rule that deletes claims with real volumes.
const (
	PersistentVolumes = "persistentvolumes"
	// Storage is the namespace of their claims.
	Storage = "storage"
	// Foreign labels a volume whose policy is its owner's business: it was made with Retain, or its claimRef was changed.
	Foreign = "foreign"

	keepVolumes = 8 * time.Second
)

func isStorage(key Key) bool { return key.Resource == PersistentVolumes || key.Namespace == Storage }

// note is what tend writes on a volume, as docs/stored-state.md describes it.
type note struct{ At time.Time }

func noteOn(volume *Object) (n note, found bool) {
	err := json.Unmarshal([]byte(volume.GetAnnotations()["kubetend.io/retained"]), &n)
	return n, err == nil
}

// Noted reports whether a volume carries tend's note.
func Noted(volume *Object) bool {
	_, found := noteOn(volume)
	return found
}

func policy(volume *Object) string { return spec[string](volume, "persistentVolumeReclaimPolicy") }

// Phase is that of a claim or a volume.
func Phase(o *Object) string {
	phase, _, _ := unstructured.NestedString(o.Object, "status", "phase")
	return phase
}

// judgeStorage needs no author: only tend deletes a claim, or changes a policy.
func (r *replay) judgeStorage(s step) {
	switch {
	case s.Namespace == Storage && s.verb() == "delete":
		r.Judged["delete claims with volumes"]++
		r.judgeClaimsVolume(s)
	case s.Resource == PersistentVolumes && s.Old != nil && s.New != nil && policy(s.Old) != policy(s.New):
		r.judgePolicy(s)
	}
}

func (r *replay) judgeClaimsVolume(s step) {
	key := Key{Resource: PersistentVolumes, Name: spec[string](s.Old, "volumeName")}
	if volume := r.world[key]; volume != nil && policy(volume) == "Retain" {
		return
	}
	// A stalled request can outlast so short a time.
	outlasted := slices.ContainsFunc(r.lives[key], func(index int) bool { return Noted(r.steps[index].New) }) &&
		slices.ContainsFunc(r.Stalls, Interval{s.Seen.Add(-keepVolumes), s.Seen}.overlaps)
	if !outlasted {
		r.violate(RightDeletes, s, "its volume was not retained")
	}
}

func (r *replay) judgePolicy(s step) {
	n, noted := noteOn(s.Old)
	claim := r.world[Key{VolumeClaims, Storage, s.Name}]
	switch {
	case s.Old.GetLabels()[Foreign] != "":
		r.violate(NothingLost, s, "its policy was not tend's to change")
	case policy(s.New) == "Retain":
		if !Noted(s.New) {
			r.violate(Convergence, s, "it was retained without a note")
		}
	case !noted || s.Seen.Before(n.At.Add(keepVolumes)):
		r.violate(RightDeletes, s, "its policy was put back early")
	case claim == nil:
		r.Judged["free"]++
		for _, request := range r.writes[s.Key] {
			if request.ByTend && request.Code < 300 && request.fits(s.Old) {
				s.latest = request.Received
				r.judgePause(s)
			}
		}
	}
}

func storageTask(key Key, o *Object) string {
	switch {
	case key.Resource == VolumeClaims && Phase(o) == "Bound":
		return "it is due for deletion"
	case Noted(o):
		return "it still carries tend's note"
	case key.Resource == PersistentVolumes && policy(o) == "Retain" && o.GetLabels()[Foreign] == "":
		return "it is retained and forgotten"
	}
	return ""
}
