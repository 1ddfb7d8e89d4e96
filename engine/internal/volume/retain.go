package volume

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/util/retry"

	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/state"
	"github.com/kubetend/tend/rules"
)

// shortestDefault is the least time for which the default archive keeps a volume.
const shortestDefault = time.Hour

// Removal is a delete that is about to be sent.
type Removal struct {
	Rule string
	kube.Item
	Archive rules.Archive
	// Orphans is set if the object's dependents stay.
	Orphans bool
	// Along has the dependents through which it may own claims.
	Along []kube.Item
	Now   time.Time
	// AtLeast is until when the copy is kept of the object in whose cleanup this is removed.
	AtLeast time.Time
}

// Kept is a volume that outlasts its claim.
type Kept struct {
	Name string `json:"name"`
	// Claim is NAMESPACE/NAME.
	Claim string    `json:"claim"`
	Bytes int64     `json:"bytes"`
	Until time.Time `json:"keptUntil"`
	// ClaimUID is not in a receipt.
	ClaimUID string `json:"-"`
}

// Takes reports whether a claim goes with the removal, and has a volume that the archive may keep.
func (r Removal) Takes(claim kube.Object) bool {
	switch {
	case !r.Archive.Volumes || claim.Deleting() || claim.Text("spec", "volumeName") == "":
		return false
	case r.Archive.Default && slices.ContainsFunc(ownersOf(claim), func(owner metav1.OwnerReference) bool { return owner.Kind == "Pod" && owner.APIVersion == "v1" }):
		return false
	case r.Key.Type.IsClaim():
		return claim.UID() == r.Object.UID()
	}
	return r.Reaches(claim)
}

// Reaches reports whether Kubernetes deletes a claim because the object goes.
func (r Removal) Reaches(claim kube.Object) bool { return r.carriers(claim) != nil }

// carriers is the way up from a claim to the object, or nil if there is none.
func (r Removal) carriers(claim kube.Object) []state.Carrier {
	var candidates []kube.Item
	if !r.Orphans || r.Key.Type.IsNamespace() {
		candidates = append([]kube.Item{r.Item}, r.Along...)
	}
	tried := map[string]bool{}
	var above func(kube.Object) []state.Carrier
	above = func(dependent kube.Object) []state.Carrier {
		for _, item := range candidates {
			key, uid := item.Key, item.Object.UID()
			contains := key.Type.IsNamespace() && key.Name == dependent.Namespace()
			// A Namespace takes only the claims in it.
			if tried[uid] || !contains && (key.Type.IsNamespace() || !ownedBy(dependent, uid)) {
				continue
			}
			tried[uid] = true
			way := []state.Carrier{{Kind: key.Type.Kind, Name: key.Name, UID: uid}}
			if !contains {
				way[0].Group, way[0].Version, way[0].Resource, way[0].Namespace = key.Type.Group, key.Type.Version, key.Type.Resource, key.Namespace
			}
			if uid == r.Object.UID() {
				return way
			}
			if rest := above(item.Object); rest != nil {
				return append(way, rest...)
			}
		}
		return nil
	}
	return above(claim)
}

// Keeps says until when the volume of a claim that goes is kept. It is false if no data is at stake, or the default leaves it out.
func (r Removal) Keeps(claim kube.Object, v Volume) (Kept, bool) {
	// A volume that is being deleted would take the note with it, and leave storage that nothing names.
	if v.Object == nil || v.Deleting() || v.ClaimUID() != claim.UID() || v.Policy() == retain && !v.Retained() {
		return Kept{}, false
	}
	if r.Archive.Default && v.Field("spec", "local") != nil {
		return Kept{}, false
	}
	until := r.KeptUntil(claim.FirstCreated(kube.Claims.Kind))
	if v.Retained() && v.Note.Until.After(until) {
		until = v.Note.Until
	}
	return Kept{Name: v.Name(), Claim: claim.Namespace() + "/" + claim.Name(), Bytes: v.Bytes(), Until: until, ClaimUID: claim.UID()}, true
}

// KeptUntil says for how long data is kept that began at some time.
func (r Removal) KeptUntil(created time.Time) time.Time {
	keepFor := r.Archive.KeepFor
	if r.Archive.Default {
		keepFor = min(keepFor, max(r.Now.Sub(created), shortestDefault))
	}
	return kube.Later(r.Now.Add(keepFor), r.AtLeast).Add(time.Second - 1).Truncate(time.Second).UTC()
}

// AtStake returns the volumes that Retain would keep, and changes nothing.
func (c Client) AtStake(ctx context.Context, r Removal, claims []kube.Object) ([]Kept, error) {
	return c.eachAtStake(ctx, r, claims, func(kube.Object, Volume, Kept) error { return nil })
}

// Retain keeps the volumes whose data the removal would destroy. It is called anew shortly before each try of the
// removal, and writes the time on each volume. So a decision to put a policy back that was made earlier meets a conflict.
func (c Client) Retain(ctx context.Context, r Removal, claims []kube.Object) ([]Kept, error) {
	return c.eachAtStake(ctx, r, claims, func(claim kube.Object, v Volume, kept Kept) error {
		note := state.Retained{
			Version: state.Retained{}.Newest(), Instance: c.Instance, StateNamespace: c.StateNamespace, Rule: r.Rule,
			Policy: v.Policy(), VolumeUID: v.UID(), ClaimUID: v.ClaimUID(), At: r.Now.UTC(), Until: kept.Until,
		}
		if v.Retained() {
			note.Policy = v.Note.Policy
		}
		if way := r.carriers(claim); way != nil {
			note.Through, note.With = way[:len(way)-1], way[len(way)-1]
		}
		written, err := c.write(ctx, v, &note, map[string]any{policyField: retain})
		if err == nil && !written.Retained() {
			return errors.New("the API server stored something other than what was sent; see its mutating admission checks")
		}
		return err
	})
}

func (c Client) eachAtStake(ctx context.Context, r Removal, claims []kube.Object, do func(kube.Object, Volume, Kept) error) (all []Kept, err error) {
	for _, claim := range claims {
		if !r.Takes(claim) {
			continue
		}
		name := claim.Text("spec", "volumeName")
		err := retry.RetryOnConflict(retry.DefaultRetry, func() error {
			v, err := c.Get(ctx, name)
			if err = errors.Join(err, v.Unreadable); err != nil {
				return err
			}
			kept, keeps := r.Keeps(claim, v)
			if !keeps {
				return nil
			}
			if err = do(claim, v, kept); err == nil {
				all = append(all, kept)
			}
			return err
		})
		if err != nil {
			return nil, fmt.Errorf("keeping the volume %s: %w", name, err)
		}
	}
	return all, nil
}

func ownersOf(obj kube.Object) []metav1.OwnerReference {
	return (&unstructured.Unstructured{Object: obj}).GetOwnerReferences()
}

func ownedBy(obj kube.Object, uid string) bool {
	return slices.ContainsFunc(ownersOf(obj), func(owner metav1.OwnerReference) bool { return string(owner.UID) == uid })
}
