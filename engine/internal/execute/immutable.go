package execute

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubetend/tend/engine/internal/kube"
)

const maxCause = 300

// saysImmutable matches the ways in which the API server words that a field cannot change.
var saysImmutable = regexp.MustCompile(`(?i)immutable|(may not|cannot|can not|can't) (be )?(change|update)|updates to .* are forbidden`)

// shortIfImmutable rewords the refusal of a change to an immutable field. The server's message
// quotes the whole value, or a diff, which can fill a condition before it comes to the cause.
func shortIfImmutable(err error) error {
	refusal, is := errors.AsType[*apierrors.StatusError](err)
	if !is || !apierrors.IsInvalid(err) || refusal.ErrStatus.Details == nil {
		return err
	}
	status := refusal.Status()
	var immutable, others []string
	for _, cause := range status.Details.Causes {
		text, _, _ := strings.Cut(strings.TrimPrefix(cause.Message, "Forbidden: "), "\n")
		if strings.HasPrefix(text, "Invalid value: ") {
			text = text[strings.LastIndex(text, ": ")+len(": "):]
		}
		if brief := kube.Truncate(cause.Field+": "+text, maxCause); saysImmutable.MatchString(text) {
			immutable = append(immutable, brief)
		} else {
			others = append(others, brief)
		}
	}
	if immutable == nil {
		return err
	}
	status.Message = strings.Join(slices.Concat(immutable, others), "; ")
	return &apierrors.StatusError{ErrStatus: status}
}
