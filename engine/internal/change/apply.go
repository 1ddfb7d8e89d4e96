package change

import (
	"context"
	"fmt"

	"github.com/kubetend/tend/engine/internal/kube"
)

// Apply is a forced server-side apply. It changes only the change's Object, at that UID and
// resourceVersion. Where that is nil, it only creates. Anything else is a Conflict.
type Apply struct {
	Object  kube.Object
	Manager string
	// Digest identifies the Object.
	Digest string
	// Handover, if set, is a merge patch to send first. It gives the Manager the
	// fields of other managers, so that the apply removes those that the Object lacks.
	Handover kube.Object
	// Replaceable is set if a refusal to change an immutable field is no failure, but gives the Result MustReplace.
	Replaceable bool
}

// Effects implements Op.
func (Apply) Effects() Effects        { return Effects{Stores: true} }
func (op Apply) content() kube.Object { return op.Object }
func (op Apply) execute(ctx context.Context, x Executor, c *Change) (Result, error) {
	return x.Apply(ctx, c, op)
}

// NeverReplaced ends the message about an Apply that the object cannot take.
const NeverReplaced = "tend does not delete an object to change an immutable field, unless its entry has made it and has replace: true"

// MustReplace is the Result of a Replaceable apply that the object cannot take.
func MustReplace() Result { return Result{Status: Immutable, Reason: "until it is replaced"} }

// SuccessorRefused is the error of a Delete whose Successor the server would not create.
func SuccessorRefused(cause error) error { return fmt.Errorf("%s: %w", successorRefused, cause) }

const successorRefused = "not deleted, since a dry run of the new one fails"
