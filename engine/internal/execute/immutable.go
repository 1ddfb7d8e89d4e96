package execute

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubetend/tend/engine/internal/kube"
)

const maxCause = 300

// saysImmutable matches the ways in which the API server words that a field cannot change.
var saysImmutable = regexp.MustCompile(`(?i)immutable|(may not|cannot|can not|can't) (be )?(change|update)|updates to .* are forbidden|self == oldSelf`)

// refusesImmutable reports whether validation refuses a change to a field. An admission policy names no field, and is not to be got around.
func refusesImmutable(err error) bool {
	refusal, is := errors.AsType[*apierrors.StatusError](err)
	return is && apierrors.IsInvalid(err) && refusal.ErrStatus.Details != nil &&
		slices.ContainsFunc(refusal.ErrStatus.Details.Causes, func(cause metav1.StatusCause) bool {
			return cause.Field != "" && saysImmutable.MatchString(wording(cause))
		})
}

// wording is a cause without the value that it quotes.
func wording(cause metav1.StatusCause) string {
	text, _, _ := strings.Cut(strings.TrimPrefix(cause.Message, "Forbidden: "), "\n")
	if strings.HasPrefix(text, "Invalid value: ") {
		text = text[strings.LastIndex(text, ": ")+len(": "):]
	}
	return text
}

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
		text := wording(cause)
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
