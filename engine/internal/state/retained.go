package state

import (
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"
)

// The marks of a volume that tend keeps after its claim's removal.
const (
	// RetainedAnnotation holds a Retained.
	RetainedAnnotation = "kubetend.io/retained"
	// RetainedLabel has the name of the instance, which finds its volumes by it.
	RetainedLabel = "kubetend.io/retained-by"
)

// Retained is the note on a volume whose reclaim policy tend has set to Retain. It has all that is needed to put the policy back.
type Retained struct {
	Version        int    `json:"version"`
	Instance       string `json:"instance"`
	StateNamespace string `json:"stateNamespace"`
	Rule           string `json:"rule"`
	// Policy is the one that the volume had.
	Policy string `json:"policy"`
	// VolumeUID tells the note from a copy of it on another volume.
	VolumeUID string `json:"volumeUID"`
	ClaimUID  string `json:"claimUID"`
	// With is the Namespace or the owner whose removal takes the claim along, if any.
	With Carrier `json:"with,omitzero"`
	// Through are the owners between the claim and With, the claim's own first.
	Through []Carrier `json:"through,omitempty"`
	// At is when a removal last asked for the volume to be kept.
	At time.Time `json:"at"`
	// Until is when it is freed, if its claim went at once.
	Until time.Time `json:"until"`
}

// Carrier names an object that takes a claim along when it goes.
type Carrier struct {
	Kind string `json:"kind"`
	Name string `json:"name"`
	UID  string `json:"uid"`
	// These locate an owner. They are empty for the claim's Namespace.
	Group     string `json:"group,omitempty"`
	Version   string `json:"version,omitempty"`
	Resource  string `json:"resource,omitempty"`
	Namespace string `json:"namespace,omitempty"`
}

// Newest implements Document.
func (Retained) Newest() int { return 1 }

// RetainedVolumes counts volumes that carry a Retained.
type RetainedVolumes struct {
	Count int   `json:"count"`
	Bytes int64 `json:"bytes"`
}

// Add counts one more.
func (r *RetainedVolumes) Add(bytes int64) { r.Count, r.Bytes = r.Count+1, r.Bytes+bytes }

// String is as in "2 volumes (30Gi)".
func (r RetainedVolumes) String() string {
	noun := "volumes"
	if r.Count == 1 {
		noun = "volume"
	}
	return fmt.Sprintf("%d %s (%s)", r.Count, noun, resource.NewQuantity(r.Bytes, resource.BinarySI))
}

// MayBeTend reports whether a field manager is tend's, or one to which the API server gives fields whose writer it has forgotten.
func MayBeTend(manager string) bool {
	return manager == FieldManager || manager == "ancient-changes" || manager == "before-first-apply"
}
