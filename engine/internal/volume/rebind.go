package volume

import (
	"context"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"

	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/state"
)

const (
	// reprieve is how long a restore that has begun keeps a volume from being freed.
	reprieve                  = time.Hour
	bindInterval, bindTimeout = 50 * time.Millisecond, time.Minute
)

// RetainedFor reports whether the volume is kept for this claim, as it was before its removal.
func (v Volume) RetainedFor(claim kube.Object) bool {
	return v.Retained() && !v.Deleting() && v.Note.ClaimUID == claim.UID() && v.Claim() == kube.KeyOf(kube.Claims, claim)
}

// Reserve keeps the volume of a claim from being freed while the claim is restored.
func (c Client) Reserve(ctx context.Context, former kube.Object) error {
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		v, err := c.Get(ctx, former.Text("spec", "volumeName"))
		if err != nil {
			return err
		}
		if !v.RetainedFor(former) {
			return errNotRetained(former)
		}
		_, err = c.write(ctx, v, new(v.reprieved()), nil)
		return err
	})
}

func (v Volume) reprieved() state.Retained {
	note := v.Note
	note.At, note.Until = time.Now().UTC(), v.Until()
	if until := note.At.Add(reprieve).Truncate(time.Second); until.After(note.Until) {
		note.Until = until
	}
	return note
}

func errNotRetained(former kube.Object) error {
	return fmt.Errorf("the volume %s is no longer kept for it", former.Text("spec", "volumeName"))
}

// Rebind gives the volume of a former claim to the one that a restore has made of it, and then its old policy.
// It can be run again from any point, and the controller finishes what it leaves.
func (c Client) Rebind(ctx context.Context, former, restored kube.Object) error {
	name := former.Text("spec", "volumeName")
	err := wait.PollUntilContextTimeout(ctx, bindInterval, bindTimeout, true, func(ctx context.Context) (done bool, err error) {
		switch v, readErr := c.Get(ctx, name); {
		case readErr != nil:
			return false, readErr
		case v.RetainedFor(former):
			note := v.reprieved()
			note.ClaimUID, note.With, note.Through = restored.UID(), state.Carrier{}, nil
			_, err = c.write(ctx, v, &note, map[string]any{"claimRef": map[string]any{"uid": restored.UID(), "resourceVersion": nil}})
		case v.ClaimUID() != restored.UID():
			return false, errNotRetained(former)
		case !v.Retained():
			return true, nil
		case v.Bound():
			// Any sooner, a provisioner would see a released volume with the policy Delete.
			err = c.putBack(ctx, v)
			done = err == nil
		}
		if apierrors.IsConflict(err) {
			return false, nil
		}
		return done, err
	})
	if wait.Interrupted(err) {
		return fmt.Errorf("the volume %s is not bound to it yet", name)
	}
	return err
}
