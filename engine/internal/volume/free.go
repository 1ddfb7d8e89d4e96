package volume

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubetend/tend/engine/internal/kube"
)

// settling is how long after a removal last asked for a volume the API server may still carry that removal out.
const settling = 3 * time.Minute

// Step is what became of a noted volume.
type Step int

// The steps. Each but the first two takes the note off.
const (
	// Waiting means that its time is not up.
	Waiting Step = iota
	// Held means that its time is up, and that a safeguard keeps it.
	Held
	// Disowned means that someone else has taken charge, so that the policy is left as it is.
	Disowned
	// Returned means that its claim stays, and that it has its old policy again.
	Returned
	// Freed means that it has its old policy again, under which Kubernetes destroys its data.
	Freed
)

// Outcome is a Step and its cause.
type Outcome struct {
	Step   Step
	Reason string
}

// Review is the circumstances in which a volume is looked at.
type Review struct {
	Now time.Time
	// Early frees a volume before its time. No removal may be under way.
	Early  bool
	DryRun bool
	// Hold says why a volume may not be freed now, if it may not.
	Hold func(Volume) string
}

// due reports whether Settle could do anything, without a request.
func (r Review) due(v Volume) bool {
	return !v.Retained() || r.expired(v) || v.Bound() && r.Now.Sub(v.Note.At) >= settling
}

func (r Review) expired(v Volume) bool { return r.Early || !r.Now.Before(v.Until()) }

// Settle takes a noted volume as far as it can go now.
func (c Client) Settle(ctx context.Context, v Volume, r Review) (Outcome, error) {
	outcome, err := c.decide(ctx, v, r)
	switch {
	case err != nil || r.DryRun:
	case outcome.Step == Disowned:
		_, err = c.write(ctx, v, nil, nil)
	case outcome.Step == Returned, outcome.Step == Freed:
		err = c.putBack(ctx, v)
	}
	return outcome, err
}

func (c Client) decide(ctx context.Context, v Volume, r Review) (Outcome, error) {
	switch {
	case v.Unreadable != nil:
		return Outcome{}, v.Unreadable
	case !v.Retained():
		return Outcome{Disowned, v.takenOver()}, nil
	case !r.due(v):
		return Outcome{}, nil
	}
	claim, err := c.get(ctx, kube.Claims.GroupVersionResource, v.Claim().Namespace, v.Claim().Name)
	if err != nil {
		return Outcome{}, err
	}
	if claim.UID() == v.Note.ClaimUID && !claim.Deleting() {
		// A restore has made the claim, and Kubernetes has yet to bind it.
		if !v.Bound() {
			return Outcome{}, nil
		}
		switch doomed, err := c.goesAlong(ctx, v, claim); {
		case err == nil && !doomed && (r.Early || r.Now.Sub(v.Note.At) >= settling):
			return Outcome{Returned, "its claim stays"}, nil
		case err != nil || !r.expired(v):
			return Outcome{}, err
		case !doomed:
			// An expired copy is made again before a removal, so this one is not about to be sent.
			return Outcome{Returned, "its claim has outlasted the copy"}, nil
		}
	}
	// While its claim is still on the way out, no restore is possible, and the volume costs nothing extra.
	if !r.expired(v) || v.Bound() && !r.Early {
		return Outcome{}, nil
	}
	if reason := r.Hold(v); reason != "" {
		return Outcome{Held, reason}, nil
	}
	return Outcome{Freed, "it was kept until " + kube.Timestamp(v.Until())}, nil
}

// goesAlong reports whether the Namespace or an owner was removed, and Kubernetes has yet to get to the claim.
func (c Client) goesAlong(ctx context.Context, v Volume, claim kube.Object) (bool, error) {
	if v.Note.With.UID == "" {
		return false, nil
	}
	dependent := claim
	for _, with := range append(slices.Clone(v.Note.Through), v.Note.With) {
		of := schema.GroupVersionResource{Group: with.Group, Version: with.Version, Resource: with.Resource}
		if with.Resource == "" {
			of = corev1.SchemeGroupVersion.WithResource("namespaces")
		} else if !ownedBy(dependent, with.UID) {
			return false, nil
		}
		carrier, err := c.get(ctx, of, with.Namespace, with.Name)
		if err != nil || carrier.UID() != with.UID || carrier.Deleting() {
			return true, err
		}
		dependent = carrier
	}
	return false, nil
}
