// Package change describes one write or call, and what became of it.
package change

import (
	"slices"
	"strings"
	"time"

	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/rules"
)

// Kind is what a change does, as plans and logs spell it.
type Kind string

// The kinds of change.
const (
	KindAddFinalizer    Kind = "addFinalizer"
	KindRemoveFinalizer Kind = "removeFinalizer"
	KindDelete          Kind = "delete"
	KindEvict           Kind = "evict"
	KindSetCondition    Kind = "setCondition"
	KindRemoveCondition Kind = "removeCondition"
	KindStatus          Kind = "status"
	KindPatch           Kind = "patch"
	KindCreate          Kind = "create"
	KindApply           Kind = "apply"
	KindEvent           Kind = "event"
	KindHTTP            Kind = "http"
	KindJob             Kind = "job"
	// KindBookkeeping writes a state annotation. Plans do not list it.
	KindBookkeeping Kind = "bookkeeping"
)

// Change is one write or call.
type Change struct {
	Rule   string
	Kind   Kind
	Reason string
	DryRun bool
	// Key and Object are what is changed, at the version that the decision rests on.
	// Object is nil for a create. For Events and calls it is the object being reconciled.
	Key    kube.Key
	Object kube.Object
	// Due is the instant at which a change on a deadline fell due.
	Due time.Time
	// Confirmed marks a change that rests on a live read, and so must not be sent late.
	Confirmed bool
	// CallKey identifies a call across retries and restarts.
	CallKey string
	// ActionID names the action that wants the change. Repeat marks a call of `every` but for the first.
	ActionID string
	Repeat   bool
	// Archive is set if a copy of Object must be stored first.
	Archive *rules.Archive
	// Along is what that copy takes besides, or names.
	Along Along
	// CleanupOf is the UID of the object whose cleanup removes Object, if that is another.
	CleanupOf string
	// Values explains the conditions that decided. It is set only while the Writer has the change.
	Values func() string
	Op     Op
	// Mask says what of its content comes from a secret. Whoever shows the content must go by it.
	Mask Mask
}

// Along is what the caches say of an object's removal, and the archive cannot find out by itself.
type Along struct {
	// Copied go with it: the generated objects, and the owners between it and those or its claims.
	Copied []kube.Item
	// Named are the other objects that were generated for it. A restore checks that they are still there.
	Named []kube.Item
}

// Identity differs if the objects do.
func (a Along) Identity() string {
	var uids strings.Builder
	for _, item := range slices.Concat(a.Copied, a.Named) {
		uids.WriteString(item.Object.UID() + " ")
	}
	return uids.String()
}

// Written names the object that the change creates, alters or removes in the cluster, if there is one.
func (c *Change) Written() (kube.Key, bool) {
	if job, is := c.Op.(Job); is {
		return kube.KeyOf(kube.Jobs, job.Object), true
	}
	return c.Key, c.Op.Effects().Stores
}

// Content is the patch or the new object that the change sends, or nil.
func (c *Change) Content() kube.Object {
	return c.Op.content()
}

// GeneralError marks an error that is the same for every object, so that it is reported once.
type GeneralError struct{ Err error }

func (e GeneralError) Error() string { return e.Err.Error() }
func (e GeneralError) Unwrap() error { return e.Err }

// General wraps err in a GeneralError.
func General(err error) error { return GeneralError{err} }
