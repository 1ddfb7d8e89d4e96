package verb

import (
	"cmp"
	"errors"
	"time"

	"github.com/kubetend/tend/engine/internal/change"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/rules"
)

// deleteNow, deleteExpired and evict leave the reason of a change empty if it is only that the rule has chosen the item.
type (
	deleteNow     struct{ *rules.Delete }
	deleteExpired struct{ *rules.DeleteExpired }
	evict         struct{ *rules.Evict }
)

func (v deleteNow) Decide(in Input) (Decision, error) {
	if obj := in.Item.Object; obj.Deleting() && (!Forces(*v.Delete) || obj.GracePeriod() == 0) {
		return Decision{}, nil
	}
	decision := in.change(change.KindDelete, "", change.Delete{Propagation: v.Propagation, GracePeriodSeconds: v.GracePeriodSeconds})
	return decision, nil
}

func (v deleteExpired) Decide(in Input) (Decision, error) {
	expiry, expires, err := v.expiry(in)
	switch {
	case err != nil:
		return Decision{}, err
	case !expires:
		in.Trace("deleteExpired: does not expire")
		return Decision{}, nil
	case in.Now.Before(expiry):
		return Decision{Later: expiry}, nil
	}
	decision, err := deleteNow{&v.Delete}.Decide(in)
	if decision.Change != nil {
		decision.Change.Reason, decision.Change.Due = "expired "+kube.Timestamp(expiry), expiry
	}
	return decision, err
}

func (v deleteExpired) expiry(in Input) (expiry time.Time, expires bool, err error) {
	base, expires := in.Item.Object.Time("metadata", "creationTimestamp"), true
	if source := cmp.Or(v.At, v.Since); source != nil {
		if base, expires, err = in.Eval().Time(source); err != nil {
			return base, false, err
		}
	}
	if expires && base.IsZero() {
		// This is how Go programs write a time that is not set.
		return base, false, errors.New("the time is 0001-01-01T00:00:00Z, which is taken for a mistake")
	}
	return base.Add(v.After), expires, nil
}

func (v evict) Decide(in Input) (Decision, error) {
	if in.Item.Object.Deleting() {
		return Decision{}, nil
	}
	return in.change(change.KindEvict, "", change.Evict{GracePeriodSeconds: v.GracePeriodSeconds}), nil
}

// Forces reports whether a delete has no grace period.
func Forces(v rules.Delete) bool { return v.GracePeriodSeconds != nil && *v.GracePeriodSeconds == 0 }
