package sim

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubetend/tend/engine/internal/change"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/volume"
	"github.com/kubetend/tend/rules"
	"github.com/kubetend/tend/rules/expr"
)

// namedVolumes bounds the volumes that the reason of one delete names.
const namedVolumes = 5

// KeptVolume is a volume that a delete's archive keeps.
type KeptVolume = volume.Kept

// storage is the claims and volumes as they were at the start. The zero value keeps no volume.
type storage struct {
	// claims are by namespace and then by name, and volumes by name.
	claims  map[string]map[string]kube.Object
	volumes map[string]kube.Object
	// whole is set if a volume that is not among them does not exist.
	whole bool
}

// readStorage reads apart from the snapshot, since no rule depends on it.
func (s *snapshot) readStorage(ctx context.Context) (storage, error) {
	types := s.typesOf([]rules.Resource{{Resource: claims.Resource}, {Resource: volumes.Resource}})
	if len(s.Cluster.Namespaces) > 0 || len(types) < 2 {
		return storage{}, nil
	}
	fields := &expr.Fields{}
	for _, key := range []string{"metadata", "spec"} {
		fields.Add(key)
	}
	read, err := s.readMore(ctx, "", needs{types[0]: fields, types[1]: fields})
	if err != nil {
		return storage{}, err
	}
	if err := read.Unreadable(types[0]); err != nil {
		s.warnings = append(s.warnings, Problem{Message: "the volumes that would be kept are not listed: " + err.Error()})
	}
	_, live := s.origin.(*server)
	found := storage{claims: map[string]map[string]kube.Object{}, volumes: map[string]kube.Object{}, whole: live && read.Unreadable(types[1]) == nil}
	for _, claim := range read.All(types[0]) {
		if found.claims[claim.Namespace()] == nil {
			found.claims[claim.Namespace()] = map[string]kube.Object{}
		}
		found.claims[claim.Namespace()][claim.Name()] = claim
	}
	for _, v := range read.All(types[1]) {
		found.volumes[v.Name()] = v
	}
	return found, nil
}

// keptBy returns the volumes that a change would have retained.
func (s storage) keptBy(c *change.Change, now time.Time) (kept []KeptVolume) {
	op, deletes := c.Op.(change.Delete)
	if !deletes || c.Archive == nil || !c.Key.Type.MayTakeClaims() {
		return nil
	}
	removal := volume.Removal{Item: kube.Item{Key: c.Key, Object: c.Object}, Archive: *c.Archive, Along: c.Along.Copied, Orphans: op.Propagation == metav1.DeletePropagationOrphan, Now: now}
	candidates := s.claims[c.Key.Home()]
	if c.Key.Home() == "" {
		candidates = map[string]kube.Object{}
		for namespace, claims := range s.claims {
			for name, claim := range claims {
				candidates[namespace+"/"+name] = claim
			}
		}
	} else if c.Key.Type.IsClaim() {
		candidates = map[string]kube.Object{c.Key.Name: candidates[c.Key.Name]}
	}
	for _, claim := range candidates {
		if !removal.Takes(claim) {
			continue
		}
		if one, keeps := removal.Keeps(claim, s.volumeOf(claim)); keeps {
			kept = append(kept, one)
		}
	}
	slices.SortFunc(kept, func(a, b KeptVolume) int { return strings.Compare(a.Claim, b.Claim) })
	return kept
}

// volumeOf takes what files leave out, or what may not be read, to be as a provisioner makes it.
func (s storage) volumeOf(claim kube.Object) volume.Volume {
	name := claim.Text("spec", "volumeName")
	if s.whole {
		return volume.Of(s.volumes[name])
	}
	usual := kube.Object{"metadata": map[string]any{"name": name}, "spec": map[string]any{
		"persistentVolumeReclaimPolicy": "Delete", "claimRef": map[string]any{"uid": claim.UID()},
		"capacity": map[string]any{"storage": claim.Text("spec", "resources", "requests", "storage")},
	}}
	return volume.Of(usual.Merged(s.volumes[name]))
}

// roughly drops the seconds that rounding has added to a time of an hour or more.
func roughly(span time.Duration) time.Duration {
	if span >= time.Hour {
		return span.Truncate(time.Minute)
	}
	return span
}

// withVolumes adds the volumes that are kept to a listed change.
func (c Change) withVolumes(kept []KeptVolume) Change {
	if len(kept) == 0 {
		return c
	}
	var names []string
	for _, one := range kept[:min(len(kept), namedVolumes)] {
		names = append(names, one.Name+" for "+expr.FormatDuration(roughly(one.Until.Sub(c.At))))
	}
	if more := len(kept) - len(names); more > 0 {
		names = append(names, fmt.Sprint(more, " more"))
	}
	c.Volumes, c.Reason = kept, c.Reason+" (keeps the volume "+strings.Join(names, ", ")+")"
	return c
}
