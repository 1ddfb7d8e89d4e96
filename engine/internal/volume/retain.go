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
	Now     time.Time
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
	case r.Key.Type.IsNamespace():
		return claim.Namespace() == r.Key.Name
	case !r.Key.Type.IsClaim():
		return !r.Orphans && ownedBy(claim, r.Object.UID())
	}
	return claim.UID() == r.Object.UID()
}

// Keeps says until when the volume of a claim that goes is kept. It is false if no data is at stake, or the default leaves it out.
func (r Removal) Keeps(claim kube.Object, v Volume) (Kept, bool) {
	// A volume that is being deleted would take the note with it, and leave storage that nothing names.
	if v.Object == nil || v.Deleting() || v.ClaimUID() != claim.UID() || v.Policy() == retain && !v.Retained() {
		return Kept{}, false
	}
	keepFor := r.Archive.KeepFor
	if r.Archive.Default {
		if v.Field("spec", "local") != nil {
			return Kept{}, false
		}
		keepFor = min(keepFor, max(r.Now.Sub(claim.FirstCreated(kube.Claims.Kind)), shortestDefault))
	}
	until := kube.Later(r.Now.Add(keepFor), r.AtLeast).Add(time.Second - 1).Truncate(time.Second).UTC()
	if v.Retained() && v.Note.Until.After(until) {
		until = v.Note.Until
	}
	return Kept{Name: v.Name(), Claim: claim.Namespace() + "/" + claim.Name(), Bytes: v.Bytes(), Until: until, ClaimUID: claim.UID()}, true
}

// AtStake returns the volumes that Retain would keep, and changes nothing.
func (c Client) AtStake(ctx context.Context, r Removal, claims []kube.Object) ([]Kept, error) {
	return c.eachAtStake(ctx, r, claims, func(Volume, Kept) error { return nil })
}

// Retain keeps the volumes whose data the removal would destroy. It is called anew shortly before each try of the
// removal, and writes the time on each volume. So a decision to put a policy back that was made earlier meets a conflict.
func (c Client) Retain(ctx context.Context, r Removal, claims []kube.Object) ([]Kept, error) {
	return c.eachAtStake(ctx, r, claims, func(v Volume, kept Kept) error {
		note := state.Retained{
			Version: state.Retained{}.Newest(), Instance: c.Instance, StateNamespace: c.StateNamespace, Rule: r.Rule,
			Policy: v.Policy(), VolumeUID: v.UID(), ClaimUID: v.ClaimUID(), At: r.Now.UTC(), Until: kept.Until,
		}
		if v.Retained() {
			note.Policy = v.Note.Policy
		}
		note.With = r.carrier()
		written, err := c.write(ctx, v, &note, map[string]any{policyField: retain})
		if err == nil && !written.Retained() {
			return errors.New("the API server stored something other than what was sent; see its mutating admission checks")
		}
		return err
	})
}

func (r Removal) carrier() state.Carrier {
	of := r.Key.Type
	with := state.Carrier{Kind: of.Kind, Name: r.Key.Name, UID: r.Object.UID()}
	switch {
	case of.IsClaim():
		return state.Carrier{}
	case !of.IsNamespace():
		with.Group, with.Version, with.Resource, with.Namespace = of.Group, of.Version, of.Resource, r.Key.Namespace
	}
	return with
}

func (c Client) eachAtStake(ctx context.Context, r Removal, claims []kube.Object, do func(Volume, Kept) error) (all []Kept, err error) {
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
			if err = do(v, kept); err == nil {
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
