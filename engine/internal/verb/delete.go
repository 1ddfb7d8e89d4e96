package verb

import (
	"cmp"
	"errors"
	"time"

	"github.com/kubetend/tend/engine/internal/change"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/rules"
)

func deleteNow(v *rules.Delete) Verb {
	return Verb{Forces: forces(v), Decide: func(in Input) (Decision, error) {
		return remove(in, v, in.Selection(), time.Time{}), nil
	}}
}

func deleteExpired(v *rules.DeleteExpired) Verb {
	return Verb{Timed: true, Forces: forces(&v.Delete), Decide: func(in Input) (Decision, error) {
		expiry, expires, err := expiryOf(in, v)
		switch {
		case err != nil:
			return Decision{}, err
		case !expires:
			in.Trace("deleteExpired: does not expire")
			return Decision{}, nil
		case in.Now.Before(expiry):
			return Decision{Later: expiry}, nil
		}
		return remove(in, &v.Delete, "expired "+kube.Timestamp(expiry), expiry), nil
	}}
}

func expiryOf(in Input, v *rules.DeleteExpired) (expiry time.Time, expires bool, err error) {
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

func remove(in Input, v *rules.Delete, reason string, due time.Time) Decision {
	if obj := in.Item.Object; obj.Deleting() && (!forces(v) || obj.GracePeriod() == 0) {
		return Decision{}
	}
	decision := in.change(change.KindDelete, reason, change.Delete{Propagation: v.Propagation, GracePeriodSeconds: v.GracePeriodSeconds})
	decision.Change.Due = due
	return decision
}

func forces(v *rules.Delete) bool { return v.GracePeriodSeconds != nil && *v.GracePeriodSeconds == 0 }
